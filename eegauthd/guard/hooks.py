"""Runs commands when the state changes. No command can delay another, or the guard."""

import asyncio
import logging
import os
import signal
import subprocess
from contextlib import suppress

import msgspec

from eegauthd.config import Hook
from eegauthd.events import Event
from eegauthd.text import printable

MAX_RUNNING = 8  # of one hook

log = logging.getLogger(__name__)


class HookRunner:
    """One hook: its runs, and those still waiting out its grace period."""

    def __init__(self, hook: Hook, tasks: asyncio.TaskGroup) -> None:
        self.hook = hook
        self._tasks = tasks
        self._waiting: dict[str, asyncio.TimerHandle] = {}
        self._running = 0

    def trigger(self, cause: str, event: Event) -> None:
        """Run after the grace period, unless `cause` is withdrawn or triggered anew before then."""
        self.withdraw(cause)
        if self.hook.grace:
            self._waiting[cause] = asyncio.get_running_loop().call_later(self.hook.grace, self._start, event)
        else:
            self._start(event)

    def withdraw(self, cause: str) -> None:
        if timer := self._waiting.pop(cause, None):
            timer.cancel()

    def _start(self, event: Event) -> None:
        self._tasks.create_task(self._run(event))

    async def _run(self, event: Event) -> None:
        self._running += 1
        try:
            busy = self._running > MAX_RUNNING
            problem = f"skipped, as {MAX_RUNNING} are running" if busy else await execute(self.hook, event)
        finally:
            self._running -= 1
        if problem:
            log.error("%s: %s", printable(" ".join(self.hook.command)), problem)


def environment(event: Event) -> dict[str, str]:
    """The guard's environment, without its line to systemd, plus the event."""
    fields = {
        "EVENT": msgspec.json.encode(event).decode(),
        "STATE": event.state,
        "USER": event.user or "",
        "VIA": event.via or "",
        "REASON": event.reason,
        "STREAM": event.stream,
    }
    inherited = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"}
    return inherited | {f"EEGAUTHD_{key}": value for key, value in fields.items()}


async def execute(hook: Hook, event: Event) -> str | None:
    """What went wrong, if anything. At the time limit the command is killed, with its children."""
    try:
        process = await asyncio.create_subprocess_exec(
            *hook.command, env=environment(event), stdin=subprocess.DEVNULL, start_new_session=True
        )
    except (OSError, ValueError) as error:
        return f"not started: {error}"
    try:
        status = await asyncio.wait_for(process.wait(), hook.timeout)
    except TimeoutError:
        return f"killed after {hook.timeout:g} s"
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
    return f"exit status {status}" if status else None
