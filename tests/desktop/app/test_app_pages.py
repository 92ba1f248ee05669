"""The window's pages and rules, with no agent behind them."""

import errno
import pickle
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QFont, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

import wildpoint
from tests.desktop.gallery import MEMBER, NOW_MS, PAGES, TERMS, WELL
from tests.x11 import wait_for
from wildpoint.agent import control, health, membership, xserver
from wildpoint.agent.files import AgentFiles, Report
from wildpoint.agent.gnome.shell import Shell
from wildpoint.desktop.app import background, first_run, home
from wildpoint.desktop.app.controls import Button, contrast, fill_behind
from wildpoint.desktop.app.flow import Flow
from wildpoint.desktop.app.glance import Observer
from wildpoint.desktop.app.guard import SlipGuard
from wildpoint.desktop.app.page import ButtonRow, Text
from wildpoint.desktop.app.symbols import sign_image
from wildpoint.desktop.app.window import Window
from wildpoint.desktop.wording import _WORDS, UNKNOWN, in_plain_words
from wildpoint.errors import WildpointError, as_problem
from wildpoint.recordings.times import DAY_MS
from wildpoint.study.invitation import Invitation, encode


@pytest.fixture
def window(qt):
    qt.setFont(QFont("DejaVu Sans", 9))
    window = Window()
    window.show()
    yield window
    window.hide()


def lay_out(window, page):
    window.present(page)
    for _ in range(3):
        QApplication.processEvents()
    return window.sheet.widget()


def choices(page):
    return [choice for part in page.parts if isinstance(part, ButtonRow) for choice in part.choices]


@pytest.mark.parametrize(("points", "size"), [(9, (1350, 720)), (18, (1350, 720)), (9, (667, 336))])
def test_every_control_is_large_named_and_whole(qt, window, points, size):
    qt.setFont(QFont("DejaVu Sans", points))
    qt.processEvents()
    window.resize(*size)
    endless = first_run.consent(replace(TERMS, study="W" * 300), has_past=True)
    for name, page in {**PAGES, "endless": endless}.items():
        content = lay_out(window, page)
        assert content.width() <= window.sheet.viewport().width(), name
        for widget in *content.findChildren(Button), *content.findChildren(QLineEdit):
            assert min(widget.width(), widget.height()) >= 44, name
            assert widget.accessibleName() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            assert widget.font().pointSizeF() > points
        for widget in *content.findChildren(Button), *content.findChildren(QLabel):
            assert widget.height() >= widget.heightForWidth(widget.width()), (name, widget.text())


def test_a_long_page_can_be_read_without_dragging(window):
    window.resize(667, 336)
    lay_out(window, PAGES["consent"])
    [more] = [button for button in window.findChildren(Button) if "more" in button.text()]
    bar = window.sheet.verticalScrollBar()
    assert more.isVisible() and bar.parentWidget().width() >= 44
    for _ in range(20):
        more.click()
    assert bar.value() == bar.maximum() > 0 and not more.isEnabled()
    lay_out(window, PAGES["deleted"])
    assert not more.isVisible()


def test_enter_in_the_field_goes_on_and_escape_goes_back(window):
    chosen = []
    window.chosen.connect(chosen.append)
    field = lay_out(window, PAGES["invitation"]).findChild(QLineEdit)
    QTest.keyClicks(field, "wp1abc")
    QTest.keyClick(field, Qt.Key.Key_Return)
    assert window.typed() == "wp1abc"
    QTest.keyClick(lay_out(window, PAGES["delete"]).findChild(Button), Qt.Key.Key_Escape)
    assert [choice.label for choice in chosen] == ["Next", "No, keep it"]


def test_every_button_has_an_action_and_no_page_speaks_of_commands():
    for name, page in PAGES.items():
        assert all(callable(getattr(Flow, choice.action)) for choice in choices(page))
        words = " ".join(part.text for part in page.parts if isinstance(part, Text))
        assert not re.search(r"`|--|agent|database|\.db", words), name
        grave = [c for c in choices(page) if c.action in ("forget", "leave", "join", "agree_alone")]
        assert all(choice.needs_tick for choice in grave), name


def test_a_press_survives_new_words_and_a_sliding_hand(window):
    chosen = []
    window.chosen.connect(chosen.append)
    button = lay_out(window, home.home(WELL)).findChildren(Button)[0]
    left = Qt.MouseButton.LeftButton
    QTest.mouseClick(button, left)
    assert not chosen  # it has only just appeared
    QTest.qWait(1100)
    QTest.mousePress(button, left)
    lay_out(window, home.home(WELL._replace(clicks_today=215)))
    QTest.mouseRelease(button, left, pos=QPoint(-15, -15))
    assert [choice.label for choice in chosen] == ["Pause for one hour"]


