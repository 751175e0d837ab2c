"""The guard as a process: its tasks, its signals and its signs of life."""

import asyncio
import logging
import shutil
import signal
from collections.abc import Callable
from contextlib import closing

from eegauthd import config
from eegauthd.client import AsyncClient
from eegauthd.client.guards import StatusFile
from eegauthd.errors import UserError
from eegauthd.guard.desk import Desk
from eegauthd.guard.locking import LOCK
from eegauthd.guard.logind import watch_screen
from eegauthd.guard.notifications import Notifier
from eegauthd.paths import Paths
from eegauthd.text import printable

_TICK_S = 0.25

log = logging.getLogger(__name__)


async def guard(paths: Paths, user: str, settings: config.Guard, heartbeat: Callable[[], None]) -> None:
    """Guard the desk until SIGINT or SIGTERM, with a `heartbeat` several times a second."""
    if settings.lock and not shutil.which(LOCK.command[0]):
        raise UserError("there is no loginctl to lock with; in [guard], set `lock = false` and add a hook")
    this = asyncio.current_task()
    assert this is not None
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, this.cancel)
    log.info("this guard is for %s, and arms once the daemon trusts the wearer by that name", printable(user))
    try:
        async with asyncio.TaskGroup() as tasks:
            notifier = Notifier()
            desk = Desk(AsyncClient(paths, stream=settings.stream), user, settings, tasks, notifier)
            for work in (desk.follow(), notifier.deliver(), watch_screen(desk.screen_changed)):
                tasks.create_task(work)
            with closing(StatusFile(paths)) as file:
                await _tick(desk, file, heartbeat)
    except* asyncio.CancelledError:
        log.info("stopped")
    except* UserError as errors:
        raise errors.exceptions[0] from None


async def _tick(desk: Desk, file: StatusFile, heartbeat: Callable[[], None]) -> None:
    complained = False
    while True:
        heartbeat()
        try:
            file.write(desk.tick())
        except OSError as error:  # a full disk must not end the guard
            if not complained:
                log.warning("`status` and the dashboard cannot see this guard: %s", error)
            complained = True
        await asyncio.sleep(_TICK_S)
