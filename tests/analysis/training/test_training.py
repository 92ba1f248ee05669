import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import wildpoint
from tests.builders import stored
from wildpoint.analysis.training.models import trained_model
from wildpoint.analysis.training.selection import Search, select_inputs
from wildpoint.analysis.training.settings import TrainingSettings
from wildpoint.classifier.approaches import APPROACHES
from wildpoint.classifier.inputs import inputs_of
from wildpoint.classifier.model import SHIPPED, load_model
from wildpoint.classifier.training import usable
from wildpoint.features.threads import one_blas_thread
from wildpoint.io.scope import Scope


@pytest.mark.parametrize(("approach", "fallbacks"), [("2", "134"), ("3", "")])
def test_a_trained_model_brings_its_fallbacks_and_is_used(
    cli, study, tmp_path, approach, fallbacks
):
    file = tmp_path / "model.json"
    assert cli("train", "--db", study.db, "--approach", approach, "--out", file).code == 0
    assert set(load_model(file).classifiers) == {approach, *fallbacks}
    assert file.stat().st_size < 4000  # coefficients and counts, not movements
    assert "p0" not in file.read_text()
    table = wildpoint.movements(study.db, model=file)
    assert table["approach"].mode()[0] == approach
    assert table.query("context == 'task'")["deliberate"].mean() > 0.85
    assert table[study.movements["kind"] == "wander"]["deliberate"].mean() < 0.3
    assert (
        "no classifier for approach relative"
        in cli("measure", "--db", study.db, "--model", file, "--approach", "relative").err
    )


def test_the_model_file_gives_the_estimators_probabilities(study):
    examples = study.movements[usable(study.movements)]
    inputs = examples[list(APPROACHES["3"].inputs)]
    estimator = wildpoint.ElkanNotoClassifier("e2").fit(
        inputs, examples["context"] == "task", examples["participant"]
    )
    model = trained_model(Scope(study.db), ["3"], TrainingSettings(c_estimator="e2"))
    classifier = model.classifiers["3"]
    assert classifier.p_deliberate(inputs) == approx(estimator.predict_proba(inputs)[:, 1])


def test_task_outliers_and_misses_are_not_examples():
    rows = pd.DataFrame(
        {
            "participant": "p",
            "device": "",
            "id_bits": 4.0,
            "mt_per_log_distance_ms": 1.0,
            "mt_per_id_ms": [190.0, 210] * 10 + [400, 200, 900],
        }
    )
    rows = rows.assign(context=["task"] * 22 + ["natural"], missed=np.arange(23) > 20)
    assert usable(rows).tolist() == [True] * 20 + [False, False, True]


@pytest.mark.parametrize("command", [["train", "--out", "model.json"], ["evaluate"], ["screen"]])
def test_without_task_data_there_is_one_line_and_no_file(
    cli, study, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    code, _, err = cli(*command, "--db", stored(tmp_path / "a.db", study.recordings[1]))
    assert (code, err.count("\n")) == (1, 1)
    assert "a.db" in err and "task" in err
    assert not (tmp_path / "model.json").exists()


def test_a_model_never_replaces_a_table(cli, study, tmp_path):
    (tmp_path / "raw.csv").write_text("precious")
    assert ".json" in cli("train", "--db", study.db, "--out", tmp_path / "raw.csv").err
    assert (tmp_path / "raw.csv").read_text() == "precious"


def test_task_and_natural_data_may_come_from_different_people(study, tmp_path):
    db = stored(tmp_path / "a.db", *study.recordings[:6:2], *study.recordings[7::2])
    wildpoint.train(tmp_path / "model.json", db)
    kept = wildpoint.movements(study.db, model=tmp_path / "model.json")["deliberate"]
    assert (kept == study.movements["kind"].isin(["task", "deliberate"])).mean() > 0.85


def edited(change):
    content = json.loads(SHIPPED.read_text())
    change(content)
    return json.dumps(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SHIPPED.read_text()[:300], "not a whole"),
        ("[]", "not a whole"),
        ("[" * 100_000, "not a whole"),
        (edited(lambda m: m.update(format_version=2)), "Upgrade"),
        (edited(lambda m: m.update(pipeline_version=m["pipeline_version"] + 1)), "Upgrade"),
        (edited(lambda m: m["classifiers"].pop("relative")), "its own approach"),
        (edited(lambda m: m["classifiers"]["3"].update(divisor=0)), "out of range"),
        (edited(lambda m: m["classifiers"]["3"].update(intercept=np.nan)), "out of range"),
        (edited(lambda m: m["classifiers"]["3"]["coefficients"].update(os=1)), "unknown input"),
    ],
    ids=range(9),
)
def test_a_bad_model_file_gets_one_line(cli, study, tmp_path, content, cause):
    (tmp_path / "model.json").write_text(content)
    code, _, err = cli("movements", "--db", study.db, "--model", tmp_path / "model.json")
    assert (code, err.count("\n")) == (1, 1)
    assert "model.json" in err and cause in err


def candidates(study, approach):
    kept, names = usable(study.movements), TrainingSettings(True).input_names([approach])
    return study.movements[kept], inputs_of(study.movements, names, paired=True)[kept]


@pytest.mark.parametrize("approach", ["3", "relative"])
@one_blas_thread()
def test_the_search_ends_where_no_single_step_helps(study, approach):
    search = Search(approach, *candidates(study, approach))
    start = frozenset([search.names.index("jerk_max_peak_rel")])
    found = search.descend(start)
    assert search.score(found) < search.score(start) / 2
    neighbours = [found ^ {at} for at in range(len(search.names))]
    assert search.score(found) <= min(search.score(subset) for subset in neighbours if subset)


@one_blas_thread()
def test_the_search_is_seeded(study):
    arguments = "3", *candidates(study, "3")
    assert select_inputs(*arguments, 2, seed=1) == select_inputs(*arguments, 2, seed=1)
