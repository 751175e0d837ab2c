"""A daemon in the test's own process, fed by `Tap`s at full speed."""

from contextlib import contextmanager

from eegauthd.client import Client
from eegauthd.config import Config
from eegauthd.control import Enroll
from eegauthd.service import feed, headset, inference, worker
from eegauthd.service.daemon import Daemon
from eegauthd.sources.simulator import MONTAGE, Wearer
from tests.support.commands import wait_until
from tests.support.daemon import Tap, overhearing, status_of

HOP = 0.2


def be_patient(monkeypatch):
    """A busy machine, or a test that thinks between two plays, must not look like a stall."""
    monkeypatch.setattr(feed, "STALL_S", 600)
    monkeypatch.setattr(headset, "STALL_S", 600)
    monkeypatch.setattr(worker, "STALE_S", 600)
    monkeypatch.setattr(feed, "RETRY_S", (0.01, 0.05))


def set_light(monkeypatch, light):
    """Whether models count as light from now on, however quick this machine is."""
    monkeypatch.setattr(inference, "_QUICK_S", 600 if light else 0)
    monkeypatch.setattr(inference, "_accelerators", list)


class Rig:
    def __init__(self, daemon, paths, taps, events):
        self.daemon, self.paths, self.taps, self.events = daemon, paths, taps, events
        self.tap = next(iter(taps.values()))
        self.wearers = {}

    def request(self, request):
        return Client(self.paths).request(request, timeout=30)

    def status(self, stream="default"):
        return status_of(self.paths, stream)

    def signal(self, name, seconds):
        wearer = self.wearers.setdefault(name, Wearer(name))
        return wearer.samples(round(seconds * MONTAGE.rate))

    def play(self, name, seconds, stream="default"):
        return self.play_samples(self.signal(name, seconds), stream)

    def play_samples(self, samples, stream="default"):
        """The events that whole hops of samples lead to."""
        start, piece = len(self.events), round(40 * MONTAGE.rate)  # what the queue holds

        def decided():
            return [e for e in self.events[start:] if e.stream == stream and e.quality and e.seq > seen]

        seen = self.status(stream).event.seq
        for at in range(0, len(samples), piece):
            self.taps[stream].give(samples[at : at + piece])
            frames = round(min(at + piece, len(samples)) / MONTAGE.rate / HOP)
            wait_until(lambda frames=frames: len(decided()) >= frames)
        return decided()

    def fail(self, error, stream="default"):
        """Make the source raise `error`, and wait until the daemon has opened it again."""
        tap = self.taps[stream]
        opened = tap.opened
        tap.give(error)
        wait_until(lambda: tap.opened > opened)

    def enrol(self, name, seconds=20):
        self.play(name, 2)
        self.request(Enroll(name, seconds, "default"))
        self.play(name, seconds + 4)
        return self.enrolment()

    def enrolment(self):
        """The enrolment's status, once it has ended."""
        wait_until(lambda: self.status().enrolment.state != "collecting")
        return self.status().enrolment


@contextmanager
def running(paths, streams=("default",), config=None, **options):
    taps = {name: Tap(MONTAGE) for name in streams}
    with overhearing(paths) as events, Daemon(config or Config(), paths, sources=taps, **options) as daemon:
        wait_until(lambda: events)
        yield Rig(daemon, paths, taps, events)
