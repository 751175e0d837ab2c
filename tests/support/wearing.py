"""Sessions on simulated wearers, and their events in brief."""

from itertools import groupby

import numpy as np

from eegauthd import Session
from eegauthd.identity.replay import ReplayMemory
from eegauthd.sources.simulator import MONTAGE, Wearer

RATE = round(MONTAGE.rate)


def wearer(name, montage=MONTAGE):
    """Gives the next so many seconds of a simulated person."""
    simulated = Wearer(name, montage)
    return lambda seconds: simulated.samples(round(seconds * montage.rate))


def lost(seconds):
    return np.full((round(seconds * RATE), 8), np.nan)


def flat(seconds):
    return np.zeros((round(seconds * RATE), 8))


def noise(seconds):
    """As from chewing: too large to use, but with no swings."""
    return np.random.default_rng(0).normal(0, 200, (round(seconds * RATE), 8))


def new_session(montage=MONTAGE, **settings):
    return Session(montage.sites, montage.rate, **settings)


def as_live(session, memory=None):
    """A fresh session like this one that looks for replays, as one on a live source does."""
    return Session.of(session.model, session.gallery, session.settings, replay=memory or ReplayMemory())


def add_guests(session, count=3):
    for number in range(count):
        session.add_guest(wearer(f"guest {number}", session.model.source)(40))
    return session


def vouch_for(session, name, samples):
    """The events from a vouch at the first good signal on; none if there is no such signal."""
    events = list(session.play([samples], vouch=name))
    return events[next((k for k, event in enumerate(events) if event.via == "vouch"), len(events)) :]


def spells(events, hop=0.2):
    """Each state in turn, with its seconds."""
    return [(state, round(len(list(run)) * hop, 2)) for state, run in groupby(e.state for e in events)]


def states(events):
    return [state for state, _ in spells(events)]


def users(events):
    return {event.user for event in events} - {None}


def resembled(events):
    return {event.resembles for event in events} - {None}


def reasons(events):
    return {event.reason for event in events}
