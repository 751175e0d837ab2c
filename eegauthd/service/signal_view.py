"""A window, thinned for the dashboard."""

from collections.abc import Mapping

import numpy as np

from eegauthd.control import SignalView

_POINTS = 64
_BANDS = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}


def view_of(window: np.ndarray, rows: Mapping[str, int], rate: float) -> SignalView:
    """`window` is (channels, samples) in microvolts, and `rows` says where each site is in it."""
    channels, samples = window.shape
    window = window.astype(float)
    step = -(-samples // _POINTS)
    traces = window[:, samples % step :].reshape(channels, -1, step).mean(axis=2).round(1)
    spectrum = (np.abs(np.fft.rfft(window * np.hanning(samples))) ** 2).sum(axis=0)
    hertz = np.fft.rfftfreq(samples, 1 / rate)
    power = {band: spectrum[(low <= hertz) & (hertz < high)].sum() for band, (low, high) in _BANDS.items()}
    total = sum(power.values()) or 1.0
    return SignalView(
        traces={site: traces[row].tolist() for site, row in rows.items()},
        band_power={band: round(float(value / total), 3) for band, value in power.items()},
    )
