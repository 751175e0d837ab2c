"""Filters and embeds simulated signal, for nothing, in the moment before a real window comes.

A processor that has slept through a hop has lost its caches and branch history, which makes this work
four times as slow. Going through the same code a few times brings them back.
"""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from eegauthd.dsp.montage import Montage
from eegauthd.sources.simulator import Wearer

if TYPE_CHECKING:
    from eegauthd.identity.model import Embedder

_HOP_S, _HOPS = 0.2, 10  # of signal, which is played round and round
_MOST_VALUES = 64_000  # a second; with more, a rehearsal would still be running when the real samples came


class Understudy:
    """It shares nothing with the real headset but the model, which keeps no state."""

    def __init__(self, model: "Embedder", montage: Montage) -> None:
        signal = Wearer("understudy", montage).samples(round(_HOPS * _HOP_S * montage.rate))
        self._hops = cycle(np.array_split(signal + np.mean(montage.rails or 0), _HOPS))
        self._model, self._frontend = model, model.frontend(_HOP_S)

    @staticmethod
    def suits(montage: Montage) -> bool:
        return len(montage.sites) * montage.rate <= _MOST_VALUES

    def rehearse(self) -> None:
        for frame in self._frontend.push(next(self._hops)):
            if frame.window is not None:
                self._model.embed([frame.window])
