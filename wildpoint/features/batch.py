"""Describing any number of movements, a cache-sized block at a time."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from wildpoint.arrays import Columns, Floats, changes, indices_of, stack
from wildpoint.features.paper import paper_features
from wildpoint.features.paths import Paths
from wildpoint.features.profiles import REST_SAMPLES, Profiles, profiles_of
from wildpoint.features.resampling import samples_in
from wildpoint.features.threads import one_blas_thread

_BLOCK_SAMPLES = 1 << 15
_PLACEHOLDER = Paths(np.array([0.0, 10.0]), np.array([0.0, 10.0]), np.zeros(2), np.array([0, 2]))


@one_blas_thread()
def describe(paths: Paths, id_bits: Floats, *further: Callable[[Profiles], Columns]) -> Columns:
    """A row per movement: the paper's 34 features, and the columns of each `further` function."""
    if not len(paths):
        one = describe(_PLACEHOLDER, np.ones(1), *further)
        return {name: column[:0] for name, column in one.items()}
    ends = (samples_in(paths.mt_ms()) + REST_SAMPLES).cumsum()
    if ends[-1] < _BLOCK_SAMPLES:
        return _describe_block(paths, id_bits, further)
    edges = [*indices_of(changes(ends // _BLOCK_SAMPLES)), len(paths)]
    return stack([_describe_block(paths[a:b], id_bits[a:b], further) for a, b in pairwise(edges)])


def _describe_block(
    paths: Paths, id_bits: Floats, further: Sequence[Callable[[Profiles], Columns]]
) -> Columns:
    profiles = profiles_of(paths)
    columns = paper_features(profiles, id_bits)
    for function in further:
        columns |= function(profiles)
    return columns