@pytest.mark.parametrize(
    ("presses", "allowed"),
    [
        ([(1, 0j), (1.2, 3j)], [True, False]),
        ([(1 + 0.8 * n, n * 9j) for n in range(9)], [True] + [False] * 8),  # a long tremor
        ([(1, 0j), (1.2, 200j)], [True, False]),  # a jerk
        ([(1, 0j), (1.6, 200j), (2.7, 200j)], [True] * 3),
        ([(1, None), (1.6, None), (2.7, None)], [True, False, True]),
        ([(0.2, 0j)], [False]),
    ],
)
def test_slips_are_told_from_meant_presses(presses, allowed):
    guard = SlipGuard()
    guard.page_changed(0)
    assert [guard.allows(*press) for press in presses] == allowed


def test_only_a_recording_agent_is_called_recording():
    states = "recording", "starting", "paused", "broken", "stopped", "killed", "unknown"
    said = [home.headline_for(WELL._replace(state=state)) for state in states]
    assert [one.sign == "recording" for one in said] == [True] + [False] * 6
    assert [one.title == "Recording" for one in said] == [True] + [False] * 6
    assert all(one.choices for one in said)


def test_a_look_that_hangs_is_not_believed(qt, monkeypatch):
    looks, hang = iter([WELL]), threading.Event()

    class Hanging:
        def look(self):
            return next(looks, None) or hang.wait()

    watcher = background.Background(Hanging())
    watcher.begin()
    wait_for(lambda: watcher.glance().state == "recording")
    monkeypatch.setattr(background, "_TRUSTED_MS", 50)
    wait_for(lambda: watcher.glance().state == "unknown")
    hang.set()
    watcher.end()


def test_signs_differ_in_outline_alone(qt):
    signs = "recording", "paused", "broken", "off", "waiting"
    shapes = [sign_image(sign, 16).convertToFormat(QImage.Format.Format_Alpha8) for sign in signs]
    inks = [{at for at, alpha in enumerate(bytes(s.constBits())) if alpha > 127} for s in shapes]
    assert all(len(a ^ b) >= 20 for n, a in enumerate(inks) for b in inks[:n])


@pytest.mark.parametrize(("ink", "fill"), [("white", "#308cc6"), ("black", "#1a5fb4")])
def test_the_main_button_is_easy_to_read(ink, fill):
    assert contrast(QColor("black"), QColor("white")) == pytest.approx(21)
    assert contrast(QColor(ink), fill_behind(QColor(ink), QColor(fill))) >= 7


def test_when_a_task_is_due():
    def due(days_ago, **terms):
        member = replace(MEMBER, terms=replace(TERMS, **terms))
        return WELL._replace(member=member, last_task_ms=NOW_MS - days_ago * DAY_MS).task_due

    assert [due(6.9), due(7), due(31, task_every_days=60)] == [False, True, True]
    assert not (due(9, task_every_days=None) or due(9, ends_ms=NOW_MS - 1))


def test_the_librarys_real_messages_have_plain_words(tmp_path, monkeypatch):
    def message(call, *arguments):
        with pytest.raises(WildpointError) as raised:
            call(*arguments)
        return str(raised.value)

    files = AgentFiles(tmp_path / "a.db")
    files.create()
    files.publish(Report(state="recording"))
    (damaged := tmp_path / "b.db").write_text("not a database at all" * 20)
    invitation = encode(Invitation("https://127.0.0.1", "", True, "00" * 16))
    said = [
        health.status(files.db).problem,
        message(control.start, damaged),
        Observer(AgentFiles(damaged)).look().problem,
        message(membership.study_terms, "hello"),
        message(membership.study_terms, invitation[:-9]),
        message(xserver.connect),
    ]
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    said.append(message(Shell))
    assert [text for text in said if in_plain_words(text) == UNKNOWN] == []
    assert in_plain_words("Run `wildpoint frobnicate`.") == UNKNOWN


def test_every_wording_is_for_an_error_code_that_is_raised():
    sources = [p for p in Path(wildpoint.__file__).parent.rglob("*.py") if p.name != "wording.py"]
    text = "".join(path.read_text("utf-8") for path in sources)
    assert [error_code for error_code in _WORDS if f'"{error_code}"' not in text] == []


def test_the_wording_follows_the_error_code_through_files_and_pipes_and_not_the_english(tmp_path):
    files, full = AgentFiles(tmp_path / "a.db"), OSError(errno.ENOSPC, "Kein Platz")
    files.create()
    files.publish(Report(problem=pickle.loads(pickle.dumps(as_problem(full)))))
    assert "running out of space" in in_plain_words(health.status(files.db).problem)
    assert in_plain_words(str(WildpointError("/home/Wayland/damaged.db"))) == UNKNOWN


def test_with_no_display_the_command_says_so(cli):
    refused = cli("app")
    assert refused.code == 1 and "DISPLAY is not set" in refused.err
