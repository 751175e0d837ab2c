"""Puts the daemon together, and takes it apart again.

    feed threads (one a headset) -> worker (embed, decide, publish) <- control thread

A gallery thread follows the template store, and a disk thread does all writing.
"""

import fcntl
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Self

import zmq
from msgspec.structs import replace

from eegauthd.config import Config, Stream
from eegauthd.errors import UserError
from eegauthd.identity.announcer import Run
from eegauthd.paths import Paths
from eegauthd.service import access
from eegauthd.service.control_server import ControlServer
from eegauthd.service.feed import Connected, Delivery, Lost, Message
from eegauthd.service.headset import Headset, Services
from eegauthd.service.memory import StreamMemory, memory_name
from eegauthd.service.publisher import Publisher
from eegauthd.service.recognisers import Recognisers
from eegauthd.service.worker import Worker
from eegauthd.sources.base import Source
from eegauthd.sources.factory import make_source
from eegauthd.store.audit import AuditLog

_FIRST_ATTEMPT_S = 10.0  # the longest that start-up waits to hear from the sources
_RELEASE_S = 5.0  # the longest that it waits for them to close

log = logging.getLogger(__name__)


class Daemon:
    """A context manager: entering it returns once the models are warm and each source has been tried.

    `sources` stands in for the sources of the streams that it names. `on_failure` hears, on any thread,
    of an error that should end the daemon. With `remember=False`, no back-off or replay memory is kept.
    """

    def __init__(
        self,
        config: Config,
        paths: Paths,
        *,
        sources: Mapping[str, Source] | None = None,
        on_failure: Callable[[Exception], None] = log.error,
        remember: bool = True,
    ) -> None:
        self._sources = sources or {}
        self._config = replace(config, streams=config.streams or tuple(Stream(name=n) for n in self._sources))
        self._paths, self._on_failure = paths, on_failure
        self._memory_folder = paths.state / "streams" if remember else None
        self._memories: dict[str, StreamMemory] = {}
        self._worker = Worker()
        self._stopping = threading.Event()
        self._attempts: queue.SimpleQueue[tuple[str, Connected | Lost]] | None = queue.SimpleQueue()
        self._only_headset: Headset | None = None  # until it first connects

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def responds(self, timeout: float) -> bool:
        """Whether the worker gets through its queue in time."""
        with suppress(UserError):
            return self._worker.call(lambda: True, timeout)
        return False

    def reload(self, config: Config) -> None:
        """Serve `config`. Unchanged streams keep their wearings. After a UserError, nothing has changed."""
        for setting in ("compute", "lsl_scope", "events"):
            if getattr(config, setting) != getattr(self._config, setting):
                raise UserError(f"a change to `{setting}` needs a restart")
        running = self._worker.headsets
        kept = {
            stream.name: headset
            for stream in config.streams
            if (headset := running.get(stream.name))
            and (headset.settings, headset.decision) == (stream, config.decision)
        }
        changed = [stream for stream in config.streams if stream.name not in kept]
        self._services.recognisers.preload(stream.model for stream in changed)
        for stream in changed:
            old = running.get(stream.name)
            if old and old.connection and replace(old.settings, model=stream.model) == stream:
                self._services.recognisers.prepare(
                    old.connection.key._replace(model_name=stream.model)
                )  # does the new model fit?
        new = {stream.name: self._headset(stream, config) for stream in changed}
        headsets, self._only_headset = kept | new, None
        self._serve({stream.name: headsets[stream.name] for stream in config.streams})
        self._config = config

    def _start(self, stack: ExitStack) -> None:
        config, paths, audit = self._config, self._paths, AuditLog(self._paths)
        access.prepare_runtime(paths, config.events)
        stack.enter_context(_sole_daemon(paths))
        run = Run(config.events.labels)
        audit.record("start", time.time(), run=run.id)
        stack.callback(lambda: audit.record("stop", time.time(), run=run.id))
        context = zmq.Context()
        stack.callback(context.term)
        socket = stack.enter_context(access.bind_events(context, paths, config.events))
        disk = stack.enter_context(ThreadPoolExecutor(1, "disk"))
        recognisers = Recognisers(paths, config.compute, load=len(config.streams))
        self._services = Services(run, recognisers, Publisher(socket, audit, disk), disk, self._post)
        headsets = {stream.name: self._headset(stream, config) for stream in config.streams}
        if len(headsets) == 1:
            (self._only_headset,) = headsets.values()

        worker = self._spawn("worker", partial(self._worker.run, self._stopping))
        stack.callback(self._stop, worker)
        self._serve(headsets)
        self._spawn("control", ControlServer(context, paths, config.events, self._worker).run)
        recognisers.preload(stream.model for stream in config.streams)
        recognisers.refresh()
        self._await_first_attempts(set(headsets))
        self._spawn("gallery", partial(recognisers.watch, self._stopping))

    def _stop(self, worker: threading.Thread) -> None:
        try:
            self._serve({})
        except UserError as error:
            log.error("%s", error)
            for headset in self._worker.headsets.values():
                headset.feed.stop()  # a stuck worker must not keep the devices
        self._stopping.set()
        self.responds(0)  # wakes it
        worker.join(_RELEASE_S)

    def _headset(self, stream: Stream, config: Config) -> Headset:
        source = self._sources.get(stream.name) or make_source(stream, config, self._paths)
        if (name := memory_name(stream, source.live)) not in self._memories:
            self._memories[name] = StreamMemory(self._memory_folder, name, self._services.disk)
        return Headset(stream, config.decision, source, self._memories[name], self._services)

    def _serve(self, headsets: dict[str, Headset]) -> None:
        """Swap the headsets. Those that leave release their devices before the new ones open theirs."""
        running = self._worker.headsets
        leaving = [headset for name, headset in running.items() if headsets.get(name) is not headset]
        coming = [headset for name, headset in headsets.items() if running.get(name) is not headset]

        def swap() -> None:
            self._worker.headsets = headsets
            for headset in leaving:
                headset.close()

        self._worker.call(swap, timeout=2 * _RELEASE_S)
        deadline = time.monotonic() + _RELEASE_S
        for headset in leaving:
            headset.feed.join(max(0.0, deadline - time.monotonic()))
        for headset in coming:
            headset.feed.start()

    def _post(self, headset: Headset, message: Message) -> None:
        """Pass a feed's message on. A misfit ends the daemon at start-up, or if it has nothing else to do."""
        if not isinstance(message, Delivery):
            misfit = isinstance(message, Lost) and message.misfit
            if (attempts := self._attempts) is not None:
                attempts.put((headset.name, message))
                if misfit:
                    return
            if headset is self._only_headset:
                if isinstance(message, Connected):
                    self._only_headset = None
                elif misfit:
                    self._on_failure(UserError(message.detail))
        self._worker.post(headset, message)

    def _await_first_attempts(self, names: set[str]) -> None:
        assert self._attempts is not None
        waiting, deadline = set(names), time.monotonic() + _FIRST_ATTEMPT_S
        with suppress(queue.Empty):
            while waiting:
                name, message = self._attempts.get(timeout=max(0.0, deadline - time.monotonic()))
                if isinstance(message, Lost) and message.misfit:
                    raise UserError(f"{name}: {message.detail}" if len(names) > 1 else message.detail)
                waiting.discard(name)
        self._attempts = None

    def _spawn(self, name: str, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._on_failure(error)

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        return thread


@contextmanager
def _sole_daemon(paths: Paths) -> Iterator[None]:
    """A second ipc bind would silently take the sockets over, so a lock comes first."""
    with (paths.runtime / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another daemon is already running in {paths.runtime}") from None
        yield
