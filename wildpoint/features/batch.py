"""Describing any number of movements, a cache-sized block at a time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from wildpoint.arrays import Columns, indices_of, rows_of, run_starts, stack
from wildpoint.features.measure import Batch, Measure
from wildpoint.features.paths import Paths
from wildpoint.features.profiles import profiles_of, samples_in

COARSE_MS = 1000 / (2 * 7)  # a log sampled less often cannot carry a 7 Hz signal

_BLOCK_SAMPLES = 1 << 15


def describe(paths: Paths, known: Columns, measures: Sequence[Measure]) -> Columns:
    """Return a row per movement, with the `known` columns and those of the `measures`."""
    block = samples_in(paths.mt_ms()).cumsum() // _BLOCK_SAMPLES
    edges = [0, *indices_of(run_starts(block))[1:], len(paths)]
    blocks = (slice(*pair) for pair in pairwise(edges))
    return stack([_describe_block(paths[at], rows_of(known, at), measures) for at in blocks])


def _describe_block(paths: Paths, known: Columns, measures: Sequence[Measure]) -> Columns:
    profiles = profiles_of(paths)
    coarse = (profiles.sample_ms > COARSE_MS) | known.get("coarse", False)
    columns = known | {"sample_ms": profiles.sample_ms, "coarse": coarse}
    for measure in measures:
        if measure.function and measure.name not in columns:
            found = measure.function(Batch(paths, profiles, columns))
            columns |= found if isinstance(found, dict) else {measure.name: found}
        if measure.needs_fine_log:
            columns[measure.name] = np.where(coarse, np.nan, columns[measure.name])
    return columns
