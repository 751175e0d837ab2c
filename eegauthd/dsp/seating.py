"""Notices a step in how the electrodes sit: in their hum, their offsets, or the size of what they pick up.

An electrode's hum is the room's field times a complex gain that its contact sets. Muscle and blinks change
neither. So its amplitude is steady, and so is its phase against another electrode's.
"""

import math
from collections import deque

import msgspec
import numpy as np

from eegauthd.dsp.quality import Grading


class SeatingRules(msgspec.Struct, frozen=True, kw_only=True):
    """A step leaves the range of the last `memory_s` on most electrodes, for `lasts_s`."""

    memory_s: int = 24
    fewest_s: int = 5
    lag_s: int = 2  # the latest seconds may hold the step already
    lasts_s: float = 1.0
    hum_ratio: float = 2.5
    hum_uv: float = 1.5
    hum_leakage: float = 0.1  # of the signal's fast part, by which its hum may be mismeasured
    muscle_uv: float = 60.0  # a larger fast part is muscle, which has more at the mains frequency
    muscle_leakage: float = 0.3
    phase_turn: float = 0.15  # 1 - cos(the change in phase), where the hum is strong
    phase_doubt: float = 0.3  # hum is weak beside this share of the fast part, plus `phase_uv`
    phase_uv: float = 0.5
    fall_ratio: float = 3.0  # of the signal itself, which muscle and movement only ever raise
    offset_uv: float = 1000.0
    offset_over_usual: float = 8.0


class Seating:
    """A step lasts a second, so it looks once a second, and at each hop only while out of range."""

    def __init__(self, hop: float, rules: SeatingRules) -> None:
        self._rules, self._outside = rules, False
        self._latest: deque[Grading] = deque(maxlen=math.ceil(rules.lasts_s / hop - 1e-6))
        self._seconds: deque[np.ndarray] = deque(maxlen=rules.memory_s)

    def stepped(self, found: Grading, due: bool) -> bool:
        """Take each hop's grading. A step is reported once, and the range starts anew."""
        self._latest.append(found)
        if not (due or self._outside):
            return False
        signs = self._signs(found)
        if len(self._seconds) >= self._rules.fewest_s:
            earlier = np.array(self._seconds)[: -self._rules.lag_s]
            self._outside = self._is_outside(signs, earlier)
            if self._outside and all(self._is_outside(self._signs(each), earlier) for each in self._latest):
                self._seconds.clear()
                self._outside = False
                return True
        if due:
            self._seconds.append(signs)
        return False

    def _signs(self, found: Grading) -> np.ndarray:
        """(6, channels): hum, its doubt, size, offset, and the phasor against the electrode before."""
        rules, (size, fast) = self._rules, np.sqrt(np.abs(found.powers[:2]))
        hum = np.sqrt(np.vecdot(found.mains, found.mains))
        phasors = (found.mains / (hum + rules.phase_doubt * fast + rules.phase_uv)[:, None]).view(complex)
        phase = np.vecdot(np.concatenate([phasors[-1:], phasors[:-1]]), phasors)
        doubt = rules.hum_leakage * fast + rules.muscle_leakage * np.maximum(fast - rules.muscle_uv, 0)
        return np.array([hum, doubt, size, found.offset, phase.real, phase.imag])

    def _is_outside(self, signs: np.ndarray, earlier: np.ndarray) -> bool:
        rules, (hum, doubt, size, offset, cosine, sine) = self._rules, signs
        hums, offsets = earlier[:, 0], earlier[:, 3]
        drift = np.abs(offsets[1:] - offsets[:-1]).sum(axis=0) / (len(offsets) - 1)
        usual_cosine, usual_sine = earlier[:, 4:].sum(axis=0) / len(earlier)
        turn = np.hypot(cosine, sine) * np.hypot(usual_cosine, usual_sine)
        outside = (
            (hum - doubt - rules.hum_uv > hums.max(axis=0) * rules.hum_ratio)
            | (hum + doubt + rules.hum_uv < (hums - earlier[:, 1]).min(axis=0) / rules.hum_ratio)
            | (turn - cosine * usual_cosine - sine * usual_sine > rules.phase_turn)
            | (size < earlier[:, 2].min(axis=0) / rules.fall_ratio)
            | (np.abs(offset - offsets[-1]) > rules.offset_uv + rules.offset_over_usual * drift)
        )
        return 2 * int(np.count_nonzero(outside)) > len(outside)
