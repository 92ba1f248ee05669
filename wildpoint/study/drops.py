"""A drop is a place where parcels are left: a folder, a WebDAV address, or one file of parcels."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit
from xml.etree import ElementTree

from wildpoint.errors import WildpointError
from wildpoint.study.https import Https, basic_login
from wildpoint.study.invitation import checked_url
from wildpoint.study.parcels import MAX_PARCEL_BYTES, PARCEL_SUFFIX

FILE_SUFFIX = ".parcels"
_FILE_START = b"wildpoint parcels 1\n"
_MAX_LISTING_BYTES = 256 << 20
_LIST_NAMES = b'<propfind xmlns="DAV:"><prop><resourcetype/></prop></propfind>'


class Drop(ABC):
    """A place for parcels. Its methods raise WildpointError if it is out of reach."""

    @abstractmethod
    def put(self, name: str, sealed: bytes) -> None:
        """Leave a parcel. When this returns, it is there whole."""

    @abstractmethod
    def names(self) -> list[str]:
        """Return the names of what may be parcels."""

    @abstractmethod
    def get(self, name: str) -> bytes:
        """Return a parcel's bytes. It reads at most one byte more than a parcel may have."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Delete a parcel."""

    def close(self) -> None:  # noqa: B027
        """Release any connection."""


@contextmanager
def _using(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{path}: {error.strerror}. Check the permissions and free space there."
        raise WildpointError(message, "drop_refused") from None


class FolderDrop(Drop):
    """A folder that some other program keeps in step between the computers.

    A writer has one draft file, so its next parcel replaces any draft that a kill has left.
    """

    def __init__(self, path: Path, writer: str = "collect") -> None:
        self._path, self._writer = path, writer

    def put(self, name: str, sealed: bytes) -> None:
        if not self._path.is_dir():  # a folder made here would not be shared with anybody
            raise WildpointError(
                f"The study's shared folder is not at {self._path}. Nothing is lost: connect it, "
                "or say where it is with `wildpoint upload --folder`.",
                "folder_missing",
            )
        draft = self._path / f"{self._writer}.tmp"
        with _using(self._path):
            try:
                with draft.open("wb") as file:
                    file.write(sealed)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self._path / name)
            finally:
                draft.unlink(missing_ok=True)

    def names(self) -> list[str]:
        with _using(self._path), os.scandir(self._path) as entries:
            return [
                one.name for one in entries if one.name.endswith(PARCEL_SUFFIX) and one.is_file()
            ]

    def get(self, name: str) -> bytes:
        with _using(self._path / name), (self._path / name).open("rb") as file:
            return file.read(MAX_PARCEL_BYTES + 1)

    def remove(self, name: str) -> None:
        with _using(self._path / name):
            (self._path / name).unlink(missing_ok=True)


class FileDrop(Drop):
    """One file for e-mail or a USB stick: a first line, then each parcel after its length."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._places: dict[str, tuple[int, int]] = {}  # each parcel's offset and length

    def put(self, name: str, sealed: bytes) -> None:
        with _using(self._path), self._path.open("ab") as file:
            file.write((b"" if file.tell() else _FILE_START) + len(sealed).to_bytes(4) + sealed)
            file.flush()
            os.fsync(file.fileno())

    def names(self) -> list[str]:
        with _using(self._path), self._path.open("rb") as file:
            if file.read(len(_FILE_START)) != _FILE_START:
                raise WildpointError(f"{self._path}: is not a file of parcels.")
            while n_bytes := int.from_bytes(file.read(4)):
                at = file.tell()
                if file.read(1) != b"\0":  # a removed parcel is all zeros
                    self._places[f"{self._path.name} at byte {at}"] = at, n_bytes
                if n_bytes < 1 << 10:  # no parcel is so small, so the rest is not parcels either
                    break
                file.seek(at + n_bytes)
        return list(self._places)

    def get(self, name: str) -> bytes:
        at, n_bytes = self._places[name]
        with _using(self._path), self._path.open("rb") as file:
            file.seek(at)
            return file.read(min(n_bytes, MAX_PARCEL_BYTES + 1))

    def remove(self, name: str) -> None:
        at, n_bytes = self._places[name][0], len(self.get(name))
        with _using(self._path), self._path.open("r+b") as file:
            file.seek(at)
            file.write(bytes(n_bytes))


class WebDavDrop(Drop):
    """A folder on a WebDAV server. A participant needs only the right to add files to it."""

    def __init__(self, https: Https, user: str, password: str) -> None:
        self._https = https
        self._headers = {"X-Requested-With": "XMLHttpRequest"}  # Nextcloud's shares require it
        if user:
            self._headers["Authorization"] = basic_login(user, password)

    def close(self) -> None:
        self._https.close()

    def put(self, name: str, sealed: bytes) -> None:
        self._request("PUT", name, sealed)

    def names(self) -> list[str]:
        listing = self._request("PROPFIND", "", _LIST_NAMES, _MAX_LISTING_BYTES)
        try:
            paths = [href.text or "" for href in ElementTree.fromstring(listing).iter("{DAV:}href")]
        except ElementTree.ParseError:
            raise WildpointError(f"{self._https.url} is no WebDAV folder. Check it.") from None
        names = (unquote(path).rpartition("/")[2] for path in paths)
        return [name for name in names if name.endswith(PARCEL_SUFFIX)]

    def get(self, name: str) -> bytes:
        return self._request("GET", name)

    def remove(self, name: str) -> None:
        self._request("DELETE", name)

    def _request(
        self, method: str, name: str, body: bytes = b"", max_bytes: int = MAX_PARCEL_BYTES + 1
    ) -> bytes:
        headers = self._headers | ({"Depth": "1"} if method == "PROPFIND" else {})
        status, answer = self._https.request(method, f"/{quote(name)}", body, headers, max_bytes)
        # A web page, such as one for logging in, would answer a PUT with 200 and keep nothing.
        if status not in {"PUT": (201, 204), "PROPFIND": (207,)}.get(method, (200, 204)):
            raise WildpointError(
                f"The file drop at {self._https.url} refused a {method} (HTTP {status}). The "
                "researcher should check its address, login, permissions and free space.",
                "drop_refused",
            )
        return answer


def is_url(place: str) -> bool:
    return "://" in place


def checked_folder(given: str | os.PathLike[str], db: Path) -> Path:
    """Return a shared folder's full path. It must exist, and must not hold the database."""
    folder = Path(given).expanduser().resolve()
    if not (os.fspath(given) and folder.is_dir()):
        raise WildpointError(f"{given}: no such folder. Name the shared one.", "folder_missing")
    if db.resolve().is_relative_to(folder):
        raise WildpointError(
            f"{folder}: holds {db.name}, which must not be shared. Name one for parcels alone.",
            "folder_not_shared",
        )
    return folder


def webdav_address(given: str) -> tuple[str, str, str]:
    """Split a drop's URL into its WebDAV address, user and password.

    A Nextcloud share link, which ends in /s/TOKEN, becomes the address of that share's files.
    """
    try:
        parts = urlsplit(given.strip())
        origin = checked_url(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")
    except (ValueError, WildpointError):
        raise WildpointError("A drop's URL must be an https:// address.") from None
    path = quote(unquote(parts.path.rstrip("/")), safe="/@")
    if share := re.fullmatch(r"(.*?)(?:/index\.php)?/s/([\w-]+)", path):
        path = f"{share[1]}/public.php/dav/files/{share[2]}"
    return origin + path, unquote(parts.username or ""), unquote(parts.password or "")
