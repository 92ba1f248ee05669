from pathlib import Path

import numpy as np

import wildpoint
from tests.builders import stored
from wildpoint.analysis.simulation import Person, simulate_use


def test_a_model_file_of_pipeline_1_still_judges_as_the_shipped_one_does(tmp_path):
    db = stored(tmp_path / "a.db", simulate_use(Person("p"), np.random.default_rng(0)).recording)
    old = wildpoint.movements(db, model=Path(__file__).with_name("pipeline-1-model.json"))
    assert "relative" in set(old["approach"])
    assert (old["deliberate"] == wildpoint.movements(db)["deliberate"]).mean() > 0.97
