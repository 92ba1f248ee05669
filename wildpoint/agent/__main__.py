"""Entry point of the agent's processes. Each imports only what its role needs."""

import sys


def _run_role(role: str, *arguments: str) -> None:
    """Run one role: "capture", "lookup", "upload", "courier", "task", "daemon" or "login"."""
    if role == "capture":
        from wildpoint.agent.capture.worker import capture

        capture()
    elif role == "lookup":
        from wildpoint.agent.lookup.worker import answer

        answer(wake_browsers="wake-browsers" in arguments, may_prompt="prompt" in arguments)
    elif role == "upload":
        from wildpoint.agent.uploads import upload_once

        upload_once(arguments[0])
    elif role == "courier":
        from wildpoint.agent import courier

        courier.run(arguments[0], wait_s=float(arguments[1]))
    elif role == "task":
        from wildpoint.agent.running import record_for_task

        record_for_task(*arguments)
    else:
        from wildpoint.agent.running import run_daemon

        run_daemon(arguments[0], at_login=role == "login")


if __name__ == "__main__":
    _run_role(*sys.argv[1:])
