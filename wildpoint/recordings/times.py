"""Lengths of time, and names of time zones. Unlike `periods`, this loads no pandas."""

import zoneinfo

from wildpoint.errors import WildpointError

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


def check_timezone(timezone: str) -> None:
    try:
        zoneinfo.ZoneInfo(timezone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        problem = f"There is no time zone {timezone!r}. Use a name such as Europe/Berlin."
        raise WildpointError(problem) from error
