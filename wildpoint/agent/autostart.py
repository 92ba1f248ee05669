"""Starting the agent of a database, and the window's tray icon, when this user logs in."""

import hashlib
import os
import plistlib
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.parsers.expat import ExpatError

import platformdirs

from wildpoint.agent import children
from wildpoint.agent.files import AgentFiles
from wildpoint.errors import Problem, WildpointError

if TYPE_CHECKING:  # `status` imports this module, and must not wait for NumPy
    from wildpoint.recordings.store.database import PathLike

BUNDLE_ID = "org.wildpoint.app"
_NEEDS_APPROVAL = 2  # SMAppServiceStatusRequiresApproval


class XdgEntry:
    """A login entry on Linux. It starts inside the graphical session, so it knows its display."""

    def __init__(self, name: str) -> None:
        self.place = platformdirs.user_config_path() / "autostart" / f"{name}.desktop"

    def _content(self, command: list[str]) -> bytes:
        # The specification escapes twice: once for quoting, and once as for any string value.
        words = (re.sub(r'(["`$\\])', r"\\\1", word) for word in command)
        line = " ".join(f'"{word}"' for word in words)
        line = line.replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n")
        return os.fsencode(
            "[Desktop Entry]\nType=Application\nName=wildpoint\n"
            f"Comment=Records the pointer, never the keyboard\nExec={line}\n"
        )

    def write(self, command: list[str]) -> None:
        if problem := temporary_place():
            raise WildpointError(problem)
        self.place.parent.mkdir(parents=True, exist_ok=True)
        self.place.write_bytes(self._content(command))

    def runs(self, command: list[str]) -> bool:
        return self.place.is_file() and self.place.read_bytes() == self._content(command)

    def remove(self) -> None:
        self.place.unlink(missing_ok=True)


class LaunchAgent(XdgEntry):
    """A login entry on macOS."""

    def __init__(self, name: str) -> None:
        self.place = Path.home() / "Library" / "LaunchAgents" / f"org.{name}.plist"

    def write(self, command: list[str]) -> None:
        super().write(command)
        if self._is_switched_off():  # which only the person can undo
            raise WildpointError(
                "macOS does not let wildpoint start at login. Switch it on under System Settings "
                "> General > Login Items.",
                "mac_login_items",
            )

    def runs(self, command: list[str]) -> bool:
        # By the command alone, since earlier releases wrote fewer keys.
        with suppress(OSError, ValueError, ExpatError):
            saved = plistlib.loads(self.place.read_bytes())
            return saved.get("ProgramArguments") == command and not self._is_switched_off()
        return False

    def _is_switched_off(self) -> bool:
        import Foundation
        import ServiceManagement

        from wildpoint.agent.cocoa import autoreleased

        service = getattr(ServiceManagement, "SMAppService", None)  # macOS 13 brought the switch
        with autoreleased():
            url = Foundation.NSURL.fileURLWithPath_(str(self.place))
            return bool(service and service.statusForLegacyURL_(url) == _NEEDS_APPROVAL)

    def _content(self, command: list[str]) -> bytes:
        return plistlib.dumps(
            {
                "AssociatedBundleIdentifiers": [BUNDLE_ID],  # so Login Items shows our name
                "Label": self.place.stem,
                "ProgramArguments": command,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},  # after a crash, but not after `stop`
                "LimitLoadToSessionType": "Aqua",
                "ProcessType": "Interactive",  # or launchd throttles it
            }
        )


if sys.platform == "win32":
    import winreg

    class RunKey:
        """A login entry on Windows."""

        _KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
        # Where Task Manager and Settings note that they have disabled an entry, by an odd byte.
        _APPROVALS = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"

        def __init__(self, name: str) -> None:
            self._name = name
            self.place = rf"HKEY_CURRENT_USER\{self._KEY}\{name}"

        def _value(self, path: str) -> Any:
            with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
                return winreg.QueryValueEx(key, self._name)[0]

        def write(self, command: list[str]) -> None:
            self.remove()
            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, self._KEY) as key:
                line = subprocess.list2cmdline(command)
                winreg.SetValueEx(key, self._name, 0, winreg.REG_SZ, line)

        def runs(self, command: list[str]) -> bool:
            is_disabled = (self._value(self._APPROVALS) or b"\0")[0] & 1
            return not is_disabled and self._value(self._KEY) == subprocess.list2cmdline(command)

        def remove(self) -> None:
            for path in self._KEY, self._APPROVALS:
                with (
                    winreg.CreateKey(winreg.HKEY_CURRENT_USER, path) as key,
                    suppress(FileNotFoundError),
                ):
                    winreg.DeleteValue(key, self._name)

    _Entry = RunKey
elif sys.platform == "darwin":
    _Entry = LaunchAgent
else:
    _Entry = XdgEntry


def _entry(files: AgentFiles, suffix: str = "") -> _Entry:
    return _Entry(f"wildpoint-{db_digest(files)}{suffix}")


def courier_entry(files: AgentFiles) -> _Entry:
    """Return the login entry that exists while a study has yet to hear of an erasure."""
    return _entry(files, "-courier")


def db_digest(files: AgentFiles) -> str:
    """Return a short name for a database, for things that are kept outside its folder."""
    return hashlib.sha256(os.fsencode(files.db)).hexdigest()[:8]


def temporary_place() -> str:
    """Return advice if macOS runs this program from a temporary folder, or else ""."""
    if "AppTranslocation" not in Path(sys.executable).parts:
        return ""
    return Problem(
        "macOS runs wildpoint from a temporary copy. Quit it, drag it into the Applications "
        "folder in the Finder, and open it from there.",
        "mac_temporary_copy",
    )


def set_autostart(db: "PathLike | None" = None, on: bool = True, *, tray: bool = False) -> str:
    """Have the agent start when this user logs in, or no longer.

    Parameters
    ----------
    db
        The database. The default is the usual one.
    on
        False removes the login entry, and the tray icon's too.
    tray
        Add a separate entry for the tray icon. Recording does not depend on it.

    Returns
    -------
    str
        Where the agent's login entry lies.

    Examples
    --------
    >>> wildpoint.set_autostart(on=True)
    """
    files = AgentFiles(db)
    entry, tray_entry = _entry(files), _entry(files, "-tray")
    if on:
        files.create()
        entry.write(children.command("login", files.db))
        if tray:
            arguments = "app", "--tray", "--db", files.db
            tray_entry.write(children.module_command("wildpoint", *arguments))
    else:
        entry.remove()
        tray_entry.remove()
    return str(entry.place)


def starts_at_login(db: "PathLike | None" = None) -> bool:
    """Whether the login entry exists, is switched on and runs this very installation."""
    files = AgentFiles(db)
    return _entry(files).runs(children.command("login", files.db))
