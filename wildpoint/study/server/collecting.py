"""`collect`: taking in all of a drop's parcels, removing erased ones, and finding missing ones."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from wildpoint.errors import WildpointError
from wildpoint.progress import track
from wildpoint.recordings.store.database import PathLike, Store, StoreError
from wildpoint.study import drops
from wildpoint.study.https import Https
from wildpoint.study.parcels import HOUR_MS, PARCEL_SUFFIX, unseal
from wildpoint.study.protocol import EVERYTHING
from wildpoint.study.server import enrolment, erasing, intake, keys
from wildpoint.study.server.hosting import trust_in

_PASSWORD = "WILDPOINT_DROP_PASSWORD"
# Whether the parcel `p`, of the invitation `i`, holds data that has been erased.
_IS_ERASED = f"""(p.erased OR i.deleted_ms IS NOT NULL OR EXISTS (
    SELECT 1 FROM study_holes AS h WHERE h.rowid > p.last_hole AND h.code = i.code
    AND h.uid != '{EVERYTHING}'
    AND h.computer IN ('', i.computer) AND h.from_ms <= p.to_ms AND p.from_ms <= h.to_ms))"""
# Whether its data is in the store or can still be taken in.
_HAS_DATA = f"p.from_ms IS NOT NULL AND (p.taken OR NOT {_IS_ERASED})"
# A parcel that is older than a taken one has been replaced, and waits for nothing.
_IS_WAITING = """NOT p.taken AND i.deleted_ms IS NULL AND i.revoked_ms IS NULL AND NOT EXISTS (
    SELECT 1 FROM study_parcels WHERE invitation = i.id AND taken = 1 AND made_ms > p.made_ms)"""
_PARCELS = "study_parcels AS p JOIN study_invitations AS i ON p.invitation = i.id"


class Missing(NamedTuple):
    """A run of one computer's parcels that has not arrived, though a later parcel has."""

    participant: str
    invitation: int  # its number in `invitations`
    first_parcel: int  # the participant sends it again with `upload --again` and this number
    since: datetime | None  # the hours that the data lies in; None if unknown or undated
    until: datetime | None


@dataclass
class Collected:
    """What one `collect` did."""

    n_parcels: int = 0  # newly taken in
    n_events: int = 0
    n_waiting: int = 0  # for a missing parcel
    n_removed: int = 0
    refused: dict[str, str] = field(default_factory=dict)  # why, by the file's name
    not_removed: dict[str, str] = field(default_factory=dict)
    missing: list[Missing] = field(default_factory=list)


class _Found(NamedTuple):
    drop: drops.Drop
    name: str


def collect(
    drop: PathLike,
    db: PathLike | None = None,
    *,
    key: PathLike | None = None,
    cert: PathLike | None = None,
    remove: bool = False,
) -> Collected:
    """Take participants' parcels into a study's database, and carry out their erasures.

    It is safe to repeat and to interrupt. Parcels that hold erased data are removed from the
    drop. Refused files are left where they are, and tried again next time.

    Parameters
    ----------
    drop
        A folder, a WebDAV folder's https:// URL, or a file that a participant saved. A URL can
        name a user, whose password is then taken from the variable WILDPOINT_DROP_PASSWORD.
    db
        The study's database. The default is the one in your data folder.
    key
        A file with the spare key, if the study's own is lost.
    cert
        The WebDAV server's PEM certificate, if the system does not trust it.
    remove
        Also remove each parcel that has been taken in.

    Returns
    -------
    Collected
        The counts, the files that were refused and why, and the parcels that are missing.

    Examples
    --------
    >>> wildpoint.collect("shared-folder", "study.db").missing
    []
    """
    result = Collected()
    with enrolment.open_study(db) as store, closing(_open_drop(os.fspath(drop), cert)) as source:
        private_keys = keys.private_keys(store, key)
        erasing.replay(store)
        intake.add_parcel_table(store)
        found = [_Found(source, name) for name in source.names()]
        if isinstance(source, drops.FolderDrop):  # saved files can be put into it too
            for path in filter(Path.is_file, Path(drop).glob(f"*{drops.FILE_SUFFIX}")):
                with _noting(result.refused, path.name):
                    file = drops.FileDrop(path)
                    found += [_Found(file, name) for name in file.names()]
        ids, unwanted = _take_all(store, found, private_keys, result)
        select = f"SELECT p.id FROM {_PARCELS} WHERE {_IS_ERASED} OR (? AND p.taken)"
        unwanted.update(parcel_id for (parcel_id,) in store.query(select, remove))
        for one, parcel_id in ids.items():
            if parcel_id in unwanted:
                with _noting(result.not_removed, one.name):
                    one.drop.remove(one.name)
                    result.n_removed += 1
        result.missing, result.n_waiting = _missing(store)
        erasing.Scrubber(store).tend(stopping=True)
    return result


