"""The exception and the warnings that users are meant to see, and the codes of problems."""

import errno
from collections.abc import Collection, Iterable
from typing import Self

_OS_CODES = {errno.ENOSPC: "disk_full", errno.EACCES: "no_permission", errno.EROFS: "no_permission"}
_SQLITE_CODES = {
    "FULL": "disk_full",
    "READONLY": "no_permission",
    "CANTOPEN": "no_permission",
    "BUSY": "file_in_use",
    "CORRUPT": "file_damaged",
    "NOTADB": "file_damaged",
}


class Problem(str):
    """A message with an `error_code`, such as "disk_full", that stays when the wording changes."""

    error_code: str

    def __new__(cls, message: str = "", error_code: str = "") -> Self:
        problem = super().__new__(cls, message)
        problem.error_code = error_code
        return problem


class WildpointError(Exception):
    """Bad input or a bad environment. The message is one line: what, why, and what to do.

    `error_code` names the kind of problem, or is empty. If none is given, it is that of the
    message or of the exception's cause. `str(error)` is a `Problem`, so it keeps the code.
    """

    def __init__(self, message: str = "", error_code: str = "") -> None:
        super().__init__(message)
        self._error_code = error_code or error_code_of(message)

    @property
    def error_code(self) -> str:
        return self._error_code or error_code_of(self.__cause__)

    def __str__(self) -> str:
        return Problem(super().__str__(), self.error_code)


class DamageWarning(UserWarning):
    """Part of a store cannot be read. The message says whose it is, and of what time."""


class FitWarning(UserWarning):
    """A result of `fit` or `predict` is missing, or less certain than it looks."""


def error_code_of(source: BaseException | str | None) -> str:
    """Return the error code of an exception or a message, or "" if it has none."""
    if isinstance(source, OSError):
        return _OS_CODES.get(source.errno or 0, "")
    if name := getattr(source, "sqlite_errorname", ""):  # such as SQLITE_BUSY_SNAPSHOT
        return _SQLITE_CODES.get(name.removeprefix("SQLITE_").partition("_")[0], "")
    return getattr(source, "error_code", "")


def as_problem(error: BaseException) -> Problem:
    """Return any exception's message with its error code."""
    return Problem(str(error), error_code_of(error))


def check_choices(what: str, given: Iterable[str], allowed: Collection[str]) -> None:
    """Refuse the first of the `given` names that is not allowed, and list those that are."""
    for name in given:
        if name not in allowed:
            raise WildpointError(f"There is no {what} {name!r}. Use one of {', '.join(allowed)}.")
