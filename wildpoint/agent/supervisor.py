"""The agent's main loop: keeps capture alive, obeys the control file and explains every gap."""

import math
import os
import queue
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from wildpoint.agent.children import Child, Message
from wildpoint.agent.clock import Anchor, steady_ms
from wildpoint.agent.files import TASK_IN_FRONT, AgentFiles, Report
from wildpoint.agent.finder import Finder
from wildpoint.agent.guard import Guard
from wildpoint.agent.recorder import Recorder
from wildpoint.agent.source import in_logical_units
from wildpoint.agent.uploads import Uploads
from wildpoint.agent.writer import Writer
from wildpoint.errors import Problem, WildpointError, error_code_of
from wildpoint.recordings.events import Session
from wildpoint.recordings.store.database import Store
from wildpoint.recordings.store.upkeep import gap_note

_REPORT_MS = 4000
_SILENT_MS = 5000
_START_MS = _STANDBY_MS = 30_000
_TICK_S = 1.2  # just longer than capture's heartbeat, which then does the waking
_TICK_MS = 1000 * _TICK_S
_BUSY_TICK_S = 0.8  # just shorter than that heartbeat
_PAUSED_TICK_S = 0.5
_ROUTINE = ("events", "focus", "answer")  # messages that change nothing that a tick acts on
_MAX_RETRY_MS = 30_000
_LAST_WRITE_S = 10.0
_ASKED_FOR = {"pause", "someone else", "erasing", "study ended"}  # gaps that are no failure
_ENDED = Problem(
    "The study has ended. To record for yourself, run `wildpoint leave`, then `resume`.",
    "study_ended",
)


