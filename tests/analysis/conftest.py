from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from tests.builders import extract, stored
from wildpoint.simulation.people import random_person, simulate_task, simulate_use


class Study(NamedTuple):
    db: Path
    recordings: list
    movements: pd.DataFrame  # as extracted, with each one's true `kind`


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Six simulated people with a formal task and an hour of use. Tests must not change it."""
    rng = np.random.default_rng(7)
    people = [random_person(rng, f"p{number}") for number in range(6)]
    runs = [simulate(one, rng) for one in people for simulate in (simulate_task, simulate_use)]
    recordings = [run.recording for run in runs]
    db = stored(tmp_path_factory.mktemp("study") / "study.db", *recordings)
    truth = pd.concat(run.truth for run in runs)
    return Study(db, recordings, extract(db).movements.merge(truth, how="left"))
