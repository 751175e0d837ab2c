"""What a few seconds of signal say about the link and the electrodes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from eegauthd.dsp.filters import MAINS_HZ
from eegauthd.dsp.frame import Frame
from eegauthd.dsp.frontend import Frontend
from eegauthd.dsp.montage import Montage
from eegauthd.dsp.quality import STRETCH_S, QualityRules, grade
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.events import Quality
from eegauthd.sources import ports, rate
from eegauthd.sources.base import STALL_S, SourceError
from eegauthd.sources.profiles import StreamAdvice

JUDGED_S = 16  # of signal, in which the front end finds open and floating electrodes

_MAX_RATE, _WINDOW_S, _BAND_HZ = 256.0, 2.0, (0.7, 115.2)  # as the shipped models see the signal
_HOP_S, _LATELY_S = 0.2, 2.0
_OFTEN = 0.2  # of the time, for an electrode that comes and goes to count as dead
_MOST_LOSS = 0.02
_BURST_S = 0.25
_CONSTANT_UV = 1e-9  # rounding error
_ALIVE_UV = 3.0  # more than an amplifier's own noise
_PLAUSIBLE_UV = (0.1, 2000)  # a channel's typical amplitude
_LEAD_OFF_HZ = 31.25  # of the current with which an ADS1299, as in a Cyton, measures impedance
_LEAD_OFF_UV, _LEAD_OFF_OVER_NEIGHBOURS = 3.0, 5.0

_LEAVE_OUT = "or leave it out with - in its place in --sites, which `eegauthd setup` does for you"
_ELECTRODE_ADVICE: dict[Quality, str] = {
    "noisy": "sit still, relax jaw and forehead, and reseat the electrode; wet or gel it if it stays so",
    "flat": f"check its wire and that the channel is switched on, {_LEAVE_OUT}",
    "railed": f"it has no contact: part the hair and press it to the skin, {_LEAVE_OUT}",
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
    ended: float = 0.0  # on the clock of `arrivals`
    advice: StreamAdvice = field(default_factory=StreamAdvice)


def diagnose(capture: Capture) -> Iterator[Finding]:
    stream = _stream(capture)
    if stream:
        yield stream
    if not capture.chunks:
        return
    samples = np.concatenate(capture.chunks)
    whole = np.isfinite(samples).all(axis=1)
    if _is_normalised(samples[whole]):
        advice = "in the GUI's Networking widget, set the stream's data type to the raw time series"
        yield Finding("signal", "every value is from 0 to 1, as in the OpenBCI GUI's EMG stream", advice)
        return
    loss = _loss(1 - whole.mean())
    if not stream or capture.measured_rate:
        yield _rate(capture)
    yield loss
    if not loss.advice and not stream:  # gaps would pass for bursts
        yield _bursts(capture)
    spec = SignalSpec(min(capture.montage.rate, _MAX_RATE), _WINDOW_S, _BAND_HZ, notch=True)
    frames = Frontend(capture.montage, spec, _HOP_S).push(samples)
    frames = [frame for frame in frames if frame.fault not in ("settling", "no_samples")]
    if not frames or whole.sum() < capture.montage.rate:
        yield Finding("electrodes", "too little signal to judge", "listen for longer with --seconds")
        return
    grades = [_verdict([frame.quality[c] for frame in frames]) for c in range(samples.shape[1])]
    amplitudes = _amplitudes(samples[whole], capture.montage.rate)
    hum = {int(hertz): _line(samples, capture.montage.rate, hertz).max() for hertz in MAINS_HZ}
    units = _units(
        amplitudes[(amplitudes > _CONSTANT_UV) & (np.array(grades) != "railed")], max(hum.values())
    )
    yield units
    if units.advice:  # every further measure is in microvolts
        return
    yield _mains(hum, swamped="hum" in grades)
    yield from _lead_off(samples, capture.montage)
    yield from _head(frames[-1])
    for site, word, level in zip(
        capture.montage.sites, grades, _levels(samples[whole], capture.montage), strict=True
    ):
        if word == "flat" and level > _ALIVE_UV:
            yield Finding(site, f"open or floating, {level:.0f} uV", _ELECTRODE_ADVICE["railed"])
        else:
            yield Finding(site, f"{word}, {level:.0f} uV", _ELECTRODE_ADVICE.get(word))


def _head(last: Frame) -> Iterator[Finding]:
    """What the electrodes' own grades do not say."""
    if last.fault == "not_eeg":
        yield Finding("head", "the signal is not EEG", "check that the source is no test signal or generator")
    elif last.fault is None and not last.confirmed:
        advice = f"put the headset on, and listen for {JUDGED_S} s or more"
        yield Finding("head", "the signal is not known to come from a head", advice)
    elif last.time < JUDGED_S - _LATELY_S:
        yield Finding("head", f"a floating electrode may be missed in less than {JUDGED_S} s")


