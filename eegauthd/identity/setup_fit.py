"""Whether a wearer's set-up is the one that a bundle's cohort was recorded with."""

import numpy as np

from eegauthd.encoders.spectral import MOMENTS, SLOPE_KURTOSIS, SpectralFeatures
from eegauthd.identity.evidence import mean_of
from eegauthd.identity.model import Model

_TOP, _BELOW_TOP = slice(-2, None), slice(-5, -3)  # among the fine bands


def fits_cohort(model: Model, mean: np.ndarray) -> bool:
    """`mean` is of spectral features. People differ far less than filters, references and amplifiers do: in
    how far the ends of the spectrum fall, how much the channels have in common, and how white the top is."""
    rules, cohort = model.rules.recognition, model.cohort
    if cohort is None:
        return False
    rows = np.vstack([mean, cohort.means])
    shapes = _shapes(model.features, rows, rules.middle_hz)
    fall = -_beyond_cohort(shapes)
    filtered = (fall > rules.filtered).any() or (fall[_TOP] - fall[_BELOW_TOP, None] > rules.rolled_off).any()
    coherency = _row_means(rows[:, [f.kind == "real" for f in model.features.features]])
    referenced = abs(_beyond_cohort(coherency)) > rules.referenced
    noise = np.nansum(_beyond_cohort(_signs_of_noise(model.features, rows)) * rules.noise_weights)
    # A network cannot leave out a line, or a band that a filter has emptied.
    spoilt = model.embeds and (np.isnan(shapes[0]) & ~np.isnan(mean_of(shapes[1:]))).any()
    outlying = cohort.outlying(mean) > rules.outlying
    return not (filtered or referenced or noise > rules.noisy or spoilt or outlying)


def _beyond_cohort(values: np.ndarray) -> np.ndarray:
    """The first row, less the mean of the others."""
    return values[0] - mean_of(values[1:])


def _row_means(values: np.ndarray) -> np.ndarray:
    """Along the last axis, of whatever is not NaN."""
    return mean_of(np.moveaxis(values, -1, 0), least=0) if values.size else np.zeros(values.shape[:-1])


def _by_channel(features: SpectralFeatures, rows: np.ndarray) -> np.ndarray:
    cut = features.channels * len(features.of_channel)
    return rows[:, :cut].reshape(len(rows), features.channels, -1)


def _shapes(features: SpectralFeatures, rows: np.ndarray, middle_hz: tuple[float, float]) -> np.ndarray:
    """Each row's log spectrum, over channels, less that of its middle."""
    spectra = mean_of(_by_channel(features, rows).swapaxes(0, 1))[:, :-MOMENTS]
    middle = [middle_hz[0] <= f.band[0] < middle_hz[1] for f in features.of_channel[:-MOMENTS]]
    return spectra - _row_means(spectra[:, middle])[:, None]


def _signs_of_noise(features: SpectralFeatures, rows: np.ndarray) -> np.ndarray:
    """(rows, 4), each of which white noise raises. It makes the slope Gaussian, and the top of the spectrum
    equal on all channels, unrelated between them, and high."""
    channels = _by_channel(features, rows)
    powers = channels[..., :-MOMENTS]
    top, below = _row_means(powers[..., _TOP]), _row_means(powers[..., _BELOW_TOP])
    spread = np.sqrt(_row_means((top - _row_means(top)[:, None]) ** 2))
    highest = max(f.band for f in features.of_pair)
    coherency = rows[:, [f == ("real", highest) for f in features.features]]
    kurtosis = _row_means(channels[..., SLOPE_KURTOSIS])
    return np.stack([-kurtosis, -spread, -_row_means(np.abs(coherency)), _row_means(top - below)], axis=1)
