"""Keeping matrix products on one core.

Ours are small. BLAS threads spend longer waiting for each other than working on them, and on a
busy machine they make an analysis several times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy  # noqa: F401  (loads the BLAS library for the controller to find)
from threadpoolctl import ThreadpoolController

_LIBRARIES = ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context manager or decorator. It costs little, and less when it is already in force."""
    limited = [(blas, n) for blas in _LIBRARIES if (n := blas.num_threads) != 1]
    for blas, _ in limited:
        blas.set_num_threads(1)
    try:
        yield
    finally:
        for blas, n_threads in limited:
            blas.set_num_threads(n_threads)
