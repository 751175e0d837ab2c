"""Embeds, decides and publishes, for one thread at a time. Its one lock guards all that state."""

import logging
import queue
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from eegauthd.errors import UserError
from eegauthd.service import clock
from eegauthd.service.feed import Delivery, Lost, Message

if TYPE_CHECKING:
    import numpy as np

    from eegauthd.service.headset import Headset
    from eegauthd.service.inference import Runner

STALE_S = 1.0  # a window that has waited this long is dropped
_TICK_S = 0.25

_Result = TypeVar("_Result")

log = logging.getLogger(__name__)


class _Post(NamedTuple):
    headset: "Headset"
    message: Message


class _Job(NamedTuple):
    function: Callable[[], Any]
    future: Future[Any]


class _Work(NamedTuple):
    runner: "Runner"
    window: "np.ndarray"


class Worker:
    def __init__(self) -> None:
        self.headsets: dict[str, Headset] = {}  # replaced whole, so other threads may read it
        self._inbox: queue.SimpleQueue[_Post | _Job] = queue.SimpleQueue()  # each feed bounds its own share
        self._turn = threading.Lock()  # whichever thread holds it is the worker
        self._throttle = clock.Throttle()

    def post(self, headset: "Headset", message: Message) -> None:
        """It never waits for other work. If there is none, a light model's window is done on the spot."""
        post = _Post(headset, message)
        light = isinstance(message, Delivery) and message.recogniser.runner.light
        if light and headset.feed.backlog == 1 and self._turn.acquire(blocking=False):
            try:
                self._handle([post])
            finally:
                self._turn.release()
        else:
            self._inbox.put(post)

    def call(self, function: Callable[[], _Result], timeout: float | None) -> _Result:
        """Have the worker run `function`. If the wait ends before it starts, it never does."""
        future: Future[_Result] = Future()
        self._inbox.put(_Job(function, future))
        try:
            return future.result(timeout)
        except TimeoutError:
            future.cancel()
            raise UserError("the daemon's worker does not respond") from None

    def run(self, stopping: threading.Event) -> None:
        next_tick = clock.now() + _TICK_S
        while not stopping.is_set():
            items = self._take(max(0.0, next_tick - clock.now()))
            with self._turn:
                self._handle(items)
                if clock.now() >= next_tick:
                    next_tick = clock.now() + _TICK_S
                    for headset in self.headsets.values():
                        headset.tick()

    def _take(self, timeout: float) -> list[_Post | _Job]:
        """All that waits, up to one batch's worth of fresh windows."""
        items: list[_Post | _Job] = []
        effort = 0.0
        while effort < 1 and not (items and self._inbox.empty()):
            try:
                items.append(self._inbox.get(timeout=timeout))
            except queue.Empty:
                break
            if work := _work(items[-1]):
                effort += 1 / work.runner.batch_limit
        return items

    def _handle(self, items: list[_Post | _Job]) -> None:
        embeddings = self._embed(items)
        for index, item in enumerate(items):
            if isinstance(item, _Job):
                _do(item)
            else:
                self._receive(item, embeddings.get(index))

    def _embed(self, items: list[_Post | _Job]) -> "dict[int, np.ndarray]":
        """By position, from one batch for each model."""
        batches: dict[Runner, dict[int, np.ndarray]] = defaultdict(dict)
        for index, item in enumerate(items):
            if work := _work(item):
                batches[work.runner][index] = work.window
        embeddings: dict[int, np.ndarray] = {}
        for runner, windows in batches.items():
            try:
                embeddings.update(zip(windows, runner.embed(list(windows.values())), strict=True))
            except Exception:  # without an embedding, a window renews nobody's trust
                if self._throttle.allows("embed"):
                    log.exception("a model failed")
        return embeddings

    def _receive(self, post: _Post, embedding: "np.ndarray | None") -> None:
        headset = post.headset
        if self.headsets.get(headset.name) is not headset:
            return  # removed by a reload
        try:
            headset.receive(post.message, embedding)
        except Exception as error:  # it ends this wearing, and leaves other headsets alone
            if self._throttle.allows("decide"):
                log.exception("%s: a decision failed", headset.name)
            headset.restart(Lost("device_error", f"{type(error).__name__}: {error}"))


def _work(item: _Post | _Job) -> _Work | None:
    """What is to be embedded, if this is a usable window that is still fresh."""
    if isinstance(item, _Post) and isinstance(delivery := item.message, Delivery):
        window = delivery.frame.window
        if window is not None and clock.now() - delivery.arrived < STALE_S:
            return _Work(delivery.recogniser.runner, window)
    return None


def _do(job: _Job) -> None:
    if job.future.set_running_or_notify_cancel():
        try:
            job.future.set_result(job.function())
        except Exception as error:
            job.future.set_exception(error)
