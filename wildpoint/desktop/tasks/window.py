"""The full-screen Qt window. It turns input into a scene's terms, and records nothing itself."""

import math
import sys
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QEventLoop, QPoint, QRectF, Qt, QTimer
from PySide6.QtGui import QCursor, QInputEvent, QKeyEvent, QMouseEvent, QPainter, QScreen
from PySide6.QtWidgets import QApplication, QWidget

from wildpoint.agent.children import on_stop_signal
from wildpoint.agent.clock import steady_ms
from wildpoint.agent.source import box_of, is_inside
from wildpoint.agent.wayland import is_wayland
from wildpoint.desktop.tasks.drawing import TRACE_PX, Artist
from wildpoint.desktop.tasks.journal import Journal
from wildpoint.desktop.tasks.plans import Screen
from wildpoint.desktop.tasks.views import Key, Scene, Track, View

_TICK_MS = 250
_NEW_CLOCK_MS = 5000  # no event waits this long, so its clock has wrapped or stood still
_KEYS: dict[int, Key] = {
    Qt.Key.Key_Space: "go",
    Qt.Key.Key_Escape: "leave",
    Qt.Key.Key_S: "skip",
    Qt.Key.Key_B: "break",
    Qt.Key.Key_Return: "confirm",
    Qt.Key.Key_Enter: "confirm",
    Qt.Key.Key_Right: "wider",
    Qt.Key.Key_Up: "wider",
    Qt.Key.Key_Left: "narrower",
    Qt.Key.Key_Down: "narrower",
}


def _screen_in_use() -> tuple[QScreen, list[int], float]:
    """The pointer's screen, its box in the agent's units, and how many of those Qt counts as 1."""
    if is_wayland():  # where Qt knows neither the pointer's place nor the shell's units
        from wildpoint.agent.gnome.shell import Shell

        with Shell() as shell:
            boxes = sorted([round(px) for px in box_of(m)] for m in shell.monitors())
            x, y = shell.describe()["position"] or (0, 0)
        screens = sorted(QApplication.screens(), key=lambda s: (s.geometry().x(), s.geometry().y()))
        at = next((at for at, box in enumerate(boxes) if is_inside(box, x, y)), 0)
        return screens[at], boxes[at], boxes[at][2] / screens[at].geometry().width()
    screen = QApplication.screenAt(QCursor.pos()) or QApplication.primaryScreen()
    box = screen.geometry()
    # Qt scales sizes but leaves a screen's corner where the system has it. The agent
    # records device pixels, except on macOS, where it has points as Qt does.
    scale = 1.0 if sys.platform == "darwin" else screen.devicePixelRatio()
    width, height = round(box.width() * scale), round(box.height() * scale)
    return screen, [box.x(), box.y(), width, height], scale


