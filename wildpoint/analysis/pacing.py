"""Estimating people's paces on all cores, and only for the days that are new."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from wildpoint.analysis.cache import Cache, key_of
from wildpoint.analysis.cores import spread
from wildpoint.arrays import Floats
from wildpoint.classifier.inputs import Estimator
from wildpoint.classifier.markov import Run, smooth
from wildpoint.classifier.pace import Estimate, History, estimate_paces
from wildpoint.recordings.store import PathLike

_JOB_BINS = 10_000
_LONG_BINS = 100_000  # about two seconds
_HEADER_BYTES = 24


def remembering(db: PathLike | None) -> Estimator:
    """An estimator for `inputs_of` that keeps the finished days in the store's cache."""

    def estimate(histories: dict[tuple[str, ...], History]) -> list[Estimate]:
        known = {}
        for name, cache in _with_caches(db, list(histories)):
            known[name] = _recall(cache.get("paces", key_of(name)), histories[name])
        in_order = [known[name] for name in histories]
        estimates = estimate_paces(list(histories.values()), in_order, _smooth)
        finals = {name: one.final for name, one in zip(histories, estimates, strict=True)}
        grown = [name for name in histories if finals[name].shape != known[name].shape]
        for name, cache in _with_caches(db, grown):
            header = _header(histories[name], finals[name].shape[1])
            cache.put("paces", key_of(name), header + finals[name].tobytes())
        return estimates

    return estimate


def _with_caches(
    db: PathLike | None, names: list[tuple[str, ...]]
) -> Iterator[tuple[tuple[str, ...], Cache]]:
    for participant, own in groupby(sorted(names), key=lambda name: name[0]):
        with Cache(db, participant) as cache:
            yield from ((name, cache) for name in own)


def _header(history: History, n: int) -> bytes:
    """Identifies the first `n` movements."""
    return key_of(*(column[:n] for column in history[:3]), history[3:]).ljust(_HEADER_BYTES)


def _recall(saved: bytes | None, history: History) -> Floats:
    if saved:
        final = np.frombuffer(saved, np.float64, offset=_HEADER_BYTES).reshape(3, -1)
        if saved.startswith(_header(history, final.shape[1])):
            return final
    return np.empty((3, 0))


def _smooth(runs: list[Run]) -> list[Floats]:
    job_of = np.cumsum([len(run.first) for run in runs], dtype=np.int64) // _JOB_BINS
    jobs = [[runs[at] for at in np.flatnonzero(job_of == job)] for job in np.unique(job_of)]
    long = len(jobs) * _JOB_BINS > _LONG_BINS
    return [pace for paces in spread(smooth, jobs, long=long) for pace in paces]
