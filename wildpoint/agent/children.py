"""The agent's own processes, and the pipes between them.

Messages are pickled tuples on a child's standard streams. A child ends when its input closes, so
it cannot outlive a parent that was killed.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

Message = tuple[Any, ...]

_NO_BUSY_CURSOR = 0x80  # STARTF_FORCEOFFFEEDBACK, which Python names only from 3.13 on


def module_command(module: str, *arguments: object) -> list[str]:
    """Return the command line that runs one of our modules, in Python or in the bundle."""
    python = Path(sys.executable)
    if sys.platform == "win32" and not getattr(sys, "frozen", False):
        python = python.with_name("pythonw.exe")  # which opens no console window
    return [str(python), "-P", "-m", module, *map(str, arguments)]


def command(role: str, *arguments: object) -> list[str]:
    """Return the command line of one of the roles in `wildpoint.agent.__main__`."""
    return module_command("wildpoint.agent", role, *arguments)


def spawn(arguments: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a process that neither Ctrl+C nor a closing terminal reaches."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
        options["startupinfo"] = subprocess.STARTUPINFO(dwFlags=_NO_BUSY_CURSOR)
    else:
        options["start_new_session"] = True
    # With the dummy backend, pynput does not even load its code for the keyboard.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYNPUT_BACKEND_KEYBOARD": "dummy"}
    return subprocess.Popen(arguments, env=environment, **options)


@contextmanager
def on_stop_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C or a request to end, if the block runs on the main thread."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform == "win32":
        numbers.append(signal.SIGBREAK)
    elif signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        yield


def _messages(stream: IO[bytes]) -> Iterator[Message]:
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # a killed writer stops mid-message
        while True:
            yield pickle.load(stream)


def send(stream: IO[bytes], *message: object) -> None:
    with suppress(OSError):  # the other side is gone, which the end of its own pipe tells
        stream.write(pickle.dumps(message))
        stream.flush()


def listen_to_parent(deliver: Callable[[Message], object], ended: Callable[[], object]) -> None:
    """In a child: hand each of the parent's messages to `deliver`, then call `ended`.

    Load libraries first. On Windows, loading one can wait for ever on a read that is under way.
    """

    def listen() -> None:
        # Not sys.stdin itself: Python aborts on exit if a thread is reading that.
        with os.fdopen(sys.stdin.fileno(), "rb", closefd=False) as stream:
            for message in _messages(stream):
                deliver(message)
        ended()

    threading.Thread(target=listen, daemon=True).start()


class Child:
    """A child process. A thread hands its messages to `deliver`, and ("ended",) after the last."""

    def __init__(
        self, deliver: Callable[["Child", Message], None], role: str, *arguments: object
    ) -> None:
        pipe = subprocess.PIPE
        self._process = spawn(command(role, *arguments), stdin=pipe, stdout=pipe)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._reader = threading.Thread(target=self._read, args=(deliver,), daemon=True)
        self._reader.start()

    def _read(self, deliver: Callable[["Child", Message], None]) -> None:
        with self._output:
            for message in _messages(self._output):
                deliver(self, message)
        deliver(self, ("ended",))

    def send(self, *message: object) -> None:
        send(self._input, *message)

    def stop(self, patience_s: float = 0.0) -> None:
        """End the process. Whatever it sent within `patience_s` has been delivered on return."""
        with suppress(OSError):
            self._input.close()
        self._reader.join(patience_s)
        self._process.kill()
        self._process.wait()
        self._reader.join(1.0)
