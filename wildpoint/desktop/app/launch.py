"""Opening the window, or bringing forward the one that is open."""

import sys

import platformdirs
from filelock import FileLock, Timeout

from wildpoint.agent.autostart import db_digest
from wildpoint.agent.children import on_stop_signal
from wildpoint.agent.files import AgentFiles
from wildpoint.desktop.toolkit import start_qt
from wildpoint.recordings.store.database import PathLike


def run_app(db: PathLike | None = None, *, tray: bool = False) -> None:
    """Show the participant's window until it is closed. Call it on the main thread.

    If this database's window is open already, it comes to the front and the call returns.
    Recording is the agent's work, and goes on without the window.

    Parameters
    ----------
    db
        The participant's database. The default is the one in your data folder.
    tray
        Show only the tray icon at first.

    Examples
    --------
    >>> wildpoint.run_app()
    """
    files = AgentFiles(db)
    # Not beside the database, which is not made until the person agrees.
    folder = platformdirs.user_cache_path("wildpoint", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    knock = folder / f"app-{db_digest(files)}.knock"
    try:
        lock = FileLock(knock.with_suffix(".lock"), mode=0o600).acquire(blocking=False)
    except Timeout:
        if not tray:
            _allow_foreground()
            knock.write_bytes(b"open")
        return
    with lock:
        knock.write_bytes(b"")
        start_qt(to_record=False).setQuitOnLastWindowClosed(False)
        from wildpoint.desktop.app.presence import Presence

        presence = Presence(files, knock, tray)
        with on_stop_signal(presence.stop):
            presence.run()


def _allow_foreground() -> None:
    """On Windows, permit the window that is already open to come to the front."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.user32.AllowSetForegroundWindow(-1)  # any process
