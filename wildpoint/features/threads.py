"""Keeping matrix products on one core.

Ours are small. BLAS threads spend longer waiting for each other than working on them, and on a
busy machine they make an analysis several times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy  # noqa: F401  (loads the BLAS library for the controller to find)
from threadpoolctl import ThreadpoolController

_LIBRARIES = ThreadpoolController()  # finding them takes milliseconds, so it is done once


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Use one thread inside a block, or in the function that this decorates."""
    with _LIBRARIES.limit(limits=1, user_api="blas"):
        yield
