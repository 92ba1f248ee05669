"""Describing any number of movements, a cache-sized block at a time."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from wildpoint.arrays import Columns, Floats, changes, indices_of, stack
from wildpoint.features.paper import paper_features
from wildpoint.features.paths import Paths
from wildpoint.features.profiles import REST_SAMPLES, Profiles, profiles_of
from wildpoint.features.resampling import samples_in
from wildpoint.features.threads import one_blas_thread

_BLOCK_SAMPLES = 1 << 16
_PLACEHOLDER = Paths(np.array([0.0, 10.0]), np.array([0.0, 10.0]), np.zeros(2), np.array([0, 2]))


@one_blas_thread()
def describe(paths: Paths, id_bits: Floats, *further: Callable[[Profiles], Columns]) -> Columns:
    """A row per movement: the paper's 34 features, and the columns of each `further` function."""
    if not len(paths):
        one = describe(_PLACEHOLDER, np.ones(1), *further)
        return {name: column[:0] for name, column in one.items()}
    block = (samples_in(paths.mt_ms()) + REST_SAMPLES).cumsum() // _BLOCK_SAMPLES
    edges = [*indices_of(changes(block)).tolist(), len(paths)]
    parts = []
    for start, stop in pairwise(edges):
        profiles = profiles_of(paths[start:stop])
        columns = paper_features(profiles, id_bits[start:stop])
        for function in further:
            columns |= function(profiles)
        parts.append(columns)
    return stack(parts) if len(parts) > 1 else parts[0]