class Supervisor:
    """One run of the agent. The caller holds the database's lock.

    Unless it is `patient`, it gives up if the store or capture fails at the very start.
    A task's own run records `task_participant` instead of the saved participant.
    """

    def __init__(
        self,
        files: AgentFiles,
        announce: Callable[[Report], None] = lambda report: None,
        patient: bool = False,
        task_participant: str = "",
    ) -> None:
        self._files, self._announce = files, announce
        self._control = files.change(run=secrets.token_hex(8), task_participant=task_participant)
        participant = task_participant or self._control.participant
        self._inbox: queue.SimpleQueue[tuple[Child | None, Message]] = queue.SimpleQueue()
        try:
            latest, latest_ms = _latest_session(files, participant)
        except WildpointError:
            if not patient:
                raise
            latest, latest_ms = None, 0.0  # the writer will keep trying, and say why
        self._writer = Writer(files.db)
        self._recorder = Recorder(participant, self._writer, latest)
        self._guard = Guard(self._recorder, lambda: files.is_locked(TASK_IN_FRONT))
        self._finder = Finder(self._guard, self._deliver)
        self._uploads = Uploads(files, participant)
        self._capture: Child | None = None
        self._listening = self._stopping = self._held = self._finished = False
        self._needs_tick = False
        self._keeps_trying = patient
        self._heeded_pause_ms = self._control.pause_steady_ms
        self._problem = ""
        self._failures = self._saved_revision = 0
        self._heard_ms = self._ticked_ms = self._retry_ms = self._started_ms = steady_ms()
        self._reported_ms = -math.inf
        self._report = Report(run=self._control.run, pid=os.getpid(), state="starting")
        before = files.report()
        reason = "not running" if before.state == "stopped" else "agent killed"
        away_ms = max(before.covered_ms, before.lost_to_ms, latest_ms)
        # The gap that is open, as its start and reason. A note is stored when it ends.
        self._gap = (away_ms, reason) if before.covered_ms else None
        self._lost = (before.lost_from_ms, before.lost_to_ms)
        if before.lost_to_ms:
            self._recorder.note(gap_note(*self._lost, "lost events"))

    def stop(self) -> None:
        """Ask `run` to end. This is safe in a signal handler or another thread."""
        self._stopping = True
        self._inbox.put((None, ("stop",)))

    def run(self) -> None:
        """Record until stopped. Raises WildpointError if capture cannot even begin."""
        try:
            while not self._stopping:
                self._tick()
                self._wait()
        except WildpointError as error:
            self._problem = str(error)
            raise
        finally:
            self._finish()
        if self._report.unsaved:
            raise WildpointError(self._report.problem)

    def _wait(self) -> None:
        """Handle messages for about a second, or until something needs a tick."""
        began_s, waited_s = time.monotonic(), 0.0
        idle_s = _TICK_S if self._capture else _PAUSED_TICK_S
        self._needs_tick = False
        while waited_s < _BUSY_TICK_S and not self._needs_tick:
            self._receive(min(idle_s - waited_s, self._recorder.due_in_s()))
            waited_s = time.monotonic() - began_s

    def _deliver(self, child: Child, message: Message) -> None:
        self._inbox.put((child, message))

    def _receive(self, wait_s: float) -> None:
        """Handle all of the children's messages, waiting up to `wait_s` for the first."""
        try:
            letters = [self._inbox.get(timeout=max(wait_s, 0))]
        except queue.Empty:
            self._needs_tick = True
            return
        letters += (self._inbox.get() for _ in range(self._inbox.qsize()))
        for child, message in letters:
            self._needs_tick |= message[0] not in _ROUTINE
            self._check_clock()
            if child and child is self._capture:
                self._handle(message)
            elif child and child is self._finder.child:
                self._finder.handle(message)

    def _handle(self, message: Message) -> None:
        """Handle one message of the capture process. `capture.worker` lists them."""
        self._heard_ms = steady_ms()
        match message:
            case ("events", rows, typing):
                pause_ms = self._new_pause_ms() if rows else math.inf
                until_ms = min(pause_ms, self._uploads.ends_ms - self._recorder.anchor.offset_ms)
                if until_ms < math.inf:
                    rows = [row for row in rows if row[0] < until_ms]
                presses = self._guard.add(rows, typing)
                for press in presses:
                    self._finder.ask(press)
                if rows:
                    self._finder.check_focus(rows[0][0], at_once=bool(presses))
                if self._recorder.due_in_s() <= 0:
                    self._recorder.flush()
            case ("setup", body, since_ms):
                self._recorder.set_setup(body, since_ms)
                self._guard.monitors = in_logical_units(body["monitors"])
                if not self._listening:
                    if self._keeps_trying:
                        self._recorder.resumed()
                    self._listening = self._keeps_trying = True
                    self._problem = ""
                    self._end_gap()
            case ("gap", from_ms, to_ms, reason) if from_ms < self._new_pause_ms():
                self._recorder.note_gap(from_ms, to_ms, reason)
            case ("finished",):
                self._finished = True
            case ("refused", why):
                self._fail("no capture", self._heard_ms, why)
            case ("failed", reason, since_ms):
                self._fail(reason, since_ms)
            case ("ended",) if self._retry_ms < math.inf:
                self._fail("listener died", self._heard_ms - _TICK_MS)

    def _new_pause_ms(self) -> float:
        """Return the steady time of a pause that is not yet acted on, or infinity.

        It reads the control file anew, since the agent may have been suspended after its last tick.
        """
        control = self._control
        with suppress(WildpointError, OSError):  # the next tick reports it
            control = self._files.control()
        self._needs_tick |= control != self._control
        heeded = control.pause_steady_ms in (0.0, self._heeded_pause_ms)
        return math.inf if heeded else control.pause_steady_ms

    def _tick(self) -> None:
        """Act on the control file and the study, and publish the report."""
        self._check_clock()
        if not self._writer.is_alive():
            raise RuntimeError("the writer thread has died")
        self._control = control = self._files.control()
        pause = "someone else" if control.someone_else else "pause"
        if control.pause_steady_ms not in (0.0, self._heeded_pause_ms):
            if self._capture:  # even if the pause is over by now
                self._stop_listening()
                self._begin_gap(pause, min(control.pause_steady_ms, steady_ms()))
            self._heeded_pause_ms = control.pause_steady_ms
        if control.run != self._report.run:  # asked to stop, or its folder has been deleted
            self._stopping = True
            return
        self._recorder.name_device(control.device)
        self._guard.tick(steady_ms())
        held = control.held and self._files.is_locked("hold")
        was_held, self._held = self._held, held
        self._writer.may_checkpoint = not held
        ended = self._follow_study()
        is_halted = held or control.is_paused() or ended
        if is_halted:
            self._stop_listening()
            self._problem = _ENDED if ended else ""
            self._keeps_trying = True
            if held:  # the session may be about to go, and nothing must bring it back
                if not was_held:
                    self._end_gap()
                self._recorder.end_session(for_good=True)
            reason = pause if control.is_paused() else "erasing" if held else "study ended"
            self._begin_gap(reason, steady_ms())
        else:
            self._keep_listening()
        if self._recorder.due_in_s() <= 0 or control.revision != self._report.revision:
            self._recorder.flush()
        self._publish("paused" if is_halted else None)

    def _follow_study(self) -> bool:
        """Note a new membership and keep uploads going. Return whether the study has ended."""
        joined_ms = self._uploads.joined_ms
        self._uploads.look()
        if self._uploads.joined_ms != joined_ms:
            self._recorder.end_session()  # the next one's setup lies within the consent
        if not self._control.task_participant:  # which is short, and timed
            self._uploads.keep_going()
        return self._recorder.now_ms() > self._uploads.ends_ms

    def _check_clock(self) -> None:
        """Store a gap and end the session if the computer has slept or its clock was set."""
        before_ms, self._ticked_ms = self._ticked_ms, steady_ms()
        if self._ticked_ms - before_ms > _SILENT_MS:
            self._heard_ms = self._ticked_ms  # we were frozen ourselves: let the child catch up
        anchor = Anchor.now()
        # Modern standby on Windows freezes programs and stops no clock.
        frozen = "sleep" if self._ticked_ms - before_ms > _STANDBY_MS else None
        if reason := self._recorder.anchor.broken_by(anchor) or frozen:
            self._files.write_log(f"Gap: {reason}.")
            start_ms = self._recorder.anchor.stored_ms(before_ms)
            end_ms = anchor.stored_ms(self._ticked_ms)
            if self._gap:
                self._gap = (min(self._gap[0], end_ms), self._gap[1])
            self._guard.interrupt()
            self._recorder.note(gap_note(start_ms, max(start_ms, end_ms), reason))
            self._recorder.end_session()
            self._recorder.anchor = anchor

    def _keep_listening(self) -> None:
        """Start the children when due, and replace a capture process that has gone silent."""
        now_ms = steady_ms()
        if not self._capture and now_ms >= self._retry_ms:
            self._capture = Child(self._deliver, "capture")
            self._heard_ms = self._started_ms = now_ms
        patience_ms = _SILENT_MS if self._listening else _START_MS
        if self._capture and now_ms - self._heard_ms > patience_ms:
            self._fail("listener silent", self._heard_ms - _TICK_MS)
        if self._listening:
            self._finder.keep_running(self._control.wake_browsers)

    def _fail(self, reason: str, since_ms: float, problem: str = "") -> None:
        """Open a gap and plan a restart of capture. Raise instead if this run does not retry."""
        problem = problem or Problem(
            f"Capture stopped ({reason}). See `wildpoint doctor`.", "capture_stopped"
        )
        if not self._keeps_trying:
            raise WildpointError(problem)
        self._problem = problem
        self._begin_gap(reason, since_ms)
        if self._capture:
            self._capture.stop()
        self._capture, self._listening = None, False
        if reason in ("X server lost", "GNOME Shell lost", "no capture"):
            self._finder.stop()  # its connections went with the desktop
        self._guard.interrupt()
        self._recorder.end_session()
        lasted_ms = steady_ms() - self._started_ms
        self._failures = 0 if lasted_ms > 60_000 else self._failures + 1
        self._retry_ms = steady_ms() + min(100 * self._failures**2, _MAX_RETRY_MS)

    def _stop_listening(self) -> None:
        """End both children, keeping what they had already heard."""
        if self._capture:
            self._retry_ms = math.inf  # this end is expected
            self._keeps_trying, self._finished = True, False
            self._capture.stop(patience_s=_SILENT_MS / 1000)
            self._receive(0)
            if self._listening and not self._finished:  # it was killed with what it held
                self._recorder.note_gap(self._heard_ms - _TICK_MS, steady_ms(), "listener silent")
            self._finder.check_focus(at_once=True)
            deadline_s = time.monotonic() + 0.5
            while self._finder.is_waiting() and time.monotonic() < deadline_s:
                self._receive(0.05)
        self._finder.stop()
        self._guard.interrupt()
        self._capture, self._listening, self._retry_ms = None, False, -math.inf
        self._recorder.end_session()

    def _begin_gap(self, reason: str, steady: float) -> None:
        """Open a gap. An open one goes on, unless the reason changes to or from a chosen one."""
        if self._gap and reason != self._gap[1] and {reason, self._gap[1]} & _ASKED_FOR:
            self._end_gap()
        self._gap = self._gap or (self._recorder.anchor.stored_ms(steady), reason)

    def _end_gap(self) -> None:
        if self._gap:
            self._recorder.note(gap_note(self._gap[0], self._recorder.now_ms(), self._gap[1]))
        self._gap = None

    def _publish(self, state: str | None = None) -> None:
        """Write the report for commands to read, if it has changed or is getting old."""
        problem = self._problem or self._writer.problem
        if self._listening or self._problem:
            working = "broken" if problem else "recording"
        else:
            working = "starting"
        unsaved_ms = self._writer.unsaved_since_ms()
        stopped = state == "stopped"
        if unsaved_ms == math.inf and not self._recorder.holds_notes():
            self._lost = (0.0, 0.0)
        elif unsaved_ms < math.inf and stopped:  # the next run stores the gap, as this one cannot
            self._lost = (min(self._lost[0] or math.inf, unsaved_ms), self._recorder.now_ms())
            since = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(unsaved_ms / 1000))
            lost = f"The events since {since} are lost. {self._writer.problem}".strip()
            problem = Problem(lost, error_code_of(self._writer.problem) or "events_lost")
        awaited = stopped or self._control.revision != self._saved_revision
        report = replace(
            self._report,
            state=state or working,
            problem=problem or self._writer.notice(),
            listening=self._listening,
            lookup_problem=self._finder.problem,
            revision=self._control.revision,
            pause_steady_ms=self._heeded_pause_ms,
            unsaved=unsaved_ms < math.inf and awaited,
            lost_from_ms=self._lost[0],
            lost_to_ms=self._lost[1],
            clock_offset_ms=self._recorder.anchor.offset_ms,
        )
        if not report.unsaved:
            self._saved_revision = self._control.revision
        if report == self._report and steady_ms() - self._reported_ms < _REPORT_MS:
            return
        changed = (report.state, report.problem) != (self._report.state, self._report.problem)
        self._reported_ms = steady_ms()
        covered_ms = min(self._recorder.covered_ms(), self._gap[0] if self._gap else math.inf)
        self._report = replace(
            report,
            updated_steady_ms=self._reported_ms,
            covered_ms=min(unsaved_ms, covered_ms),
        )
        with suppress(OSError):  # `status` notices a report that has gone stale
            self._files.publish(self._report)
        if changed:
            self._files.write_log(f"{report.state} {report.problem}".strip())
            self._announce(self._report)

    def _finish(self) -> None:
        self._uploads.stop()
        self._stop_listening()
        self._end_gap()
        self._recorder.flush()
        self._writer.close(_LAST_WRITE_S)
        if self._stopping:
            self._problem = ""
        self._publish("stopped")


def _latest_session(files: AgentFiles, participant: str) -> tuple[Session | None, float]:
    """Return the agent's latest session and its last event's time, for the gap since then."""
    with Store(files.db, create=True, timeout_s=5.0) as store:
        for session_id, session in reversed(store.sessions(participant).items()):
            if store.notes(session_id, "setup"):  # the agent's, not some other logger's
                n, _, end_ms = store.span(session_id)
                return session, end_ms if n else 0.0
    return None, 0.0
