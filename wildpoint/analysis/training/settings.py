"""How classifiers are trained: from which inputs, and where the fits run."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from wildpoint.analysis.extract.cores import chosen_workers, spread
from wildpoint.analysis.training.balancing import without_logger_bias
from wildpoint.analysis.training.examples import Examples
from wildpoint.analysis.training.selection import RESTARTS, select_inputs
from wildpoint.classifier.approaches import APPROACHES, OWN
from wildpoint.classifier.custom import FOLD_INPUT, CustomClassifier
from wildpoint.classifier.logistic import C_ESTIMATORS
from wildpoint.classifier.model import Classifier
from wildpoint.classifier.training import TooLittleData, fit_classifier, fit_custom
from wildpoint.errors import WildpointError
from wildpoint.features.threads import one_blas_thread
from wildpoint.progress import track

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_LONG_ROWS = 20_000  # over all fits: some ten seconds of searching

Fitted = Classifier | CustomClassifier


@dataclass(frozen=True)
class TrainingSettings:
    """How to train, the same for a model file and for each fold of an evaluation."""

    select_features: bool = False
    restarts: int = RESTARTS
    c_estimator: str = "e1"
    seed: int = 0
    estimator: "BaseEstimator | None" = None  # in place of the logistic regression

    def __post_init__(self) -> None:
        if self.c_estimator not in C_ESTIMATORS:
            names = ", ".join(C_ESTIMATORS)
            raise WildpointError(f"There is no c estimator {self.c_estimator!r}. Use {names}.")
        if min(self.restarts, self.seed) < 0:
            raise WildpointError("The seed and the number of restarts must be 0 or more.")

    def input_names(self, approaches: Iterable[str]) -> list[str]:
        """List every input that training these approaches may read."""
        names = [] if self.estimator is None else [FOLD_INPUT]
        for approach in (APPROACHES[name] for name in approaches):
            names += approach.candidates if self.select_features else approach.inputs
            names += [approach.share_input] if approach.share_input else []
        return names + [name.removeprefix(OWN) for name in names if name.startswith(OWN)]

    @one_blas_thread()
    def fit(self, approach: str, examples: Examples) -> Fitted:
        names: Sequence[str] = APPROACHES[approach].inputs
        if examples.rows["logger"].any():
            inputs = examples.inputs[list(names)]
            examples = examples.only(without_logger_bias(examples.rows, inputs))
        if self.select_features:
            names = select_inputs(approach, *examples, self.restarts, self.seed)
        if self.estimator is not None:
            return fit_custom(approach, *examples, names, self.c_estimator, self.estimator)
        return fit_classifier(approach, *examples, names, self.c_estimator)


class Job(NamedTuple):
    approaches: Sequence[str]
    held_out: Collection[str] = ()  # participants
    is_optional: bool = False  # too little data for an approach then only leaves it out


@one_blas_thread()
def fit_jobs(
    examples: Examples, settings: TrainingSettings, jobs: Sequence[Job], description: str
) -> list[dict[str, Fitted]]:
    """Return each job's classifiers, by approach. `description` is for the progress bar.

    Plain logistic fits run in threads, which share the examples. A search, or a user's estimator,
    may spend its time in Python, and so runs in processes.
    """
    is_plain = not settings.select_features and settings.estimator is None
    n_rows = len(examples.rows) * sum(len(job.approaches) for job in jobs)
    long = n_rows > _LONG_ROWS or bool(chosen_workers())
    results = spread(_fit, ((examples, settings, job) for job in jobs), long=long, threads=is_plain)
    classifiers = []
    for result in track(results, description, len(jobs)):
        if isinstance(result, TooLittleData):
            raise result
        classifiers.append(result)
    return classifiers


def _fit(work: tuple[Examples, TrainingSettings, Job]) -> dict[str, Fitted] | TooLittleData:
    examples, settings, job = work
    others = examples.only(~examples.rows["participant"].isin(job.held_out).to_numpy())
    classifiers = {}
    for approach in job.approaches:
        try:
            classifiers[approach] = settings.fit(approach, others)
        except TooLittleData as error:
            if not job.is_optional:
                return error  # not raised, so that the first job's is told, whichever ends first
    return classifiers
