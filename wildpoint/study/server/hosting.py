"""What the researcher does to run a study: set its terms, invite people, and serve."""

import os
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path
from typing import overload

from filelock import FileLock, Timeout

from wildpoint.errors import WildpointError
from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.study import drops, invitation, protocol
from wildpoint.study.invitation import DropDetails, Invitation
from wildpoint.study.server import enrolment, erasing, keys
from wildpoint.study.terms import Terms

_MAX_CONSENT = 50_000
_MAX_LINE = 200


@contextmanager
def _needing_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise WildpointError(
            f"Running a study needs {error.name}. Install wildpoint with its `study` extra."
        ) from error


def set_terms(
    db: PathLike | None = None,
    *,
    study: str | None = None,
    contact: str | None = None,
    consent_text: str | None = None,
    ends: date | None = None,
    no_end: bool = False,
    task_every_days: int | None = None,
) -> Terms:
    """Change the terms that are given, and leave the others as they are.

    Parameters
    ----------
    db
        The study's database. The default is the one in your data folder.
    study, contact
        The study's name, and whom participants can ask. One line each.
    consent_text
        Plain text. A changed text becomes a new version.
    ends, no_end
        The last day or moment of recording, in local time; or remove the end date.
    task_every_days
        How often to remind people of the formal task. 0 turns the reminder off.

    Returns
    -------
    Terms
        The terms as they now are.

    Examples
    --------
    >>> wildpoint.set_terms("study.db", study="Pointing at home", task_every_days=7)
    """
    changes: dict[str, object] = {}
    for name, text in (("name", study), ("contact", contact)):
        if text is not None:
            if len(text) > _MAX_LINE or not text.isprintable() or (name, text) == ("name", ""):
                raise WildpointError(f"The {name} must be a line of 1 to {_MAX_LINE} characters.")
            changes[name] = text
    if ends and no_end:
        raise WildpointError("Give an end date or none, but not both.")
    if ends and not 2000 <= ends.year < 2190:
        raise WildpointError("The end date must be from the year 2000 to 2189.")
    if ends:
        last = ends if isinstance(ends, datetime) else datetime.combine(ends, time.max)
        changes["ends_ms"] = int(last.timestamp() * 1000)
    elif no_end:
        changes["ends_ms"] = None
    if task_every_days is not None:
        if not 0 <= task_every_days <= 3650:
            raise WildpointError("The reminder must be every 1 to 3650 days, or 0 for none.")
        changes["task_every_days"] = task_every_days or None
    if consent_text is not None:
        consent_text = "\n".join(consent_text.expandtabs().strip().splitlines())
        consent_text = re.sub(r"[^\S\n]", " ", consent_text)  # word processors have many spaces
        if not 0 < len(consent_text) <= _MAX_CONSENT or "\0" in consent_text:
            raise WildpointError(
                f"The consent text must be plain text of 1 to {_MAX_CONSENT:,} characters."
            )
    with enrolment.open_study(db, create=bool(changes or consent_text)) as store:
        with store.transaction():
            for name, value in changes.items():
                store.query(f"UPDATE study SET {name} = ?", value)
            if consent_text:
                enrolment.set_consent(store, consent_text)
        return enrolment.terms_of(store)


@overload
def invite(
    code: str,
    url: str | None = None,
    db: PathLike | None = None,
    *,
    drop: PathLike | None = None,
    cert: PathLike | None = None,
    public_ca: bool = False,
) -> str: ...
@overload
def invite(
    code: list[str],
    url: str | None = None,
    db: PathLike | None = None,
    *,
    drop: PathLike | None = None,
    cert: PathLike | None = None,
    public_ca: bool = False,
) -> dict[str, str]: ...
def invite(
    code: str | list[str],
    url: str | None = None,
    db: PathLike | None = None,
    *,
    drop: PathLike | None = None,
    cert: PathLike | None = None,
    public_ca: bool = False,
) -> str | dict[str, str]:
    """Make an invitation for one computer. Invite a code again for each further computer.

    Parameters
    ----------
    code
        The participant's code, or a list of codes. If one is refused, none is invited.
    url
        Where participants reach `serve`. The invitation pins the certificate that it uses.
    db
        The study's database. The default is the one in your data folder.
    drop
        In place of `url`: a shared folder, or the https:// URL of a WebDAV folder or a Nextcloud
        file drop. The invitation then carries the present terms, and any login in that URL.
    cert
        Pin this PEM certificate: a reverse proxy's, or a drop's that systems do not trust.
    public_ca
        Pin none. Participants' systems must then trust the server's certificate.

    Returns
    -------
    str or dict
        The invitation or, for a list, each code's. They cannot be shown again.

    Examples
    --------
    >>> wildpoint.invite(["P01", "P02"], db="study.db", drop="shared-folder")
    """
    codes = [code] if isinstance(code, str) else list(code)
    _check_codes(codes)
    if (url is None) == (drop is None):
        raise WildpointError("Give --drop for a shared folder or file drop, or --url for a server.")
    if cert and public_ca:
        raise WildpointError("Give --cert or --public-ca, but not both.")
    url = None if url is None else invitation.checked_url(url)
    invitations = {}
    with enrolment.open_study(db, create=True) as store, store.transaction():
        if url:
            pinned = cert or (None if public_ca else _served_certificate(store))
            common = Invitation(url, *trust_in(pinned), "")
        else:
            common = _to_drop(store, os.fspath(drop or ""), cert)
        # `serve` warns if it is started with a certificate other than this one.
        served_pin = "" if common.drop or cert or common.public_ca else common.pin
        for one in codes:
            own = replace(common, secret=_add_invitation(store, one, served_pin))
            if own.drop:
                own = replace(own, drop=replace(own.drop, terms=enrolment.terms_of(store, one)))
            invitations[one] = invitation.encode(own)
    return invitations[code] if isinstance(code, str) else invitations


