"""Which page follows which. Each public method is the action of some button."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from wildpoint.agent import control, handtest, membership
from wildpoint.agent.autostart import set_autostart
from wildpoint.agent.checks import Check
from wildpoint.agent.files import AgentFiles
from wildpoint.desktop.app import first_run, home, jobs, questions, trying
from wildpoint.desktop.app.background import Background
from wildpoint.desktop.app.glance import Glance, set_stage
from wildpoint.desktop.app.page import BACK, Choice, Page, row
from wildpoint.desktop.app.window import Window
from wildpoint.desktop.wording import in_plain_words
from wildpoint.study.invitation import MAX_PASTED
from wildpoint.study.terms import Terms


class Flow:
    """Carries out the person's choices, and tells the window which page to show."""

    def __init__(self, files: AgentFiles, window: Window, background: Background) -> None:
        self._files, self._window, self._background = files, window, background
        self._view: Callable[[Glance], Page] = lambda now: questions.please_wait("Opening")
        self._before_copy: Callable[[Glance], Page] = self._view
        self._again: Callable[[], None] = self.home
        self._invitation = ""
        self._terms: Terms | None = None

    def choose(self, choice: Choice) -> None:
        getattr(self, choice.action)(*choice.arguments)

    def refresh(self) -> None:
        self._window.present(self._view(self._now))

    @property
    def _now(self) -> Glance:
        return self._background.glance()

    def _follow(self, view: Callable[[Glance], Page]) -> None:
        """Show a page that is made anew whenever the agent's state changes."""
        self._view = view
        self.refresh()

    def show(self, page: Page) -> None:
        self._follow(lambda now: page)

    def _work(
        self,
        waiting: Page | str,
        failure: str | Callable[[str], None],
        job: Callable[[], Any],
        then: Callable[[Any], None] | None = None,
    ) -> None:
        """Show `waiting` while a job runs, then pass its result to `then`, or go to the main page.

        `waiting` is a page or only its title. `failure` is the title of the page for an error, or a
        function that shows such a page.
        """
        page = questions.please_wait(waiting) if isinstance(waiting, str) else waiting
        self.show(page)
        view, then = self._view, then or (lambda _: self.home())

        def done(result: Any) -> None:
            if self._view is view:  # or else the person has gone on to something else
                then(result)

        def failed(problem: str) -> None:
            if self._view is not view and row(BACK) in page.parts:
                return  # they chose not to wait for it, and may be in the middle of something
            if isinstance(failure, str):
                self._again = partial(self._work, waiting, failure, job, then)
                self.show(questions.trouble(failure, problem))
                self._be_seen()  # such as a pause from the tray that did not work
            else:
                failure(problem)

        self._background.run(job, done, failed)

    def _be_seen(self) -> None:
        if not self._window.isVisible():
            self.come_forward()

    def _report(self, view: Callable[[Glance], Page]) -> None:
        """Show an outcome. If the study has yet to be told, reopen a closed window to say so."""
        self._follow(view)
        if self._now.owed:
            self._be_seen()

    # Anywhere

    def home(self) -> None:
        now = self._now
        if now.has_agreed or now.has_events or now.owed or now.state == "unknown":
            self._follow(home.home)
        else:
            self.welcome()

    def back(self, to: str = "home") -> None:
        getattr(self, to)()

    def retry(self) -> None:
        self._again()

    def come_forward(self) -> None:
        self._window.come_forward()

    def quit(self) -> None:
        self._window.close()

    def copy(self, text: str) -> None:
        QApplication.clipboard().setText(text)
        self._before_copy = self._view
        self.show(questions.copied())

    def copied(self) -> None:
        self._follow(self._before_copy)

    def open_url(self, url: str) -> None:
        QDesktopServices.openUrl(QUrl(url))

    # The first run, and joining later

    def welcome(self) -> None:
        self.show(first_run.welcome())

    def invitation(self, problem: str = "") -> None:
        self.show(first_run.invitation(not self._now.has_agreed, self._invitation, problem))

    def paste(self) -> None:
        self._invitation = QApplication.clipboard().text().strip()[:MAX_PASTED]
        self._read_invitation()

    def read_invitation(self) -> None:
        self._invitation = self._window.typed().strip()
        self._read_invitation()

    def _read_invitation(self) -> None:
        def ask(terms: Terms) -> None:
            self._terms = terms
            self.show(first_run.consent(terms, self._now.has_events))

        if not self._invitation:
            self.invitation("There is no invitation here yet. Copy it from the message first.")
            return
        job = partial(membership.study_terms, self._invitation)
        waiting = questions.please_wait("Looking up your study", leavable=True)
        self._work(waiting, self._refused, job, ask)

    def _refused(self, problem: str) -> None:
        self.invitation(in_plain_words(problem))

    def join(self) -> None:
        assert self._terms
        include_past = any(self._window.ticked()[1:])
        onward = self.check if self._now.state in ("stopped", "unknown") else self.home

        def joined(_: None) -> None:
            self._invitation = ""
            onward()

        job = partial(jobs.agree_and_join, self._files, self._invitation, self._terms, include_past)
        self._work("Joining the study", self._refused, job, joined)

    def agree_alone(self) -> None:
        job = partial(set_stage, self._files, "agreed")
        self._work("Getting ready", "That did not work", job, lambda _: self.check())

    def check(self) -> None:
        def checked(found: list[Check]) -> None:
            self.show(first_run.needs(found) if found else first_run.login())

        job = partial(jobs.missing, self._files)
        self._work("Checking this computer", "The check did not work", job, checked)

    def finish(self, at_login: bool) -> None:
        self._start(partial(jobs.finish, self._files, at_login))

    # The main page

    def start(self) -> None:
        now = self._now
        if not now.has_agreed:
            self.welcome()
        elif now.stage != "ready":
            self.check()
        else:
            self._start(partial(jobs.start_recording, self._files))

    def repair(self) -> None:
        """Restart the agent, keeping any pause."""
        self._start(partial(control.start, self._files.db))

    def _start(self, job: Callable[[], object]) -> None:
        self._work("Starting", "Recording could not begin", job)

    def pause(self, hours: int | None, someone_else: bool = False) -> None:
        duration = timedelta(hours=hours) if hours else None
        job = partial(control.pause, self._files.db, duration, someone_else=someone_else)
        self._work("Pausing", "The pause was not confirmed", job)

    def resume(self) -> None:
        job = partial(control.resume, self._files.db)
        self._work("Starting", "Resuming was not confirmed", job)

    def name_device(self, name: str) -> None:
        self._save(partial(control.name_device, self._files.db, name), self.home)

    def _save(self, job: Callable[[], object], then: Callable[[], None]) -> None:
        self._work("Saving", "That could not be saved", job, lambda _: then())

    def do_task(self, task: str, short: bool) -> None:
        waiting = questions.please_wait(
            "The task is open", "It may take a moment to fill the screen."
        )
        job = partial(jobs.do_task, self._files, task, short)
        failure = "The task could not go on"
        self._work(waiting, failure, job, lambda done: self.show(questions.after_task(done)))

    def upload(self) -> None:
        self._send(partial(membership.upload, self._files.db))

    def send_again(self) -> None:
        self._send(partial(membership.upload, self._files.db, again=1))

    def choose_folder(self) -> None:
        if folder := self._window.ask_for_folder("Where is the study's shared folder?"):
            self._send(partial(membership.upload, self._files.db, folder=folder))

    def _send(self, job: Callable[[], object]) -> None:
        waiting = questions.please_wait("Sending to your study", leavable=True)
        self._work(waiting, "It could not be sent", job)

    def save_file(self) -> None:
        if folder := self._window.ask_for_folder("Where shall the file be saved?"):
            job = partial(jobs.save_parcels, self._files, Path(folder))
            failure = "The file could not be saved"
            self._work("Saving", failure, job, lambda path: self.show(questions.file_saved(path)))

    def ask_forget(self, hours: int | None) -> None:
        self.show(questions.confirm_delete(hours, self._now, datetime.now()))

    def forget(self, since: datetime | None) -> None:
        self._work(
            "Deleting",
            "Deleting did not finish",
            partial(jobs.delete_recordings, self._files, since),
            lambda erased: self._report(partial(questions.deleted, erased)),
        )

    def ask_leave(self) -> None:
        self.show(questions.confirm_leave(self._now.member is not None))

    def leave(self, delete: bool) -> None:
        view = partial(questions.left, self._now.member is not None, delete)
        job = partial(jobs.stop_for_good, self._files, delete)
        self._work("Stopping", "That did not finish", job, lambda _: self._report(view))

    # Settings

    def settings(self) -> None:
        self._follow(home.settings_page)

    def set_login(self, on: bool) -> None:
        self._save(partial(set_autostart, self._files.db, on, tray=True), self.settings)

    def set_browsers(self, on: bool) -> None:
        self._save(partial(control.wake_browsers, self._files.db, on), self.settings)

    def hand_test(self) -> None:
        self._work(
            trying.listening(),
            "The test did not work",
            partial(handtest.hand_test, self._files.db, handtest.DURATION_S),
            lambda findings: self.show(trying.result(findings)),
        )

    def do_nothing(self) -> None:
        """For buttons that are only there to be clicked."""
