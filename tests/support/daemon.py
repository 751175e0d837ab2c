"""A daemon for tests: in a process of its own, or in this one with a source that runs at full speed."""

import json
import threading
import time
from contextlib import contextmanager

import msgspec
import numpy as np
import zmq

from eegauthd.client import Client
from eegauthd.control import Status, Vouch, stream_status
from eegauthd.errors import UserError
from eegauthd.events import TOPIC, Event
from eegauthd.sources.base import Source
from tests.support.commands import wait_until


def start_daemon(spawn, paths, *arguments, **options):
    """Start `eegauthd run ARGUMENTS`, and return its process once each stream's source has been tried."""
    process = spawn("run", "--headless", *arguments, **options)

    def started():
        assert process.poll() is None, f"the daemon exited with {process.returncode}"
        reply = attempt(Client(paths).request, Status())
        return reply and reply.streams and all(s.event.reason != "starting" for s in reply.streams)

    wait_until(started, timeout=120)
    return process


def attempt(function, *arguments):
    """What `function` returns, or None if it refuses."""
    try:
        return function(*arguments)
    except UserError:
        return None


def status_of(paths, stream=None):
    return stream_status(Client(paths).request(Status(), timeout=30), stream)


def wait_for_state(paths, state, stream=None, reason=None):
    """The first event in that state that the daemon reports."""

    def reached():
        event = status_of(paths, stream).event
        return event if event.state == state and reason in (None, event.reason) else None

    return wait_until(reached)


def vouch_when_ready(paths, name, stream=None):
    """Vouch as soon as the signal is good and its rate is confirmed."""
    return wait_until(lambda: attempt(Client(paths).request, Vouch(name, stream)))


def write_config(paths, streams, extra=""):
    """`streams` is a list of dicts of settings, and `extra` is TOML that goes before them."""
    tables = ("\n[[streams]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in s.items()) for s in streams)
    paths.config_file.write_text(extra + "\n" + "".join(tables))


@contextmanager
def overhearing(paths):
    """A list that fills with every event as it was published. It can be opened before the daemon starts."""
    events, stop = [], threading.Event()

    def listen():
        while subscriber.poll(50) or not stop.is_set():
            if subscriber.poll(0):
                events.append(msgspec.json.decode(subscriber.recv_multipart()[1], type=Event))

    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.reconnect_ivl = 10
        subscriber.subscribe(TOPIC)
        subscriber.connect(paths.events_endpoint)
        listener = threading.Thread(target=listen)
        listener.start()
        try:
            yield events
        finally:
            stop.set()
            listener.join()


class Tap(Source):
    """A live source that delivers what the test gives it, at once. An exception given to it is raised."""

    live = True

    def __init__(self, montage):
        self.montage = montage
        self.opened = self.closed = 0
        self._waiting = []

    def give(self, *items):
        self._waiting += items

    def open(self):
        self.opened += 1
        return self.montage

    def read(self, timeout, at_least=1):
        if not self._waiting:
            time.sleep(0.005)
            return np.empty((0, len(self.montage.sites)))
        if isinstance(item := self._waiting.pop(0), Exception):
            raise item
        return item

    def close(self):
        self.closed += 1