def _stream(capture: Capture) -> Finding | None:
    """What stopped the stream, unless it is a wrong rate, which has a finding of its own."""
    error = capture.error
    if error and (error.advice or error.reason != "rate_mismatch"):
        return Finding("stream", error.problem, error.advice or capture.advice.silence)
    pauses = np.diff([*capture.arrivals, capture.ended])
    if len(pauses) and pauses[-1] > max(STALL_S, 1.2 * pauses[:-1].max(initial=0)):
        return Finding("stream", f"no samples came in the last {pauses[-1]:.0f} s", capture.advice.silence)
    return None


def _is_normalised(samples: np.ndarray) -> bool:
    """EEG in volts is as small, but never varies by a hundredth."""
    return (
        bool(len(samples)) and samples.min() >= 0 and samples.max() <= 1 and np.ptp(samples, 0).max() > 0.01
    )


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


def _bursts(capture: Capture) -> Finding:
    pauses = np.diff(capture.arrivals)
    long = pauses[pauses > _BURST_S]
    if long.sum() <= pauses.sum() / 2:
        return Finding("bursts", "none")
    advice = capture.advice.bursts
    if capture.montage.device.startswith("cyton"):
        advice = f"set the FTDI dongle's latency timer to 1 ms: {ports.INSTALL_RULES}"
    advice = f"decisions come that much later, so {advice}"
    return Finding("bursts", f"samples come together every {1000 * np.median(long):.0f} ms", advice)


def _verdict(grades: list[Quality]) -> Quality:
    """An electrode's usual grade. One without a head is graded good until there is enough signal to tell."""
    lately = grades[-round(_LATELY_S / _HOP_S) :]
    if 2 * lately.count("flat") > len(lately) or grades.count("flat") > _OFTEN * len(grades):
        return "flat"
    return Counter(grades).most_common(1)[0][0]


def _levels(samples: np.ndarray, montage: Montage) -> np.ndarray:
    """Each channel's typical RMS, without the mains and the drift."""
    length = round(STRETCH_S * montage.rate)
    stretches = samples[: len(samples) // length * length].reshape(-1, length, samples.shape[1])
    gradings = grade(stretches.swapaxes(1, 2), length, montage, QualityRules())
    return np.median([found.rest for found in gradings], axis=0)


def _amplitudes(samples: np.ndarray, sample_rate: float) -> np.ndarray:
    """Each channel's deviation in a typical half second, which a drifting offset hardly touches."""
    pieces = np.array_split(samples, int(2 * len(samples) / sample_rate))
    return np.median([piece.std(axis=0) for piece in pieces], axis=0)


def _line(samples: np.ndarray, sample_rate: float, hertz: float) -> np.ndarray:
    """Each channel's amplitude at one frequency, or wherever a low rate folds it to, in a typical second."""
    steps = np.nan_to_num(np.diff(samples, axis=0), nan=0, posinf=0, neginf=0)  # free of offset and drift
    second = min(round(sample_rate), len(steps))
    pieces = steps[: len(steps) // second * second].reshape(-1, second, steps.shape[1])
    turn = 2 * np.pi * hertz / sample_rate
    amplitudes = 2 * np.abs(np.exp(1j * turn * np.arange(second)) @ pieces) / second
    return np.median(amplitudes, axis=0) / max(abs(2 * np.sin(turn / 2)), 0.1)  # undoes the difference's gain


def _lead_off(samples: np.ndarray, montage: Montage) -> Iterator[Finding]:
    below, line, above = (_line(samples, montage.rate, _LEAD_OFF_HZ + offset) for offset in (-3, 0, 3))
    found = line > np.maximum(_LEAD_OFF_UV, _LEAD_OFF_OVER_NEIGHBOURS * np.maximum(below, above))
    if found.any():
        sites = " ".join(np.array(montage.sites)[found])
        yield Finding(
            "lead-off",
            f"up to {line[found].max():.0f} uV at {_LEAD_OFF_HZ} Hz on {sites}",
            "the current of an impedance check is still on: end the check, or switch the board off and on",
        )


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
