"""The researcher's view of a study, as tables. Times are UTC."""

import pandas as pd

from wildpoint.recordings.store.database import PathLike, Store
from wildpoint.recordings.task_notes import SCORED, read_task_notes
from wildpoint.recordings.times import DAY_MS
from wildpoint.study import protocol
from wildpoint.study.protocol import UNLIMITED_MS
from wildpoint.study.server import enrolment

_STATE = """CASE WHEN deleted_ms THEN 'deleted' WHEN left_ms THEN 'left'
    WHEN revoked_ms THEN 'revoked' WHEN joined_ms THEN 'joined' ELSE 'invited' END"""
# A person with several invitations has the first of these that any of them has.
_STATES = ("joined", "invited", "left", "deleted", "revoked")
_MEMBER_COLUMNS = (
    *("participant", "state", "computers", "joined_ms", "consent_version", "last_contact_ms"),
    *("last_event_ms", "n_events", "tasks_done", "task_trials", "last_task_ms"),
)


def invitations(db: PathLike | None = None) -> pd.DataFrame:
    """List a study's invitations.

    Parameters
    ----------
    db
        The study's database. The default is the one in your data folder.

    Returns
    -------
    DataFrame
        A row per invitation, with its number, state and times.

    Examples
    --------
    >>> wildpoint.invitations("study.db")
    """
    with enrolment.open_study(db) as store:
        rows = store.query(
            f"SELECT id, code, {_STATE}, made_ms, joined_ms, contact_ms FROM study_invitations"
        )
    names = ("number", "participant", "state", "invited_ms", "joined_ms", "last_contact_ms")
    return _table(rows, names)


def consents(db: PathLike | None = None) -> pd.DataFrame:
    """List who agreed to which consent text, and when.

    Parameters
    ----------
    db
        The study's database. The default is the one in your data folder.

    Returns
    -------
    DataFrame
        A row per consent, with its text.

    Examples
    --------
    >>> wildpoint.consents("study.db")
    """
    with enrolment.open_study(db) as store:
        rows = store.query(
            "SELECT code, id, version, agreed_ms, given.from_ms = ?, text FROM study_consents AS "
            "given JOIN study_invitations ON invitation = id JOIN study_texts USING (version) "
            "ORDER BY code, agreed_ms",
            -UNLIMITED_MS,
        )
    names = ("participant", "invitation", "consent_version", "agreed_ms", "include_past", "text")
    return _table(rows, names).astype({"include_past": bool})


def members(db: PathLike | None = None, *, quiet_days: float = 3.0) -> pd.DataFrame:
    """List a study's participants, and how recently each was heard from.

    Parameters
    ----------
    db
        The study's database. The default is the one in your data folder.
    quiet_days
        Somebody who has joined is `quiet` after this long with no event, and `active` until then.

    Returns
    -------
    DataFrame
        A row per code.

    Examples
    --------
    >>> wildpoint.members("study.db").query("state == 'quiet'")
    """
    with enrolment.open_study(db) as store, store.transaction(write=False):
        latest_ms = min(protocol.now_ms(), enrolment.terms_of(store).ends_ms or UNLIMITED_MS)
        codes = store.query("SELECT DISTINCT code FROM study_invitations ORDER BY code")
        rows = [_member(store, code, latest_ms - quiet_days * DAY_MS) for (code,) in codes]
    return _table(rows, _MEMBER_COLUMNS)


def _member(store: Store, code: str, quiet_before_ms: float) -> tuple[object, ...]:
    theirs = "FROM study_invitations WHERE code = ?"
    states = [state for (state,) in store.query(f"SELECT {_STATE} {theirs}", code)]
    [(joined_ms, contact_ms, version)] = store.query(
        "SELECT min(joined_ms), max(contact_ms), (SELECT version FROM study_consents "
        f"WHERE invitation IN (SELECT id {theirs}) ORDER BY agreed_ms DESC) {theirs}",
        *(code, code),
    )
    [(n_events, last_ms)] = store.query(
        "SELECT total(n), max(CASE WHEN has_calendar THEN end_ms END) FROM sessions "
        "JOIN chunks ON session = id WHERE participant = ?",
        code,
    )
    state = min(states, key=_STATES.index)
    if state == "joined":
        state = "quiet" if max(last_ms or 0, joined_ms) < quiet_before_ms else "active"
    plans, _, trials = read_task_notes(store, store.sessions(code))
    real = [trial for trial in trials if trial.outcome in SCORED and not trial.practice]
    reached = {(trial.run, trial.step) for trial in trials}
    n_done = sum((plan.run, len(plan.steps) - 1) in reached for plan in plans)
    imported = store.query(  # other tools' tasks have events of that context, and no notes
        "SELECT max(end_ms * has_calendar) FROM sessions JOIN chunks ON session = id "
        "WHERE participant = ? AND context = 'task' AND NOT EXISTS "
        "(SELECT 1 FROM notes WHERE notes.session = sessions.id AND kind = 'task') GROUP BY id",
        code,
    )
    ends_ms = [trial.end_ms for trial in real] + [end_ms for (end_ms,) in imported if end_ms]
    tasks = n_done + len(imported), len(real), max(ends_ms, default=None)
    seen = joined_ms, version, contact_ms, last_ms
    return code, state, states.count("joined"), *seen, int(n_events), *tasks


def _table(rows: list[tuple[object, ...]], names: tuple[str, ...]) -> pd.DataFrame:
    """Return rows as a table. Each `_ms` column becomes times, and loses that suffix."""
    table = pd.DataFrame(rows, columns=list(names))
    for name in names:
        if name.endswith("_ms"):
            table[name] = pd.to_datetime(table[name].astype(float) // 1000, unit="s", utc=True)
    return table.rename(columns=lambda name: name.removesuffix("_ms"))
