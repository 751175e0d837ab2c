"""A bundle put to work on one headset."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
import numpy as np
import torch
from torch import nn

from eegauthd.dsp.frontend import Frontend
from eegauthd.dsp.montage import GENERIC, MAX_CHANNELS, Montage, columns_of, site_key
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders import universal
from eegauthd.encoders.base import IDENTITY, Encoder, Shape
from eegauthd.encoders.bundle import Bundle, Calibration, load_bundle, shipped_models
from eegauthd.encoders.registry import encoder_type
from eegauthd.encoders.whitening import Whitener
from eegauthd.errors import UserError
from eegauthd.identity.cohort import CohortScorer
from eegauthd.identity.pairwise import PairwiseScorer
from eegauthd.identity.scoring import Scorer

_FEW_WINDOWS = 4
_BATCH_VALUES, _NETWORK_BATCH = 50_000, 32  # larger batches fall out of the cache, at three times the cost


class Embedder:
    """From a source's samples to embeddings.

    `montage` has the sites in the order that `network` takes them, and `columns` says where they are among
    the source's. A `spectral` network, built on `SpectralFeatures`, does without a minority of bad
    channels and takes numpy arrays too.
    """

    def __init__(
        self, source: Montage, montage: Montage, signal: SignalSpec, network: nn.Module, spectral: bool
    ) -> None:
        self.montage, self.signal, self.network, self.spectral = montage, signal, network, spectral
        self.columns = columns_of(montage.sites, source.sites)
        self._graded = msgspec.structs.replace(montage, rails=source.rails or montage.rails)
        self._spare = (len(montage.sites) - 1) // 2 if spectral else 0

    def frontend(self, hop: float) -> Frontend:
        return Frontend(self._graded, self.signal, hop, columns=self.columns, spare=self._spare)

    def embed(self, windows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Windows of (channels, samples) to (windows, dimensions), on the CPU."""
        if self.spectral and len(windows) <= _FEW_WINDOWS:
            return self.network(np.array(windows))
        size = max(1, _BATCH_VALUES // windows[0].size) if self.spectral else _NETWORK_BATCH
        batches = (np.array(windows[start : start + size]) for start in range(0, len(windows), size))
        with torch.inference_mode():
            return np.concatenate([self.network(torch.from_numpy(batch)).numpy() for batch in batches])


class Model(Embedder):
    """Templates are tied to `id` and `montage`. Raises `UserError` if the bundle does not fit the headset."""

    scorer: Scorer

    def __init__(self, bundle: Bundle, source: Montage) -> None:
        self.bundle, self.id, self.name = bundle, bundle.id, bundle.name
        self._auxiliary: Encoder | None = None
        if bundle.montage is None:
            self._bind_universal(source)
        else:
            self._bind_trained(bundle.montage, source)

    @property
    def calibration(self) -> Calibration:
        if self.bundle.description.calibration is None:
            raise UserError(f"the model {self.name} has no thresholds")
        return self.bundle.description.calibration

    @torch.inference_mode()
    def labels(self, embedding: np.ndarray) -> dict[str, str]:
        """What the heads other than identity make of a window."""
        if self._auxiliary is None:
            return {}
        scores = self._auxiliary.classify(self._whitener.invert(torch.from_numpy(embedding[None])))
        heads = self.bundle.description.heads
        return {head: heads[head][int(row.argmax())] for head, row in scores.items() if head != IDENTITY}

    def _bind_universal(self, source: Montage) -> None:
        if source.rate < universal.MIN_RATE or len(source.sites) > MAX_CHANNELS:
            limits = f"up to {MAX_CHANNELS} channels at {universal.MIN_RATE:g} Hz or more"
            raise UserError(f"the model {self.name} takes {limits}, not {source}")
        montage = Montage(source.device, tuple(sorted(map(site_key, source.sites))), source.rate)
        features = universal.UniversalFeatures(len(montage.sites), source.rate)
        comparers = universal.Comparers()
        self.bundle.restore(comparers, "comparers")
        super().__init__(source, montage, features.signal, features, spectral=True)
        self.scorer = PairwiseScorer(comparers, len(montage.sites), features.pairs)

    def _bind_trained(self, montage: Montage, source: Montage) -> None:
        if not _fits(montage, source):
            raise UserError(
                f"the model {self.name} is calibrated for {montage}, not for {source}; `any` takes all"
            )
        description = self.bundle.description
        kind = encoder_type(description.arch)
        shape = Shape(len(montage.sites), montage.rate, description.heads)
        encoder = kind(shape, msgspec.convert(description.options, kind.options_type))  # type: ignore[call-arg]
        self._whitener = Whitener()
        self.bundle.restore(encoder, "encoder")
        self.bundle.restore(self._whitener, "whitener")
        network, channel_map = nn.Sequential(encoder.for_inference(), self._whitener), encoder.channel_map()
        super().__init__(source, montage, encoder.signal, network, spectral=encoder.fixed_features)
        self.scorer = CohortScorer(self._whitener, channel_map, self.bundle.weights["cohort"].numpy())
        if set(description.heads) - {IDENTITY}:
            self._auxiliary = encoder


def _fits(calibrated: Montage, source: Montage) -> bool:
    """A source that does not name its device is taken for the one whose sites and rate it has."""
    sites = set(map(site_key, calibrated.sites)) <= set(map(site_key, source.sites))
    return sites and source.rate == calibrated.rate and source.device in (calibrated.device, GENERIC)


def choose_model(name: str | None, montage: Montage) -> Model:
    """The model that is named, or else the one shipped for this headset, or else `any`."""
    if name is None:
        own = load_bundle(montage.device).montage if montage.device in shipped_models() else None
        name = montage.device if own and _fits(own, montage) else universal.ARCH
    return _bound(load_bundle(name), montage)


_bound = lru_cache(maxsize=16)(Model)
