"""Sets a model's thresholds from its trials."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit

from eegauthd.encoders.bundle import Calibration
from eegauthd.errors import UserError
from eegauthd.identity.admission import FIRST_LOOK_S, STEPS_A_DECADE
from eegauthd.identity.tracker import TESTS
from eegauthd.training.trials import EPISODE_S, Trials

CHANCES = 10 ** -(1 + np.arange(11 * STEPS_A_DECADE + 1) / STEPS_A_DECADE)
_MARGIN = 0.3  # of the way from the tail's centre to the threshold, over the square root of the people
_SHOWN_BY = 4  # a chance is shown by the trials once so many of them exceed it
_TAIL_SPAN = 8  # the tail's slope is taken between that chance and so many times it
_FEWEST_EPISODES = 2
_FEWEST_FOR_A_TAIL = 6  # people
_ENOUGH_CAUGHT = 0.97  # of strangers at one look: a stricter test would only add false locks


def _upper_bound(
    values: Sequence[float], independent: float, chances: np.ndarray
) -> tuple[np.ndarray, float]:
    """The levels that `values` exceed with these chances, and the spread of their tail.

    As far as so many `independent` values can show, the levels are quantiles. Beyond, the tail is continued
    as a normal one with the slope that it has there.
    """
    edge = float(np.clip(_SHOWN_BY / independent, 0.002, 0.1))
    inner = min(_TAIL_SPAN * edge, 0.5)
    low, high = np.quantile(values, [1 - inner, 1 - edge])
    spread = (high - low) / (ndtri(inner) - ndtri(edge))
    continued = high + spread * (ndtri(edge) - ndtri(chances))
    return np.where(chances < edge, continued, np.quantile(values, 1 - chances)), float(spread)


def admission_thresholds(trials: Trials) -> np.ndarray:
    """For each of `CHANCES`, with a margin that shrinks as people are added."""
    people = len(trials.people)
    if people < 2:
        raise UserError(f"thresholds need more people with {FIRST_LOOK_S} s of usable signal")
    pairs = people * (people - 1) // 2
    levels, spread = _upper_bound(trials.peaks, pairs, CHANCES)
    levels = np.maximum(levels, np.quantile(trials.peaks, 1 - CHANCES))
    if people < _FEWEST_FOR_A_TAIL:  # even the spread is a guess, which Student's t allows for
        deviations = -stdtrit(max(1, pairs - 1), CHANCES)
        levels = np.maximum(levels, np.mean(trials.peaks) + np.std(trials.peaks, ddof=1) * deviations)
    return levels + _MARGIN * spread * -ndtri(CHANCES) / np.sqrt(people)


def lock_thresholds(trials: Trials, lenience: float) -> tuple[list[float], list[float]]:
    """For each test, the likeness that ends trust and the usual one, at `lenience` times its false locks.

    A test of last resort catches half of the strangers at least, whatever that costs. One that the
    recordings are too short for borrows the figures of the one before it.
    """
    locks: list[float] = []
    usual: list[float] = []
    for test, found in zip(TESTS, trials.tests, strict=True):
        if len(found.lows) >= _FEWEST_EPISODES and found.strangers:
            chance = np.array([lenience * test.locks * EPISODE_S / 3600])
            lock = -_upper_bound([-low for low in found.lows], len(found.lows), chance)[0][0]
            half, enough = np.quantile(found.strangers, [0.5, _ENOUGH_CAUGHT])
            locks.append(float(np.clip(lock, half if test.last_resort else -np.inf, enough)))
            usual.append(max(float(np.median(found.medians)), locks[-1] + 1e-3))
        elif locks:
            locks.append(locks[-1])
            usual.append(usual[-1])
        else:
            raise UserError("thresholds need more people with 15 s of usable signal or more")
    return locks, usual


def calibration(trials: Trials, admit: np.ndarray | None = None, lenience: float = 1.0) -> Calibration:
    admit = admission_thresholds(trials) if admit is None else admit
    locks, usual = lock_thresholds(trials, lenience)
    return Calibration(tuple(admit.tolist()), float(np.median(trials.medians)), tuple(locks), tuple(usual))


def extrapolation_note(trials: Trials) -> str:
    people = len(trials.people)
    shown = min(1.0, _SHOWN_BY / (people * (people - 1) / 2))
    return (
        f"thresholds come from {people} people, who can show a false-accept rate down to about {shown:.1%}; "
        "below that the tail is extrapolated, with a margin"
    )
