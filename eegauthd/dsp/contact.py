"""Follows the electrodes from hop to hop: since when each is sound, and whether the headset is off."""

import math

import msgspec
import numpy as np

from eegauthd.dsp.frame import Fault
from eegauthd.dsp.head_rules import HeadRules
from eegauthd.dsp.lines import LineRules
from eegauthd.dsp.quality import Grade, Grading, QualityRules
from eegauthd.dsp.seating import SeatingRules


class ContactRules(msgspec.Struct, frozen=True, kw_only=True):
    quality: QualityRules = QualityRules()
    head: HeadRules = HeadRules()
    lines: LineRules = LineRules()
    seating: SeatingRules = SeatingRules()
    most_loss: float = 0.15  # of a window's samples
    longest_gap_s: float = 0.1  # within a window
    break_gap_s: float = 0.5
    break_off_s: float = 1.1
    break_off_pair_s: float = 0.7  # two electrodes must both be off, which a lift shows only briefly
    swinging_share: float = 0.66  # of the electrodes, for the headset to be off
    tugged_uv: float = 100.0
    swing_lasts_s: float = 0.5  # a swing has turning points, at which it is briefly still

    def break_off(self, electrodes: int) -> float:
        """For how many seconds the headset must be off to make a break."""
        return self.break_off_pair_s if electrodes == 2 else self.break_off_s


class Contact:
    """Times are counted in samples. `high_pass_hz` is the edge of the filter that a fault sets ringing."""

    def __init__(self, channels: int, rate: float, high_pass_hz: float, rules: ContactRules) -> None:
        self._rules, self._swing = rules, round(rules.swing_lasts_s * rate)
        # A step rings on in a second-order Butterworth high-pass, falling as exp(-sqrt(2) pi f t).
        self._ringing = rate / (math.sqrt(2) * math.pi * high_pass_hz)
        self._sound_from = np.zeros(channels, int)  # each channel's first sample after its last fault
        self._swinging_until = np.zeros(channels, int)
        self.all_sound_from = 0

    def sound_since(self, start: int) -> np.ndarray:
        return self._sound_from <= start

    def add(self, end: int, found: Grading, off_head: np.ndarray) -> Fault | None:
        """Take a stretch in which some electrode is bad or swings, and say whether the headset is off."""
        grades, rules = found.grades, self._rules
        bad, dead = grades != Grade.GOOD, grades >= Grade.HUM
        settling = np.log(np.maximum(found.extent / (10 * rules.quality.settled_uv), 1)) * self._ringing
        self._sound_from[bad] = np.maximum(self._sound_from, end + settling.astype(int))[bad]
        self.all_sound_from = int(self._sound_from.max())
        self._swinging_until[found.swinging] = end + self._swing
        if 2 * np.count_nonzero(grades == Grade.TINY) > len(grades):
            return "wrong_units"
        swinging, lost = self._swinging_until > end, dead | off_head
        lifted = np.count_nonzero(swinging & bad) >= max(1, len(grades) // 2)
        if lifted and (found.rest[~bad] > rules.tugged_uv).any():  # one side tugs at the other
            self._swinging_until[:] = self._swinging_until.max()
            swinging[:] = True
        off = (
            2 * np.count_nonzero(dead) > len(grades)
            or (2 * np.count_nonzero(lost) == len(grades) and (bad | lost).all())
            or np.count_nonzero(lost | swinging) / len(grades) >= rules.swinging_share
        )
        return "no_contact" if off else None