class TaskWindow(QWidget):
    """Fills the screen that the pointer is on. Call `start_qt` first."""

    def __init__(self) -> None:
        super().__init__()
        # Merged moves would cut the corners of a stroke.
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_CompressHighFrequencyEvents, False)
        screen, (left, top, width, height), scale = _screen_in_use()
        box, width_mm = screen.geometry(), screen.physicalSize().width()
        px_per_mm = width / width_mm if width_mm > 0 else 0.0
        self.area = Screen(screen.name(), left, top, width, height, scale, px_per_mm)
        self._qt_corner = complex(box.left(), box.top())
        self._scene: Scene | None = None
        self._view: View | None = None
        self._loop = QEventLoop()
        self._error: BaseException | None = None
        self._lag_ms = math.inf
        self._in_front, self._drawn, self._n_traced = True, False, 0
        self.setWindowTitle("wildpoint task")
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setScreen(screen)
        self.setGeometry(box)  # which is all that fills the screen if there is no window manager

    def play(self, scene: Scene, journal: Journal) -> None:
        """Return when the scene is over, the window is closed, or a signal asks to stop."""
        self._scene, self._journal, self._view, self._drawn = scene, journal, scene.view(), False
        timer = QTimer(self)
        timer.timeout.connect(partial(self._do, self._tick))
        timer.start(_TICK_MS)
        with on_stop_signal(self._leave):
            self.showFullScreen()
            self.activateWindow()
            self.update()
            self._loop.exec()
        timer.stop()
        self._scene = None
        if self._error:
            raise self._error

    def _do(self, action: Callable[[Scene], None]) -> None:
        """Act on the scene and redraw. An error ends the scene, as Qt would otherwise hide it."""
        if not (scene := self._scene):
            return
        try:
            action(scene)
            self._refresh(scene.view())
        except Exception as error:
            self._error = error
        if scene.over or self._error:
            self._scene = None
            self._loop.quit()

    def _leave(self) -> None:
        QTimer.singleShot(0, lambda: self._do(lambda scene: scene.key(self._now_ms(), "leave")))

    def _tick(self, scene: Scene) -> None:
        if self._journal.follow_clock():
            scene.interrupt()
        self._journal.keep(self._in_front)
        scene.tick(self._now_ms())

    def _refresh(self, view: View) -> None:
        trace = view.body.trace if isinstance(view.body, Track) else ()
        if view != self._view:
            self.update()
        elif len(trace) > self._n_traced:  # redrawing a 4K screen for each move would lag
            area, reach = self.area, TRACE_PX * self.area.ink
            corner, on_screen = complex(area.left, area.top), self._corner_on_screen()
            a, b = ((point - corner) / area.scale - on_screen for point in trace[-2:])
            box = QRectF(a.real, a.imag, (b - a).real, (b - a).imag).normalized()
            self.update(box.adjusted(-reach, -reach, reach, reach).toAlignedRect())
        self._view, self._n_traced = view, len(trace)

    def _corner_on_screen(self) -> complex:
        corner = self.mapToGlobal(QPoint())
        return complex(corner.x(), corner.y()) - self._qt_corner

    def _now_ms(self) -> float:
        return self._journal.stored_ms(steady_ms())

    def _time_ms(self, event: QInputEvent) -> float:
        """Return when an event happened. The least delayed event so far ties Qt's clock to ours."""
        lag_ms = steady_ms() - event.timestamp()
        if not 0 <= lag_ms - self._lag_ms < _NEW_CLOCK_MS:
            self._lag_ms = lag_ms
        return self._journal.stored_ms(event.timestamp() + self._lag_ms)

    def _point(self, event: QMouseEvent) -> complex:
        at = event.globalPosition()
        on_screen = complex(at.x(), at.y()) - self._qt_corner
        return complex(self.area.left, self.area.top) + on_screen * self.area.scale

    def paintEvent(self, event: QEvent) -> None:
        if self._view is None:
            return
        with QPainter(self) as painter:
            on_screen = self._corner_on_screen()
            painter.translate(-on_screen.real, -on_screen.imag)
            painter.scale(1 / self.area.scale, 1 / self.area.scale)
            painter.translate(-self.area.left, -self.area.top)
            Artist(painter, self.area).draw(self._view)
        if not self._drawn:
            self._drawn = True
            self._do(lambda scene: scene.shown(round(self._now_ms(), 1)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._do(lambda scene: scene.move(self._time_ms(event), self._point(event)))

    def mousePressEvent(self, event: QMouseEvent) -> None:  # also the second of a double click
        if event.button() == Qt.MouseButton.LeftButton:
            self._do(lambda scene: scene.press(self._time_ms(event), self._point(event)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = _KEYS.get(event.key())
        # A key that is held too long must not run through the screens.
        if key and (not event.isAutoRepeat() or key in ("wider", "narrower")):
            self._do(lambda scene: scene.key(self._time_ms(event), key))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:
            self._in_front = self.isActiveWindow()
            self._do(self._tick if self._in_front else lambda scene: scene.interrupt())

    def closeEvent(self, event: QEvent) -> None:
        self._leave()
