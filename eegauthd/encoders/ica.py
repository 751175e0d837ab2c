"""Artifact removal by an ICA that is fitted once, on training data, so that it can run live."""

import warnings

import numpy as np
import torch

ARTIFACT_KURTOSIS = 5.0  # blinks and electrode pops are far more peaked than EEG, whose excess is near 0
MAX_REMOVED_SHARE = 0.25
_MAX_SAMPLES = 100_000


def artifact_filter(signal: torch.Tensor) -> torch.Tensor:
    """The (channels, channels) matrix that takes the most peaked components out of (channels, samples)."""
    from scipy.stats import kurtosis
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    samples = signal[:, torch.randperm(signal.shape[1])[:_MAX_SAMPLES]].T
    rank = int(torch.linalg.matrix_rank(samples - samples.mean(0), rtol=1e-4))
    identity = torch.eye(len(signal))
    if not (most := int(rank * MAX_REMOVED_SHARE)):
        return identity
    ica = FastICA(rank, random_state=int(torch.randint(2**31, ())))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(all="ignore"):
        # Neither near-Gaussian components, which never settle, nor those beyond the rank are removed.
        peakedness = kurtosis(ica.fit_transform(samples.double().numpy()))
    artifacts = [k for k in np.argsort(-peakedness)[:most] if peakedness[k] > ARTIFACT_KURTOSIS]
    return identity - torch.from_numpy(ica.mixing_[:, artifacts] @ ica.components_[artifacts]).float()
