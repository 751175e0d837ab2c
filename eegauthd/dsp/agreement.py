"""How well the phases of two channels agree, and whether channels that agreed have parted."""

from collections import deque

import numpy as np

from eegauthd.dsp.head_rules import HeadRules
from eegauthd.dsp.spectrum import Spectrum


class Agreement:
    """The agreement in a band of B bins is the sum of cos(difference in phase) over sqrt(B), as in the phase
    transform (Knapp and Carter, 1976). Lines are left out, since floating wires share those.
    """

    def __init__(self, channels: int, hertz: np.ndarray, rules: HeadRules) -> None:
        edges = hertz.searchsorted(rules.band_edges_hz)
        self._rules, self._bins, self._fast = rules, slice(edges[0], edges[-1]), edges[2] - edges[0]
        bins = np.arange(edges[0], edges[-1])
        self._inside = ((edges[:-1, None] <= bins) & (bins < edges[1:, None]))[:, None].astype(np.float32)
        self._root_bins = np.sqrt(self._inside.sum(-1, keepdims=True))
        self._apart = 1 - np.eye(channels, dtype=np.float32)

    def of(self, spectrum: Spectrum, sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's agreement, (bands, channels, channels), and its mean cosine in the top band."""
        power = spectrum.power[:, self._bins]
        fast = power[:, self._fast :].sum(0)
        kept = np.ones(power.shape[1], np.float32)
        kept[self._fast :] = fast < self._rules.line_over_median * np.sort(fast)[len(fast) // 2]
        phases = spectrum.values[:, self._bins] * (sound[:, None] * kept / np.sqrt(power))
        sums = ((phases * self._inside) @ phases.conj().T).real * self._apart
        return sums / self._root_bins, sums[-1] / max(1, self._inside[-1, 0] @ kept)


class Parting:
    """Remembers the agreement in the last windows, to notice that the headset was lifted off."""

    def __init__(self, rules: HeadRules) -> None:
        self._rules = rules
        self._lately: deque[np.ndarray] = deque(maxlen=rules.parting_memory)
        self._watched = 0  # how many of those followed one another, up to now
        self.raised = 0  # and how many were far larger than usual

    def add(self, agreement: np.ndarray, raised: bool) -> None:
        self._lately.append(agreement)
        self._watched += 1
        self.raised = self.raised + 1 if raised and self.raised < 2 * len(self._rules.parting_expected) else 0

    def skip(self) -> None:
        """A window could not be judged."""
        self._watched = self.raised = 0

    @property
    def parted(self) -> bool:
        """Whether the last few windows show no agreement, where no earlier stretch was without it
        or they are far larger than before.

        Blinks come and go, so it is the weakest earlier stretch that says what to expect.
        """
        rules, total = self._rules, np.zeros((), np.float32)
        for count, expected in enumerate(rules.parting_expected[: self._watched], 1):
            total = total + self._lately[-count]
            if np.square(total).sum(axis=0).max() > count * rules.parted_most**2:
                return False
            if min(count, self.raised) == len(rules.parting_expected):
                return True
            judged = np.all([self._lately[-k] for k in range(1, count + 1)], axis=(0, 1))
            earlier = np.array(self._lately)[: -count - 1] * judged  # the window between holds some of each
            if len(earlier) >= count + rules.fewest_windows:
                weakest, found = _matched(earlier.reshape(len(earlier), -1), np.ravel(total), count)
                if (
                    weakest > expected * (1 + rules.parting_doubt / len(earlier))
                    and found < rules.parted_share * weakest
                ):
                    return True
        return False


def _matched(earlier: np.ndarray, total: np.ndarray, count: int) -> tuple[float, float]:
    """A matched filter for the earlier windows' agreement: its least output over `count` of them, and that
    for the `total` of so many new ones. Each pair stands twice in a row, and no window counts towards itself.
    """
    pattern = earlier.sum(axis=0)
    scale = np.sqrt(2 * count * (pattern @ pattern)) + 1e-9
    outputs = earlier @ pattern - np.vecdot(earlier, earlier)
    return float(np.convolve(outputs, np.ones(count), "valid").min() / scale), float(total @ pattern / scale)
