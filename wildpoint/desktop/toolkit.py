"""Starting Qt, which is an optional extra and aborts the process if it finds no display."""

import sys
from typing import TYPE_CHECKING

from wildpoint.errors import WildpointError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication


def start_qt(to_record: bool = True) -> "QApplication":
    """A window that records nothing also opens on Wayland, where it can say what to do."""
    try:
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise WildpointError(
            f"This needs Qt ({error}). Install it with: pip install 'wildpoint[desktop]'"
        ) from error
    if sys.platform != "win32" and sys.platform != "darwin":
        from wildpoint.agent import xserver

        try:
            xserver.connect().close()
        except WildpointError as error:
            if to_record or "Wayland" not in str(error):
                raise
    running = QApplication.instance()
    return running if isinstance(running, QApplication) else QApplication(["wildpoint"])
