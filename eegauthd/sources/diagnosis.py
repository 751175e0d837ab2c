"""What a few seconds of signal say about the link and the electrodes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from eegauthd.dsp.filters import MAINS_HZ
from eegauthd.dsp.frontend import Frontend
from eegauthd.dsp.montage import Montage
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.events import Quality
from eegauthd.sources import ports, rate
from eegauthd.sources.base import SourceError

_SIGNAL = SignalSpec(rate=128, window=2.0, band=(1, 40), notch=True)
_HOP_S = 0.2
_MOST_LOSS = 0.02
_BURST_S = 0.25
_CONSTANT_UV = 1e-9  # rounding error
_PLAUSIBLE_UV = (0.1, 2000)  # a channel's typical amplitude

_ELECTRODE_ADVICE: dict[Quality, str] = {
    "noisy": "sit still, relax jaw and forehead, and reseat the electrode; wet or gel it if it stays so",
    "flat": "check its wire and that the channel is switched on, or leave it out with --channels",
    "railed": "it has no contact: part the hair and press it to the skin, or leave it out with --channels",
    "hum": "improve its contact, and that of the reference and ground",
}


@dataclass(frozen=True)
class Finding:
    check: str
    result: str
    advice: str | None = None  # what to do, if this is a fault


@dataclass
class Capture:
    montage: Montage
    chunks: list[np.ndarray] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)  # of each chunk, in seconds
    measured_rate: float | None = None
    error: SourceError | None = None  # what cut it short


def diagnose(capture: Capture) -> Iterator[Finding]:
    if capture.error and capture.error.reason != "rate_mismatch":
        yield Finding(
            "stream", str(capture.error), "check the battery, the radio link and the sending program"
        )
    if not capture.chunks:
        return
    samples = np.concatenate(capture.chunks)
    whole = np.isfinite(samples).all(axis=1)
    loss = _loss(1 - whole.mean())
    yield _rate(capture)
    yield loss
    if not loss.advice:  # gaps would pass for bursts
        yield _bursts(np.diff(capture.arrivals))
    frames = [f for f in Frontend(capture.montage, _SIGNAL, _HOP_S).push(samples) if f.fault != "settling"]
    if not frames or whole.sum() < capture.montage.rate:
        yield Finding("electrodes", "too little signal to judge", "listen for longer with --seconds")
        return
    grades = [_commonest([frame.quality[c] for frame in frames]) for c in range(samples.shape[1])]
    amplitudes = _amplitudes(samples[whole], capture.montage.rate)
    hum = _hum(samples, capture.montage.rate)
    units = _units(
        amplitudes[(amplitudes > _CONSTANT_UV) & (np.array(grades) != "railed")], max(hum.values())
    )
    yield units
    if units.advice:  # every further measure is in microvolts
        return
    yield _mains(hum, swamped="hum" in grades)
    for site, grade, amplitude in zip(capture.montage.sites, grades, amplitudes, strict=True):
        yield Finding(site, f"{grade}, {amplitude:.0f} uV", _ELECTRODE_ADVICE.get(grade))


def _rate(capture: Capture) -> Finding:
    declared, measured = capture.montage.rate, capture.measured_rate
    if measured is None:
        return Finding("rate", f"declared {declared:g} Hz, not measured", "it takes 5 s of unbroken signal")
    advice = (
        "make the sending program declare the true rate (a Daisy halves a Cyton's). If it does, samples "
        "are being lost before they are stamped: move the dongle closer"
    )
    wrong = abs(measured / declared - 1) > rate.TOLERANCE
    return Finding("rate", f"declared {declared:g} Hz, measured {measured:.1f} Hz", advice if wrong else None)


def _loss(share: float) -> Finding:
    advice = "bring the dongle into sight of the board on a USB extension, and charge the battery"
    return Finding("loss", f"{share:.1%} of samples", advice if share > _MOST_LOSS else None)


def _bursts(pauses: np.ndarray) -> Finding:
    long = pauses[pauses > _BURST_S]
    if long.sum() <= pauses.sum() / 2:
        return Finding("bursts", "none")
    advice = (
        "decisions come that much later. With a Cyton the cause is the FTDI dongle's latency timer, "
        f"which should be 1 ms: {ports.INSTALL_RULES}"
    )
    return Finding("bursts", f"samples come together every {1000 * np.median(long):.0f} ms", advice)


def _commonest(grades: list[Quality]) -> Quality:
    return Counter(grades).most_common(1)[0][0]


def _amplitudes(samples: np.ndarray, sample_rate: float) -> np.ndarray:
    """Each channel's deviation in a typical half second, which a drifting offset hardly touches."""
    pieces = np.array_split(samples, int(2 * len(samples) / sample_rate))
    return np.median([piece.std(axis=0) for piece in pieces], axis=0)


def _hum(samples: np.ndarray, sample_rate: float) -> dict[int, float]:
    """The worst channel's amplitude at 50 and at 60 Hz, or wherever a low rate folds them to."""
    steps = np.nan_to_num(np.diff(samples, axis=0), nan=0, posinf=0, neginf=0)  # free of offset and drift
    second = min(round(sample_rate), len(steps))
    pieces = steps[: len(steps) // second * second].reshape(-1, second, steps.shape[1])
    strengths = {}
    for hertz in map(int, MAINS_HZ):
        turn = 2 * np.pi * hertz / sample_rate
        amplitudes = 2 * np.abs(np.exp(1j * turn * np.arange(second)) @ pieces) / second
        strengths[hertz] = np.median(amplitudes, axis=0).max() / max(abs(2 * np.sin(turn / 2)), 0.1)
    return strengths


def _units(amplitudes: np.ndarray, hum: float) -> Finding:
    """`amplitudes` are those of the channels that are neither railed nor constant."""
    if not len(amplitudes):
        return Finding("units", "cannot be told without signal")
    typical = np.median(amplitudes)
    if typical < _PLAUSIBLE_UV[0]:
        guess = "volts" if typical < _PLAUSIBLE_UV[0] / 100 else "millivolts"
    elif amplitudes.min() > _PLAUSIBLE_UV[1] and hum < typical:
        guess = "raw counts, if the headset is being worn"
    else:
        return Finding("units", "microvolts")
    advice = 'have the stream declare its unit, or set `unit` ("V", "mV" or microvolts a count) in a profile'
    return Finding("units", f"a typical amplitude of {typical:.3g} suggests {guess}", advice)


def _mains(hum: dict[int, float], swamped: bool) -> Finding:
    hertz = max(hum, key=lambda key: hum[key])
    result = f"up to {hum[hertz]:.0f} uV at {hertz} Hz"
    if swamped:
        advice = "check the reference and ground electrodes, unplug the laptop's charger, move from cables"
        return Finding("mains", result, advice)
    stands_out = hum[hertz] > max(1, 3 * min(hum.values()))
    return Finding("mains", f"{result}, which is filtered out" if stands_out else "none to speak of")
