"""Plays signal to a decider on sample time."""

from itertools import groupby

import numpy as np

from eegauthd.config import Decision
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.decider import Decider
from eegauthd.identity.enrolment import Enroller
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.offline import observe
from eegauthd.identity.template import Template


def template_of(model, name, samples):
    enroller = Enroller(model, 0.2)
    for frame, embedding in observe(model, [samples], 0.2):
        enroller.add(frame, embedding)
    return Template(name, model.id, model.montage, (enroller.finish(),))


class Wearing:
    def __init__(self, model, templates=(), *, replay=None, backoff=None, **settings):
        self.model, self.backoff, settings = model, backoff or Backoff(), Decision(**settings)
        self.decider = Decider(model, Gallery(model, templates), settings, self.backoff, replay)
        self._frontend = model.frontend(settings.hop)

    def play(self, samples, *, dropped=False):
        """The verdict of each frame."""
        verdicts = []
        for frame in self._frontend.push(samples):
            embedding = None if dropped or frame.fault else self.model.embed(np.array([frame.window]))[0]
            verdicts.append(self.decider.step(frame, embedding))
        return verdicts


def spells(verdicts, hop=0.2):
    """Each state in turn, with its seconds."""
    return [(state, round(len(list(run)) * hop, 2)) for state, run in groupby(v.state for v in verdicts)]


def states(verdicts):
    return [state for state, _ in spells(verdicts)]