def _open_drop(place: str, cert: PathLike | None) -> drops.Drop:
    if drops.is_url(place):
        url, user, password = drops.webdav_address(place)
        https = Https(url, *trust_in(cert))
        return drops.WebDavDrop(https, user, password or os.getenv(_PASSWORD, ""))
    if Path(place).is_dir():
        return drops.FolderDrop(Path(place))
    if Path(place).is_file():
        return drops.FileDrop(Path(place))
    raise WildpointError(f"{place}: no such folder or file. Is the shared folder connected?")


@contextmanager
def _noting(problems: dict[str, str], name: str) -> Iterator[None]:
    """Note a problem with one file and go on. One with the database or the network ends it all."""
    try:
        yield
    except WildpointError as error:
        if isinstance(error, StoreError) or error.error_code in ("unreachable", "untrusted"):
            raise
        problems[name] = str(error)


def _take_all(
    store: Store, found: list[_Found], private_keys: Sequence[str], result: Collected
) -> tuple[dict[_Found, str], set[str]]:
    """Take in the new parcels, oldest first. Returns each file's parcel id, and the ids to remove.

    Each is read to learn its age, and again to store it, so that only one is in memory.
    """
    taken = {parcel_id for (parcel_id,) in store.query("SELECT id FROM study_parcels WHERE taken")}
    ids = {one: one.name.removesuffix(PARCEL_SUFFIX) for one in found}
    new = [one for one in found if ids[one] not in taken]
    made_ms, unwanted = {}, set()
    for one in track(new, "Opening", len(new)):
        del ids[one]
        with _noting(result.refused, one.name):
            made_ms[one] = unseal(one.drop.get(one.name), private_keys).made_ms
    offers = sorted(made_ms, key=made_ms.__getitem__)
    # A second offer shows whether a waiting parcel holds any of what a later one has erased.
    for _ in range(2):
        waiting = []
        for one in track(offers, "Collecting", len(offers)):
            with _noting(result.refused, one.name):
                receipt = intake.take_parcel(store, one.drop.get(one.name), private_keys)
                ids[one] = receipt.id
                result.n_parcels += receipt.outcome == "taken"
                result.n_events += receipt.n_events
                if receipt.outcome == "deleted":
                    unwanted.add(receipt.id)
                elif receipt.outcome == "waiting":
                    waiting.append(one)
        if not (offers := waiting):
            break
    return ids, unwanted


def _missing(store: Store) -> tuple[list[Missing], int]:
    """Return the runs of missing parcels, and how many parcels with data wait for them."""
    present = store.query(f"SELECT p.id FROM {_PARCELS} WHERE {_IS_WAITING} AND {_HAS_DATA}")
    present_ids = {parcel_id for (parcel_id,) in present}
    missing = []
    for code, invitation, number, follows, from_ms, to_ms in store.query(
        "SELECT i.code, i.id, p.number, p.follows, p.follows_from_ms, p.follows_to_ms "
        f"FROM {_PARCELS} WHERE {_IS_WAITING} ORDER BY i.code, i.id, p.number"
    ):
        if follows in present_ids:
            continue
        # The run begins after the nearest earlier parcel that has arrived.
        earlier = store.query(
            f"SELECT p.number, p.to_ms FROM {_PARCELS} WHERE i.id = ? AND p.number < ? "
            f"AND {_HAS_DATA} ORDER BY p.number DESC, p.made_ms DESC LIMIT 1",
            *(invitation, number - 1),
        )
        last_number, last_ms = earlier[0] if earlier else (0, None)
        if last_number < number - 2:  # several are missing, and only the last one's hours are known
            from_ms = min(last_ms - HOUR_MS, from_ms) if last_ms and from_ms else None
        missing.append(Missing(code, invitation, last_number + 1, _time(from_ms), _time(to_ms)))
    return list(dict.fromkeys(missing)), len(present)


def _time(t_ms: float | None) -> datetime | None:
    return datetime.fromtimestamp(t_ms / 1000, UTC) if t_ms and t_ms > 0 else None
