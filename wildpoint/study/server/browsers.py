"""What the server does for the task page and the extension, which send it parcels."""

from pathlib import Path
from typing import Any

from wildpoint.errors import WildpointError
from wildpoint.recordings.store.database import Store, StoreError
from wildpoint.study.protocol import Refusal
from wildpoint.study.server import enrolment, intake, keys

_SITE_FILES = ("index.html", "style.css", "settings.js", "age.js", "task.js")


def describe_to_browser(store: Store, code: str = "") -> dict[str, Any]:
    """Return the study's id, its terms, and the public keys to which parcels are sealed."""
    return enrolment.described(store, code) | {"keys": keys.public_keys(enrolment.folder_of(store))}


def take_sent_parcel(store: Store, sealed: bytes) -> dict[str, Any]:
    """Take in a parcel as `collect` would, and return the answer to its sender."""
    private_keys = keys.private_keys(enrolment.folder_of(store))
    try:
        return {"outcome": intake.take_parcel(store, sealed, private_keys).outcome}
    except (Refusal, StoreError):
        raise
    except WildpointError:
        raise Refusal(400, "The parcel is damaged, or not sealed to this study's key.") from None


def site_files(folder: Path) -> dict[str, Path]:
    """Return the task site's files by their path in a URL. Nothing else in the folder is served."""
    if not all((folder / name).is_file() for name in _SITE_FILES):
        raise WildpointError(f"{folder}: holds no task site. Write it with `wildpoint web task`.")
    return {f"/{name}": folder / name for name in _SITE_FILES} | {"/": folder / _SITE_FILES[0]}
