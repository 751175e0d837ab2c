"""Whether a wearing comes from the set-up that a bundle's cohort wore.

Whatever a set-up adds to everybody's signal makes strangers look alike, so no margin carries over.
"""

import numpy as np

from eegauthd.encoders.spectral import MOMENTS, SpectralFeatures
from eegauthd.identity.evidence import mean_of
from eegauthd.identity.model import Model


def fits_cohort(model: Model, mean: np.ndarray) -> bool:
    """`mean` is of spectral features. People differ far less than filters and references do, in two ways:
    how far the ends of the spectrum fall, and how much the channels have in common."""
    rules, cohort = model.rules.recognition, model.cohort
    if cohort is None:
        return False
    shapes, coherencies = _signs(model.features, np.vstack([mean, cohort.means]), rules.middle_hz)
    fall = mean_of(shapes[1:]) - shapes[0]
    filtered = (fall > rules.filtered).any() or (fall[-2:] - fall[-5:-3, None] > rules.rolled_off).any()
    referenced = (np.abs(mean_of(coherencies[1:]) - coherencies[0]) > rules.referenced).any()
    # A network cannot leave out a line, or a band that a filter has emptied.
    spoilt = model.embeds and (np.isnan(shapes[0]) & ~np.isnan(mean_of(shapes[1:]))).any()
    return not (filtered or referenced or spoilt or cohort.outlying(mean) > rules.outlying)


def _signs(
    features: SpectralFeatures, rows: np.ndarray, middle_hz: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log spectrum less its middle's, over channels; and its mean real coherency."""
    cut = features.channels * len(features.of_channel)
    spectra = mean_of(rows[:, :cut].reshape(len(rows), features.channels, -1).swapaxes(0, 1))[:, :-MOMENTS]
    middle = [middle_hz[0] <= f.band[0] < middle_hz[1] for f in features.of_channel[:-MOMENTS]]
    real = [f.kind == "real" for f in features.features]
    coherency = mean_of(rows[:, real].T, least=0) if any(real) else np.zeros(len(rows))
    return spectra - mean_of(spectra[:, middle].T, least=0)[:, None], coherency[:, None]
