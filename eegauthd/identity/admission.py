"""The sequential test that names a wearer, within a budget of false accepts."""

import math

import numpy as np

from eegauthd.encoders.bundle import Calibration

FIRST_LOOK_S, FIRST_REJECTION_S, LONGEST_ATTEMPT_S = 5, 12, 30
STEPS_A_DECADE = 4
_EARLY_ATTEMPTS, _EARLY_SHARE = 5, 0.9

_HEAD_START = 1.2


def head_start(seconds: np.ndarray | int) -> np.ndarray | float:
    """Added to a score, here and in calibration. Short probes score low, whoever gives them."""
    return _HEAD_START / seconds


def threshold(calibration: Calibration, false_accept_rate: float, people: int, attempt: int) -> float:
    """The score that admits, on a wearing's `attempt` (from 1) against so many enrolled people.

    The budget is split evenly over the people. Calibration covers some minutes of attempts back to back, so
    the first few share most of it. Later attempts get parts of the rest that sum to it however many follow.
    """
    share = _EARLY_SHARE
    if attempt > _EARLY_ATTEMPTS:
        share = (1 - _EARLY_SHARE) * _EARLY_ATTEMPTS / (attempt * (attempt - 1))
    step = STEPS_A_DECADE * (-math.log10(false_accept_rate * share / people) - 1)
    return float(np.interp(step, range(len(calibration.admit)), calibration.admit, right=math.inf))
