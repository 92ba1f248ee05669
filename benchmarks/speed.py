"""Speed and size on real logs, beside baselines."""

import numpy as np
import pandas as pd
import sklearn
from sklearn.linear_model import LogisticRegression

import wildpoint
from benchmarks.harness import Bench, cpu_s
from benchmarks.scale import cost_of
from tests.features.reference import reference_features
from wildpoint.analysis.training.selection import Search
from wildpoint.classifier.approaches import APPROACHES
from wildpoint.classifier.inputs import inputs_of
from wildpoint.classifier.logistic import logistic
from wildpoint.classifier.training import usable
from wildpoint.recordings.segmentation import KEPT, segment


def features(run: Bench) -> None:
    for name in ("web", "desk", "ring", "game"):
        _features(run, name)


def _features(run: Bench, name: str) -> None:
    paths = []
    for _, events, _ in run.recordings(name):
        first, last, _, reason, *_ = segment(events)
        samples = np.column_stack([events.t_ms, events.x, events.y])
        paths += [
            samples[a : b + 1]
            for a, b in zip(first[reason == KEPT], last[reason == KEPT], strict=True)
        ]
    ours_s = cpu_s(lambda: wildpoint.kinematics(paths, 24))
    plain_s = cpu_s(lambda: [reference_features(path, 24) for path in paths])
    ours = wildpoint.kinematics(paths, 24)
    plain = pd.DataFrame([reference_features(path, 24) for path in paths])[ours.columns]
    run.report(f"{name}: features, movements per second on one core", len(paths) / ours_s)
    run.report(f"{name}: the plain SciPy reference, movements per second", len(paths) / plain_s)
    run.report(f"{name}: ratio", plain_s / ours_s, low=20)
    run.report(
        f"{name}: feature values that differ from the reference",
        (~np.isclose(ours, plain, 1e-5, 1e-5)).sum(),
    )
    run.report(f"{name}: of", ours.size)


def store(run: Bench) -> None:
    for name in ("web", "desk", "ring"):
        _store(run, name)


def _store(run: Bench, name: str) -> None:
    files, db = sorted((run.events / name).glob("*.csv.gz")), run.scratch / f"{name}.db"
    n_events = wildpoint.import_events(files, db)["n_events"].sum()
    run.report(
        f"{name}: bytes per event in the store",
        db.stat().st_size / n_events,
        high=3 if name == "web" else None,
    )
    wildpoint.export_events(run.scratch / "export.csv", db)
    read = {"dtype": {"session": str, "device": str}}
    given = pd.concat([pd.read_csv(file, **read) for file in files], ignore_index=True)
    back = pd.read_csv(run.scratch / "export.csv", **read)[given.columns]
    changed = ((given != back) & (given.notna() | back.notna())).to_numpy().sum()
    run.report(f"{name}: values that export changed", changed, high=0)


def evaluation(run: Bench) -> None:
    db = run.store(run.recordings("spliced"))
    run.report("spliced: `evaluate`, seconds", cost_of("evaluate", "--db", db).wall_s, high=10)

    movements = run.extract(run.recordings("spliced")).movements
    kept = usable(movements)
    examples = movements[kept]
    inputs = inputs_of(movements, APPROACHES["2"].candidates, paired=True)[kept]
    search = Search("2", examples, inputs)
    usual = frozenset(map(search.names.index, APPROACHES["2"].inputs))
    neighbours = [usual ^ {at} for at in range(len(search.names))]

    def ours() -> None:
        fresh = Search("2", examples, inputs)
        fresh.score(usual)
        for subset in neighbours:
            fresh.score(subset, usual)

    def plain_score(subset: frozenset[int], start: np.ndarray | None = None) -> np.ndarray:
        """Score a set with a scikit-learn fit for each fold, and return their coefficients."""
        rows, labelled = [at + 1 for at in sorted(subset)], search.labelled
        columns, deliberate = search.design[rows].T, np.zeros(len(labelled), bool)
        fits = np.zeros((search.folds.max() + 1, len(search.design)))
        for fold in range(len(fits)):
            held = search.folds == fold
            fit = LogisticRegression(solver="newton-cholesky", tol=1e-3, warm_start=True)
            if start is not None:
                fit.intercept_, fit.coef_ = start[fold, :1], start[[fold]][:, rows]
            fit.fit(columns[~held], labelled[~held])
            fits[fold, [0, *rows]] = *fit.intercept_, *fit.coef_[0]
            p = logistic(columns @ fit.coef_[0] + fit.intercept_)
            deliberate[held] = p[held] > p[~held & labelled].mean() / 2
        search.criterion(deliberate)
        return fits

    def plain() -> None:
        """Like ours: Newton's method in single precision, started from the usual set's fits."""
        start = plain_score(usual)
        for subset in neighbours:
            plain_score(subset, start)

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        ours_s, plain_s = cpu_s(ours), cpu_s(plain)
    run.report(
        f"spliced: a pass of the feature search over {len(neighbours)} sets, CPU seconds", ours_s
    )
    run.report("spliced: the same as a loop over warm-started scikit-learn fits", plain_s)
    run.report("spliced: ratio", plain_s / ours_s, low=5)


def demo(run: Bench) -> None:
    run.report("`demo`, seconds", cost_of("demo", "--out", run.scratch / "demo").wall_s, high=30)
