"""A trained model: its classifiers, applying them, and its JSON file."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from wildpoint.arrays import Columns, Floats, Ints
from wildpoint.classifier.approaches import APPROACHES, OWN, SHARE_WEIGHT, chain
from wildpoint.classifier.custom import CustomClassifier
from wildpoint.classifier.habits import ORDINARY_SHAPE
from wildpoint.classifier.logistic import logistic, p_positive
from wildpoint.errors import WildpointError
from wildpoint.features import PIPELINE_VERSION
from wildpoint.io.writing import replacing
from wildpoint.recordings.store.database import PathLike

_FORMAT, _VERSION = "wildpoint-model", 1
SHIPPED = Path(__file__).with_name("shipped.json")
THRESHOLD = 0.5
NO_APPROACH = "none"

_MAX_BYTES = 1 << 20
_ORDINARY_MEANS = {"peakiness": 1.6, "settle_share": 0.27}  # among deliberate movements


class Classifier(NamedTuple):
    """One approach's logistic regression.

    p = min(1, logistic(intercept + coefficients · inputs) / divisor)
    """

    coefficients: dict[str, float]  # by input
    intercept: float
    divisor: float
    c: float
    n_people: int
    n_task: int
    n_natural: int

    @property
    def inputs(self) -> list[str]:
        return list(self.coefficients)

    def p_deliberate(self, inputs: pd.DataFrame | Columns) -> Floats:
        """Return each row's probability of being deliberate, or NaN if it lacks an input."""
        terms = (
            weight * np.asarray(inputs[name], np.float64)
            for name, weight in self.coefficients.items()
        )
        return p_positive(logistic(np.asarray(sum(terms, self.intercept))), self.divisor)


@dataclass(frozen=True)
class Model:
    """Classifiers by approach. `approach` is the one to use unless another is asked for."""

    approach: str
    classifiers: dict[str, Classifier]
    source: str = "model"
    custom: dict[str, CustomClassifier] = field(default_factory=dict)  # in place of `classifiers`

    @property
    def _in_use(self) -> Mapping[str, Classifier | CustomClassifier]:
        return self.custom or self.classifiers

    @property
    def name(self) -> str:
        """The file's name and a digest of its numbers, which renaming cannot change."""
        if self.custom:
            return self.source
        digest = hashlib.sha256(json.dumps(self.classifiers, sort_keys=True).encode()).hexdigest()
        return f"{Path(self.source).stem}-{digest[:8]}"

    def chain(self, approach: str | int | None = None) -> list[str]:
        """An approach, and those of its fallbacks that this model has."""
        names = chain(self.approach if approach is None else approach)
        if names[0] not in self._in_use:
            raise WildpointError(
                f"{self.source}: has no classifier for approach {names[0]}. Use one of "
                f"{', '.join(self.classifiers)}, or run `wildpoint train --approach {names[0]}`."
            )
        return [name for name in names if name in self._in_use]

    def inputs(self, approaches: Sequence[str]) -> list[str]:
        return [name for one in approaches for name in self._in_use[one].inputs]

    def judge(self, inputs: Columns, approaches: Sequence[str]) -> tuple[Floats, Ints]:
        """Each row's probability by the first approach that can serve it, and that one's place.

        Where none can, they are NaN and one past the last.
        """
        n = len(next(iter(inputs.values())))
        p, used = np.full(n, np.nan), np.full(n, len(approaches))
        rows: slice | Ints = slice(None)
        for at, name in enumerate(approaches):
            classifier = self._in_use[name]
            p[rows] = classifier.p_deliberate({k: inputs[k][rows] for k in classifier.inputs})
            used[rows] = at
            if not len(rows := np.isnan(p).nonzero()[0]):
                break
        used[rows] = len(approaches)
        return p, used

    def classify(self, inputs: pd.DataFrame, approaches: Sequence[str]) -> pd.DataFrame:
        """`p_deliberate`, `deliberate` and `approach`, from the first that can serve each row."""
        p, used = self.judge({str(k): v.to_numpy() for k, v in inputs.items()}, approaches)
        names = pd.Index([*approaches, NO_APPROACH]).take(used)
        verdicts = {"p_deliberate": p, "deliberate": p > THRESHOLD, "approach": names}
        return pd.DataFrame(verdicts, inputs.index, copy=False)

    def table(self) -> pd.DataFrame:
        """A row per approach and input."""
        rows = [
            (approach, name, value, *classifier[1:])
            for approach, classifier in self.classifiers.items()
            for name, value in classifier.coefficients.items()
        ]
        return pd.DataFrame(
            rows, columns=["approach", "input", "coefficient", *Classifier._fields[1:]]
        )


