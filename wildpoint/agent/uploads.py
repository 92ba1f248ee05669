"""The resident agent's part in a study: it heeds the end date, and starts an upload now and then.

The upload is a process of its own, so recording never waits for it or carries its memory.
"""

import math
import os
import random
import subprocess
import sys
from contextlib import suppress

from wildpoint.agent import membership
from wildpoint.agent.clock import steady_ms
from wildpoint.agent.files import AgentFiles
from wildpoint.errors import WildpointError
from wildpoint.recordings.times import HOUR_MS
from wildpoint.study.client.ledger import MEMBER, Ledger

FIRST_MS = 20_000.0
_EVERY_MS = 30 * 60_000.0
_RETRY_MS = 60_000.0
_LONGEST_RETRY_MS = _LONGEST_RUN_MS = 2 * HOUR_MS


def wait_ms(n_failures: int) -> float:
    """Return the wait until the next upload. It varies, to spread the load on the server."""
    retry_ms = min(_RETRY_MS * 2.0 ** min(n_failures - 1, 20), _LONGEST_RETRY_MS)
    return (retry_ms if n_failures else _EVERY_MS) * random.uniform(0.75, 1.0)


class Uploads:
    """Starts an upload process whenever one is due.

    `joined_ms` and `ends_ms` are those of the participant's study at the last `look`.
    """

    def __init__(self, files: AgentFiles, participant: str) -> None:
        self.joined_ms, self.ends_ms = 0.0, math.inf
        self._files, self._participant = files, participant
        self._ledger = Ledger(files.folder)
        self._seen: object = None
        self._has_work = False
        self._child: subprocess.Popen[bytes] | None = None
        self._due_ms, self._n_failures = steady_ms() + FIRST_MS, 0

    def look(self) -> None:
        """Read the ledger if it has changed. A damaged one is left for `status` to report."""
        with suppress(OSError, WildpointError):
            stat = self._ledger.path.stat() if self._ledger.path.exists() else None
            seen = stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size)
            if seen == self._seen:
                return
            links = self._ledger.links()
            self._seen, self.ends_ms = seen, math.inf
            self._has_work = any(link.state == MEMBER or link.is_waiting() for link in links)
            for link in links:
                if link.state == MEMBER and link.participant == self._participant:
                    if link.joined_ms != self.joined_ms and not self._child:
                        self._due_ms, self._n_failures = steady_ms() + FIRST_MS, 0
                    self.joined_ms, self.ends_ms = link.joined_ms, link.terms.ends_ms or math.inf

    def keep_going(self) -> None:
        """Collect an upload that has ended or overrun, and start one that is due."""
        now_ms = steady_ms()
        if self._child and (self._child.poll() is not None or now_ms > self._due_ms):
            self._n_failures = 0 if self._child.poll() == 0 else self._n_failures + 1
            self.stop()
            self._due_ms = now_ms + wait_ms(self._n_failures)
        if self._has_work and not self._child and now_ms >= self._due_ms:
            self._due_ms = now_ms + _RETRY_MS
            with suppress(OSError):
                self._child = self._files.spawn("upload")
                self._due_ms = now_ms + _LONGEST_RUN_MS

    def stop(self) -> None:
        """Kill any upload under way. The next one goes on where it ended."""
        if self._child:
            self._child.kill()
            self._child.wait()
        self._child = None


def upload_once(db: str) -> None:
    """Upload at low priority, so that the pointer never lags. This is the child process."""
    if sys.platform == "win32":
        import ctypes

        below_normal = 0x4000
        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), below_normal)
    else:
        os.nice(10)
    try:
        membership.upload(db)
    except WildpointError as error:
        AgentFiles(db).write_log(f"Upload: {error}")
        sys.exit(1)
