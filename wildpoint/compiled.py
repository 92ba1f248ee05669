"""Compiling the inner loops of the analysis with Numba, when they are first called.

The machine code is kept on disk, so only the first analysis after an installation waits for it.
Programs that call none, such as the agent, never load Numba.

Compiled code checks no index. Set NUMBA_BOUNDSCHECK=1 to have it do so, or NUMBA_DISABLE_JIT=1 to
step through it as plain Python.
"""

import os
import threading
import zlib
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Division by zero gives infinity, as in NumPy. Sums may be taken in any order, which lets the
# processor add several numbers at once.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
}
_LOADING = threading.Lock()
_unregistered: list[Callable[..., Any]] = []


def compiled(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a function that Python calls. It may call the `helper`s of its own file."""

    @cache
    def machine_code() -> Callable[_Arguments, _Result]:
        import numba
        from numba.extending import register_jitable

        while _unregistered:
            register_jitable(**_OPTIONS)(_unregistered.pop())
        # Numba renews its cache when the function's own file changes. It would miss a change to a
        # constant from another file, so the constants become a part of the cache file's name.
        function.__qualname__ += f"-{_constants_checksum(function)}"
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)  # type: ignore[no-any-return]

    @wraps(function)
    def call(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        with _LOADING:
            code = machine_code()
        return code(*arguments, **named)

    return call


def helper(function: _Function) -> _Function:
    """Let the `compiled` functions of the same file call this one."""
    _unregistered.append(function)
    return function


def _constants_checksum(function: Callable[..., Any]) -> int:
    constants = [
        np.asarray(value).tobytes()
        for value in function.__globals__.values()
        if isinstance(value, int | float | np.ndarray)
    ]
    return zlib.crc32(b"".join(constants) + os.getenv("NUMBA_BOUNDSCHECK", "").encode())
