"""What a participant is asked to agree to."""

from dataclasses import asdict, dataclass
from typing import Any

from wildpoint.study.protocol import UNLIMITED_MS, bounded, count, hex_id, of_type

DEFAULT_CONSENT = """\
You are invited to share how you use your mouse or trackpad with the researcher who sent you \
this invitation. Taking part is voluntary. If they have not told you what the study is for, who \
will see your data and how long it is kept, ask before you agree.

wildpoint records pointer movements and clicks, never keys or what is on the screen, and sends \
them encrypted to the researcher under your study code. The recording shows when you \
use the computer. It can identify you, can show tremor or slowness, and can reveal what you type \
on an on-screen keyboard. The researcher may know whose code it is.

You can pause at any time, erase any period, and leave the study. When you leave you can have \
the study delete your data. That cannot reach copies that the researcher has already made."""

# The client states this itself: it knows what it sends, whatever a server might claim.
_RECORDED = (
    "The time and screen position of each pointer movement, click and scroll, and whether a "
    "program made it.",
    "The kind, place and size of the control that you click, but never its name or its program.",
    "Your pointing device's kind and model, monitor sizes, pointer settings, time zone, "
    "operating system and wildpoint's version.",
    "When nothing was recorded and why, such as a pause or an erased period.",
    "Your results in the formal tasks, with any device and condition labels as typed.",
)
SENT = (*_RECORDED, "The server also sees your network address, and when your computer connects.")
SENT_IN_PARCELS = (
    *_RECORDED,
    "It travels in encrypted files, through a shared folder or a file drop. Whoever runs or shares "
    "that cannot read them, but can see when they arrive, their rough size, and your account or "
    "network address.",
    "What you delete leaves the study only when the researcher next collects the files, and you "
    "get no confirmation. The folder's provider may keep encrypted copies in its trash or backups.",
)


@dataclass(frozen=True)
class Terms:
    """A study's consent text and settings. Texts are plain, and times in ms since 1970 UTC."""

    study: str
    code: str
    consent_text: str
    consent_version: str
    contact: str = ""
    ends_ms: float | None = None
    task_every_days: int | None = None
    sent: tuple[str, ...] = SENT
    in_parcels: bool = False  # the study has a drop, and no server that could answer


def describe_study(study_id: str, terms: Terms) -> dict[str, Any]:
    """Return what a server's answer, or an invitation to a drop, says of the study."""
    described = asdict(terms) | {"study_id": study_id}
    del described["sent"], described["in_parcels"]
    return described


def read_terms(described: dict[str, Any]) -> tuple[str, Terms]:
    """Return the id and terms that `describe_study` wrote, without unprintable characters."""

    def text(name: str) -> str:
        return "".join(c for c in of_type(described[name], str) if c.isprintable() or c == "\n")

    ends_ms, days = described["ends_ms"], described["task_every_days"]
    terms = Terms(
        *(text("study"), text("code"), text("consent_text"), text("consent_version")),
        contact=text("contact"),
        ends_ms=None if ends_ms is None else bounded(ends_ms, 1, UNLIMITED_MS),
        task_every_days=None if days is None else count(days),
    )
    return hex_id(described["study_id"]), terms
