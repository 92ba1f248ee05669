"""Starting Qt, which is an optional extra and aborts the process if it finds no display."""

import sys
from typing import TYPE_CHECKING

from wildpoint.agent.wayland import is_wayland
from wildpoint.errors import WildpointError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication


def start_qt(to_record: bool = True) -> "QApplication":
    """Start Qt, or say why it cannot start. A Wayland that hides the pointer bars `to_record`."""
    try:
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise WildpointError(
            f"This needs Qt ({error}). Install it with: pip install 'wildpoint[desktop]'"
        ) from error
    if sys.platform != "win32" and sys.platform != "darwin":
        from wildpoint.agent import xserver
        from wildpoint.agent.gnome import installing
        from wildpoint.agent.gnome.shell import Shell

        if not is_wayland():
            xserver.connect().close()
        elif to_record:
            with Shell() as shell:
                installing.check_answers(shell)
    running = QApplication.instance()
    return running if isinstance(running, QApplication) else QApplication(["wildpoint"])