def model_content(model: Model) -> dict[str, object]:
    """Return what a model file holds."""
    return {
        "format": _FORMAT,
        "format_version": _VERSION,
        "pipeline_version": PIPELINE_VERSION,
        "approach": model.approach,
        "classifiers": {name: one._asdict() for name, one in model.classifiers.items()},
    }


def save_model(model: Model, path: PathLike) -> None:
    with replacing(Path(path)) as temporary:
        temporary.write_text(json.dumps(model_content(model), indent=2) + "\n", encoding="utf-8")


def load_model(path: PathLike | None = None) -> Model:
    """Read a model file, or the shipped model."""
    file = SHIPPED if path is None else Path(path)
    if not file.is_file():
        raise WildpointError(f"{file}: no such model file. Make one with `wildpoint train`.")
    with file.open("rb") as stream:
        return parse_model(stream.read(_MAX_BYTES), str(file))


def parse_model(raw: bytes | str, file: str) -> Model:
    """Check and read the JSON of a model that came from `file`."""
    try:
        content = json.loads(raw)
        if content["format"] != _FORMAT:
            raise ValueError("another format")
        if content["format_version"] > _VERSION or content["pipeline_version"] > PIPELINE_VERSION:
            raise WildpointError(f"{file}: made by a newer wildpoint. Upgrade wildpoint to use it.")
        classifiers = {name: Classifier(**one) for name, one in content["classifiers"].items()}
        if content["pipeline_version"] < 3:
            classifiers = {name: _with_own_shape(one) for name, one in classifiers.items()}
        for name, classifier in classifiers.items():
            _check(name, classifier)
        if content["approach"] not in classifiers:
            raise ValueError("no classifier for its own approach")
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise WildpointError(
            f"{file}: not a whole wildpoint model ({str(error)[:80]}). "
            "Copy it again, or make one with `wildpoint train`."
        ) from error
    return Model(content["approach"], classifiers, file)


def _with_own_shape(classifier: Classifier) -> Classifier:
    """Convert a classifier of pipeline 1 or 2, so that it too judges shape by the person's own.

    For a person whose usual shape is the ordinary one, shape counts as it did.
    """
    coefficients, intercept = defaultdict[str, float](float), classifier.intercept
    for name, weight in classifier.coefficients.items():
        feature = name.removeprefix("id_").removeprefix("distance_")
        if feature in ORDINARY_SHAPE:
            # With a prefix, the input was the feature less the person's mean.
            mean = 0.0 if feature == name else _ORDINARY_MEANS[feature]
            intercept += weight * (ORDINARY_SHAPE[feature] - mean)
            coefficients[OWN + feature] += weight
        else:
            # The weight of the person's share is a constant of the pipeline, and was never fitted.
            coefficients[name] = SHARE_WEIGHT if feature == "share_log_odds" else weight
    return classifier._replace(coefficients=dict(coefficients), intercept=intercept)


def _check(approach: str, classifier: Classifier) -> None:
    known = APPROACHES[approach]
    if unknown := classifier.coefficients.keys() - {*known.candidates, known.share_input}:
        raise ValueError(f"unknown input {min(unknown)}")
    numbers = [*classifier.coefficients.values(), *classifier[1:]]
    if not (all(map(math.isfinite, numbers)) and 0 < classifier.divisor <= 1):
        raise ValueError("a number is out of range")
