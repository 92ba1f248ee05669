"""What the user says about the files to import, and the names that they may use for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from wildpoint.errors import WildpointError, check_choices
from wildpoint.io.refusals import paired_flags
from wildpoint.io.tables.times import UNITS_MS
from wildpoint.recordings.events import CONTEXTS, KINDS
from wildpoint.recordings.times import check_timezone

BOX_COLUMNS = ("target_left", "target_top", "target_width", "target_height")
_REQUIRED = ("t_ms", "event", "x", "y")
LABELS = ("participant", "session", "device", "context", "button")
OPTIONAL = (*LABELS, *BOX_COLUMNS, "injected", "notes")
_NAMEABLE = (*_REQUIRED, "pressed", "response", *OPTIONAL)

SKIP = "skip"
MEANINGS = (*KINDS, SKIP)


@dataclass(frozen=True)
class Options:
    """How to read the logs. `import_events` and docs/importing.md explain each option."""

    columns: Mapping[str, str] = field(default_factory=dict)
    events: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    timezone: str | None = None
    encoding: str = "utf-8-sig"
    participant: str = ""
    device: str = ""
    context: str = "natural"
    click_at_end: bool = False
    scale: float | None = None
    participant_folder: int | None = None
    screen_height: float | None = None
    unit_px: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_choices("column", self.columns, _NAMEABLE)
        check_choices("event", self.events.values(), MEANINGS)
        check_choices("time unit", [self.time_unit or "ms"], UNITS_MS)
        check_choices("context", [self.context], CONTEXTS)
        if self.participant_folder is not None and (
            self.participant or self.participant_folder < 0
        ):
            raise WildpointError(
                "Give --participant, or else --participant-folder as 0 for the file's name, 1 for "
                "its folder's, 2 for the one above and so on."
            )
        if self.screen_height is not None and not 100 <= self.screen_height <= 20_000:
            raise WildpointError("Give --screen-height in pixels, as in --screen-height 1080.")
        if self.timezone is not None:
            check_timezone(self.timezone)
        try:
            b"a".decode(self.encoding, "replace")
        except (LookupError, ValueError) as error:
            problem = f"There is no encoding {self.encoding!r}. Use one such as utf-16 or cp1252."
            raise WildpointError(problem) from error

    @property
    def flags(self) -> list[str]:
        """These options as the command takes them."""
        words = paired_flags("--column", self.columns) + paired_flags("--event", self.events)
        for option in fields(self)[2:]:
            value = getattr(self, option.name)
            if value != option.default:
                words.append(f"--{option.name.replace('_', '-')}")
                if value is not True:  # a switch takes no value
                    values = value if isinstance(value, tuple) else [value]
                    texts = (f"{one:g}" if isinstance(one, float) else str(one) for one in values)
                    words.append("x".join(texts))
        return words

    @property
    def required(self) -> list[str]:
        """List the columns that a log must have: the usual four, and any that the user named.

        `event` is not needed with a `pressed` column or with `click_at_end`.
        """
        implied = self.click_at_end or "pressed" in self.columns
        needed = [name for name in _REQUIRED if name != "event" or not implied]
        return list(dict.fromkeys([*needed, *self.columns]))


def parse_unit_px(given: float | str | tuple[float, float]) -> tuple[float, float]:
    """The pixels in one unit of x and of y, from 35, "35", "960x540" or a pair."""
    text = "x".join(map(str, given)) if isinstance(given, tuple) else str(given)
    found = re.fullmatch(r"\s*(\d{1,5}(?:\.\d+)?)\s*(?:[xX]\s*(\d{1,5}(?:\.\d+)?)\s*)?", text)
    sizes = (float(found[1]), float(found[2] or found[1])) if found else (0.0, 0.0)
    if not min(sizes):
        raise WildpointError(
            f"{given!r} is no number of pixels. Write it as in --unit-px 35 or --unit-px 960x540."
        )
    return sizes
