"""The study's two age keys, to which every parcel is sealed. Either one opens it."""

import re
from pathlib import Path

import pyrage
from filelock import FileLock

from wildpoint.errors import WildpointError
from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.study.private import write_private
from wildpoint.study.server.enrolment import folder_of

SPARE_KEY = "spare-key.txt"
_MAIN_KEY = "parcel-key.txt"
_PUBLIC_KEYS = "public-keys.txt"


def public_keys(store: Store) -> list[str]:
    """Return the public halves of the study's keys, making the keys on first use.

    It refuses if both private keys are lost, since nobody could then open a parcel.
    """
    folder = folder_of(store)
    path = folder / _PUBLIC_KEYS
    with FileLock(folder / "keys.lock", mode=0o600):
        if not path.exists():
            for name in (_MAIN_KEY, SPARE_KEY):
                if not (folder / name).exists():
                    write_private(folder / name, f"{pyrage.x25519.Identity.generate()}\n".encode())
            public = (
                pyrage.x25519.Identity.from_str(key).to_public() for key in private_keys(store)
            )
            write_private(path, "\n".join(map(str, public)).encode())
    if not _key_files(folder):
        raise WildpointError(
            f"{folder}: holds no key that could open the study's parcels. Copy {SPARE_KEY} "
            f"back into it. If that is lost too, delete {_PUBLIC_KEYS} there to get new keys, and "
            "invite everybody again."
        )
    return path.read_text().split()


def private_keys(store: Store, other: PathLike | None = None) -> list[str]:
    """Return the keys that are in the study's folder, and the one in the file `other`."""
    paths = _key_files(folder := folder_of(store))
    if other:
        return [_read_key(Path(other)), *filter(None, map(_key_in, paths))]
    if not paths:
        raise WildpointError(
            f"{folder}: holds no key for parcels. If `invite --drop` made one and it is lost, give "
            "--key the spare."
        )
    return [*map(_read_key, paths)]


def _key_files(folder: Path) -> list[Path]:
    return [path for path in (folder / _MAIN_KEY, folder / SPARE_KEY) if path.exists()]


def _read_key(path: Path) -> str:
    if not (key := _key_in(path)):
        raise WildpointError(f"{path}: holds no age key. Give --key the study's {SPARE_KEY}.")
    return key


def _key_in(path: Path) -> str:
    """Return the first age key in a file, or "" if it has no sound one."""
    with path.open("rb") as file:
        found = re.search(rb"AGE-SECRET-KEY-1[0-9A-Z]{58}", file.read(1 << 16))
    try:
        return str(pyrage.x25519.Identity.from_str(found[0].decode())) if found else ""
    except pyrage.IdentityError:
        return ""
