"""The one thread that embeds, decides and publishes. Only it touches a session or the event socket."""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eegauthd.errors import UserError
from eegauthd.service import clock
from eegauthd.service.feed import Delivery, Lost, Message
from eegauthd.service.headset import Headset
from eegauthd.service.runner import Runner

STALE_S = 1.0  # a window that has waited this long is dropped
_TICK_S = 0.25

_Result = TypeVar("_Result")
_Batches = dict[Runner, dict[int, np.ndarray]]  # each window is under the position of its item

log = logging.getLogger(__name__)


class _Post(NamedTuple):
    headset: Headset
    message: Message


class _Job(NamedTuple):
    function: Callable[[], Any]
    future: Future[Any]


class Worker:
    def __init__(self) -> None:
        self.headsets: dict[str, Headset] = {}  # replaced whole, so other threads may read it
        self._inbox: queue.SimpleQueue[_Post | _Job] = queue.SimpleQueue()  # each feed bounds its own share
        self._throttle = clock.Throttle()

    def post(self, headset: Headset, message: Message) -> None:
        self._inbox.put(_Post(headset, message))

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
            self._handle(*self._take(max(0.0, next_tick - clock.now())))
            if clock.now() >= next_tick:
                next_tick = clock.now() + _TICK_S
                for headset in self.headsets.values():
                    headset.tick()

    def _take(self, timeout: float) -> tuple[list[_Post | _Job], _Batches]:
        """All that waits, up to one batch's worth of fresh windows, and those windows by their runners."""
        items: list[_Post | _Job] = []
        batches: _Batches = {}
        effort = 0.0
        while effort < 1 and not (items and self._inbox.empty()):
            try:
                item = self._inbox.get(timeout=timeout)
            except queue.Empty:
                break
            for runner, window in _windows(item):
                batches.setdefault(runner, {})[len(items)] = window
                effort += 1 / runner.batch_limit
            items.append(item)
        return items, batches

    def _handle(self, items: list[_Post | _Job], batches: _Batches) -> None:
        rows = self._embed(batches) if batches else {}
        for index, item in enumerate(items):
            if isinstance(item, _Job):
                _do(item)
            else:
                self._receive(item, rows.get(index, []))

    def _embed(self, batches: _Batches) -> dict[int, list[np.ndarray]]:
        """The rows of each item's windows, by its position."""
        rows: dict[int, list[np.ndarray]] = {index: [] for windows in batches.values() for index in windows}
        for runner, windows in batches.items():  # a model's first runner always comes before its second
            try:
                for index, row in zip(windows, runner.embed(list(windows.values())), strict=True):
                    rows.get(index, []).append(row)
            except Exception:  # without its rows, a window renews nobody's trust
                rows = {index: own for index, own in rows.items() if index not in windows}
                if self._throttle.allows("embed"):
                    log.exception("a model failed")
        return rows

    def _receive(self, post: _Post, rows: list[np.ndarray]) -> None:
        headset = post.headset
        if self.headsets.get(headset.name) is not headset:
            return  # removed by a reload
        try:
            headset.receive(post.message, rows)
        except Exception as error:  # it ends this wearing, and leaves other headsets alone
            if self._throttle.allows("decide"):
                log.exception("%s: a decision failed", headset.name)
            headset.restart(Lost("device_error", f"{type(error).__name__}: {error}"))


def _windows(item: _Post | _Job) -> list[tuple[Runner, np.ndarray]]:
    """What is to be embedded, if this is a frame with windows that is still fresh."""
    if not (isinstance(item, _Post) and isinstance(delivery := item.message, Delivery)):
        return []
    fresh = delivery.frame.windows and clock.now() - delivery.arrived < STALE_S
    return list(zip(delivery.recogniser.runners, delivery.frame.windows, strict=False)) if fresh else []


def _do(job: _Job) -> None:
    if job.future.set_running_or_notify_cancel():
        try:
            job.future.set_result(job.function())
        except Exception as error:
            job.future.set_exception(error)
