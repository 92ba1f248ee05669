import pytest

from tests.desktop.desk import Desk
from tests.x11 import Xvfb, isolate


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "home")
    for name in ("QT_QPA_PLATFORM", "QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS", "QT_FONT_DPI"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def desk(home, monkeypatch, tmp_path):
    with Xvfb(1366, 768, ["-dpi", "96"]) as server:
        monkeypatch.setenv("DISPLAY", server.name)
        desk = Desk(server.name, tmp_path / "study.db")
        desk.files.create()
        yield desk
        desk.close()


@pytest.fixture(scope="session")
def qt():
    from PySide6.QtWidgets import QApplication

    return QApplication.instance() or QApplication(["wildpoint", "-platform", "offscreen"])
