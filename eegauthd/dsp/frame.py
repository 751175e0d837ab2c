"""What the front end says of each hop."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from eegauthd.events import Quality

Fault = Literal[
    "settling", "noisy", "bad_channels", "packet_loss", "not_eeg", "no_samples", "no_contact", "wrong_units"
]


class Setup(NamedTuple):
    """What a window shows of the headset and its surroundings, rather than of the wearer."""

    offset: np.ndarray  # of each electrode, in microvolts
    hum: np.ndarray
    tonal: np.ndarray  # the channels whose bends a steady tone dominates
    lined: np.ndarray  # those whose slope holds enough of one to change its shape
    discounted: np.ndarray  # the bins of the spectrum that hold a line, or that a filter has emptied


@dataclass(slots=True)
class Frame:
    """The signal as it stands at the end of one hop.

    `good` marks the channels that were sound all through the last window. `confirmed` says that they are
    known to be on a head, and `moved` that they have just ceased to sit as they did. A frame is `due` once
    a second. If it is usable too, it has `windows`, one (channels, samples) for
    each signal that was asked for, and `setup`.
    """

    time: float
    fault: Fault | None
    quality: tuple[Quality, ...]
    good: np.ndarray
    loss: float
    due: bool
    confirmed: bool = False
    moved: bool = False
    windows: tuple[np.ndarray, ...] = ()
    setup: Setup | None = None
    good_for_network: np.ndarray | None = None  # over its window, which may be longer

    def without_windows(self) -> "Frame":
        """A copy that is small enough to keep."""
        return Frame(
            self.time,
            self.fault,
            self.quality,
            self.good,
            self.loss,
            self.due,
            self.confirmed,
            self.moved,
            setup=self.setup,
        )