def _check_codes(codes: list[str]) -> None:
    if not codes:
        raise WildpointError("Name at least one code to invite, such as P01.")
    for code, n_times in Counter(codes).items():
        if not (isinstance(code, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", code)):
            raise WildpointError(
                f"{code!r:.60} is no code. A code is up to 40 letters, digits, dots, dashes and "
                "underscores, such as P01."
            )
        if n_times > 1:
            raise WildpointError(f"{code} is listed twice. For a second computer, invite it again.")


def _add_invitation(store: Store, code: str, served_pin: str) -> str:
    """Record a new invitation, and return its secret."""
    for (other,) in store.query(
        "SELECT code FROM study_invitations WHERE code = ?1 COLLATE NOCASE AND code != ?1", code
    ):
        raise WildpointError(f"There is already a code {other}. Use that, or a different one.")
    secret = secrets.token_hex(invitation.SECRET_BYTES)
    store.query(
        "INSERT INTO study_invitations (code, secret_hash, pin, made_ms) VALUES (?, ?, ?, ?)",
        *(code, enrolment.hashed(secret), served_pin, protocol.now_ms()),
    )
    return secret


def _served_certificate(store: Store) -> Path:
    with _needing_extra():
        from wildpoint.study.server import certificates
    return certificates.in_use(enrolment.folder_of(store))


def _to_drop(store: Store, place: str, cert: PathLike | None) -> Invitation:
    """Return an invitation to a drop, still without its secret and code."""
    user = password = ""
    if drops.is_url(place):
        place, user, password = drops.webdav_address(place)
    else:
        place = str(drops.checked_folder(place, store.path))
    study = enrolment.study_id(store), enrolment.terms_of(store), keys.public_keys(store)
    return Invitation(place, *trust_in(cert), "", DropDetails(*study, user, password))


def trust_in(cert: PathLike | None) -> tuple[str, bool]:
    """Return a certificate's pin, and whether the system's authorities count too."""
    if not cert:
        return "", True
    with _needing_extra():
        from wildpoint.study.server import certificates
    return certificates.pin_and_issued(Path(cert))


def spare_key_to_move(db: PathLike | None) -> Path | None:
    """Return the spare key's file if it still lies beside the study's own key."""
    with enrolment.open_study(db) as store:
        path = enrolment.folder_of(store) / keys.SPARE_KEY
    return path if path.exists() else None


def revoke(code: str, db: PathLike | None = None, *, number: int | None = None) -> int:
    """End a code's invitations. What was stored stays.

    Parameters
    ----------
    code
        The participant's code.
    db
        The study's database. The default is the one in your data folder.
    number
        End only this invitation, as numbered by `invitations`.

    Returns
    -------
    int
        How many invitations were ended.

    Examples
    --------
    >>> wildpoint.revoke("P01", "study.db")
    """
    with enrolment.open_study(db) as store:
        store.query(
            "UPDATE study_invitations SET revoked_ms = coalesce(revoked_ms, ?) "
            "WHERE code = ? AND id = coalesce(?, id)",
            *(protocol.now_ms(), code, number),
        )
        [(n_revoked,)] = store.query("SELECT changes()")
    if not n_revoked:
        raise WildpointError(f"{code!r} has no such invitation. See `wildpoint invitations`.")
    return int(n_revoked)


def serve(
    db: PathLike | None = None,
    port: int = 8443,
    *,
    host: str = "",
    cert: PathLike | None = None,
    key: PathLike | None = None,
    site: PathLike | None = None,
    announce: Callable[[str], None] = lambda message: None,
) -> None:
    """Collect uploads over TLS until SIGINT or SIGTERM.

    Parameters
    ----------
    db
        The study's database. The default is the one in your data folder.
    port, host
        Where to listen. Port 0 takes a free one, and an empty host means every address.
    cert, key
        PEM files. Without them the server makes a certificate of its own.
    site
        A folder from `write_task_site`, to host at the server's address.
    announce
        Called with each message for the researcher.

    Examples
    --------
    >>> wildpoint.serve("study.db", host="127.0.0.1", announce=print)
    """
    with _needing_extra():
        from wildpoint.study.server import certificates, listening, web
    pages = web.site_files(Path(site)) if site else {}
    if key and not cert:
        raise WildpointError("--key needs its certificate. Give --cert too.")
    with enrolment.open_study(db, create=True) as store, _sole_server(store):
        folder = enrolment.folder_of(store)
        certificate = Path(cert) if cert else certificates.own_certificate(folder)
        key_file = Path(key) if key else None
        certificates.check_pair(certificate, key_file)
        with listening.listen(host, port) as listener:
            certificates.note_in_use(folder, certificate)
            erasing.replay(store)
            [(n_stranded,)] = store.query(
                "SELECT count(*) FROM study_invitations WHERE pin NOT IN ('', ?) "
                "AND revoked_ms IS NULL AND left_ms IS NULL",
                trust_in(certificate)[0],
            )
            if n_stranded:
                announce(
                    f"Warning: {n_stranded:,} invitations pin another certificate and cannot "
                    "connect. Serve with that one again, or send new invitations."
                )
            where = f"{host or 'every address'}, port {listener.getsockname()[1]}"
            announce(f"Collecting into {store.path} on {where}. Ctrl+C stops.")
            with suppress(KeyboardInterrupt):
                web.serve_https(store, listener, certificate, key_file, pages)


def _sole_server(store: Store) -> AbstractContextManager[object]:
    try:
        return FileLock(enrolment.folder_of(store) / "server.lock", mode=0o600).acquire(timeout=1.0)
    except Timeout:
        raise WildpointError(f"{store.path}: is being served already. Stop that first.") from None
