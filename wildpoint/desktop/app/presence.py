"""Keeping the window and the tray icon alive, current and unique."""

import math
import sys
import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, QFileSystemWatcher, Qt, QTimer
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from wildpoint.agent.files import AgentFiles
from wildpoint.agent.membership import deliver_erasures
from wildpoint.desktop.app import home
from wildpoint.desktop.app.background import Background
from wildpoint.desktop.app.flow import Flow
from wildpoint.desktop.app.glance import Glance, Observer
from wildpoint.desktop.app.tray import Tray
from wildpoint.desktop.app.window import Window
from wildpoint.recordings.times import DAY_MS

_TICK_MS = 1000
_RETRY_S = 600.0
_TRAY_WAIT_S = 15.0  # at login the desktop's panel may start after us
_ALARM_S = 20.0  # the agent mends most faults itself, and at login is only just starting


class Presence:
    """Owns the window and tray icon. A second launch writes to `knock` to bring them up."""

    def __init__(self, files: AgentFiles, knock: Path, in_tray: bool) -> None:
        self._window, self._background = Window(), Background(Observer(files))
        self._flow = Flow(files, self._window, self._background)
        self._tray: Tray | None = None
        self._loop, self._timer = QEventLoop(), QTimer()
        self._knocks = QFileSystemWatcher([str(knock)])
        self._opened = self._closed = self._dismissed = self._alarmed = False
        self._well_s = time.monotonic()
        self._wait_until_s = self._well_s + _TRAY_WAIT_S
        self._reminded_ms = self._retry_s = -math.inf
        self._deliver = partial(deliver_erasures, files)
        self._knocks.fileChanged.connect(self._come_forward)
        self._window.chosen.connect(self._flow.choose)
        self._window.closed.connect(self._close)
        self._background.looked.connect(self._looked)
        self._timer.timeout.connect(self._tick)
        if sys.platform == "darwin":  # where a second launch only activates the first
            application = QApplication.instance()
            assert isinstance(application, QApplication)
            application.applicationStateChanged.connect(self._activated)
        self._flow.refresh()
        if knock.stat().st_size or not in_tray:
            self._come_forward()

    def run(self) -> None:
        self._background.begin()
        self._timer.start(_TICK_MS)
        try:
            self._loop.exec()
        finally:
            self._timer.stop()
            self._background.end()
            self._window.hide()
            if self._tray:
                self._tray.hide()

    def stop(self) -> None:
        self._loop.quit()

    def _come_forward(self) -> None:
        self._background.look_soon()
        self._window.come_forward()

    def _activated(self, state: Qt.ApplicationState) -> None:
        if state == Qt.ApplicationState.ApplicationActive and self._closed:
            self._come_forward()

    def _close(self) -> None:
        self._closed = True
        self._dismissed = self._background.glance().state == "stopped"  # no use for an icon
        if self._window.page.sign != "waiting":  # or a half-answered question would wait there
            self._flow.home()
        QTimer.singleShot(0, self._tick)

    def _looked(self) -> None:
        if not self._opened:
            self._opened = True
            self._flow.home()
        self._tick()

    def _tick(self) -> None:
        """Refresh the window and tray, give reminders, and quit when nothing is left to show."""
        now, window = self._background.glance(), self._window
        self._closed = self._closed and not window.isVisible()
        self._background.shown = window.isVisible() and not window.isMinimized()
        self._flow.refresh()
        if not self._opened:
            return
        sign, title, *_ = home.headline_for(now)
        window.setWindowTitle(f"wildpoint: {title}" if now.has_agreed else "wildpoint")
        if now.has_agreed and not self._tray and QSystemTrayIcon.isSystemTrayAvailable():
            self._tray = Tray()
            self._tray.chosen.connect(self._flow.choose)
        if self._tray:
            self._tray.present(sign, title, home.tray_choices(now))
        if now.owed and not now.will_retry and time.monotonic() > self._retry_s:
            self._retry_s = time.monotonic() + _RETRY_S
            self._background.run(self._deliver, lambda _: None, lambda problem: None)
        self._notify(now, sign == "broken", title)
        if window.isVisible() or self._background.n_jobs:
            return
        in_tray = self._tray and QSystemTrayIcon.isSystemTrayAvailable()
        if self._closed and (not in_tray or (self._dismissed and now.state == "stopped")):
            self.stop()
        elif not in_tray and time.monotonic() > self._wait_until_s:
            window.showMinimized()  # the task bar must serve

    def _notify(self, now: Glance, broken: bool, title: str) -> None:
        if not broken:
            self._well_s, self._alarmed = time.monotonic(), False
        elif not self._alarmed and time.monotonic() - self._well_s > _ALARM_S:
            self._alarmed = self._tell(f"{title}. Open wildpoint to put it right.")
        due = now.task_due and now.state == "recording" and not self._background.n_jobs
        if due and now.now_ms - self._reminded_ms > DAY_MS and self._tell(home.REMINDER):
            self._reminded_ms = now.now_ms

    def _tell(self, text: str) -> bool:
        """Notify the person without taking the focus. Returns whether there was a way to."""
        if self._window.isActiveWindow():
            return True  # the main page says it
        if self._tray:
            self._tray.tell(text)
        elif self._window.isVisible():
            QApplication.alert(self._window)
        return bool(self._tray or self._window.isVisible())
