"""A bundle put to work on one headset."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

import msgspec
import numpy as np

from eegauthd.dsp.frame import Frame
from eegauthd.dsp.frontend import Frontend
from eegauthd.dsp.montage import GENERIC, MAX_CHANNELS, Montage, columns_of, in_site_order, site_key
from eegauthd.encoders.bundle import ANY, Bundle, load_bundle, shipped_models
from eegauthd.encoders.embedder import Embedder, NetworkEmbedder
from eegauthd.encoders.spectral import spectral_features
from eegauthd.encoders.whitening import Prior, Whitening, diagonal_gains
from eegauthd.errors import UserError
from eegauthd.identity.evidence import Second
from eegauthd.identity.scoring import Cohort
from eegauthd.identity.template import FEATURE_TYPE, Rows, Template

MIN_RATE = 100.0
_PIECE_S = 60  # of signal, whose windows are held at once

Observation = tuple[Frame, Second | None]


class Model:
    """Raises `UserError` if the bundle does not fit the headset.

    `montage` has the sites in the model's order, and `columns` says where they are among the source's. The
    first of the `embedders` gives spectral features, by which every model follows a wearing. A model that
    recognises by embeddings of its own has a second.
    """

    def __init__(self, bundle: Bundle, source: Montage) -> None:
        self.bundle, self.id, self.name, self.rules = bundle, bundle.id, bundle.name, bundle.description.rules
        trained = bundle.montage
        if source.rate < MIN_RATE or len((trained or source).sites) > MAX_CHANNELS:
            limits = f"up to {MAX_CHANNELS} channels at {MIN_RATE:g} Hz or more"
            raise UserError(f"the model {self.name} takes {limits}, not {source}")
        if trained and not (fits(trained, source) and source.device in (trained.device, GENERIC)):
            raise UserError(
                f"the model {self.name} is calibrated for {trained}, not for {source}; `any` takes all"
            )
        self.source, self.montage = source, in_site_order(trained or source)
        self.columns = columns_of(self.montage.sites, source.sites)
        self._graded = msgspec.structs.replace(self.montage, rails=source.rails or (trained or source).rails)
        self.features = spectral_features(bundle.description.features, len(self.columns), source.rate)
        self.embedders = [Embedder.of_features(self.features)]
        try:
            self._load_weights()
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise UserError(
                f"the model {self.name} is damaged: its weights do not fit its architecture"
            ) from error

    @property
    def embeds(self) -> bool:
        return len(self.embedders) > 1

    def frontend(self, hop: float) -> Frontend:
        network = self.embedders[1].signal if self.embeds else None
        return Frontend(
            self._graded,
            self.features.signal,
            hop,
            network=network,
            columns=self.columns,
            rules=self.rules.contact,
        )

    def second(self, frame: Frame, rows: Sequence[np.ndarray]) -> Second:
        """From what the embedders made of a frame's windows."""
        assert frame.setup is not None
        spoilt = self.features.spoilt(frame.good, frame.setup)
        features = rows[0] if spoilt is None else np.where(spoilt, np.float32(np.nan), rows[0])
        good = frame.good_for_network
        embedding = None if good is None or len(rows) < 2 else self.embedders[1].without(~good, rows[1])
        return Second(features, embedding, frame)

    def observe(self, frontend: Frontend, blocks: Iterable[np.ndarray]) -> Iterator[Observation]:
        """Each frame of some samples, with its second if it has a window. The daemon's work, in line."""
        step = round(_PIECE_S * self.montage.rate)
        for piece in (
            block[start : start + step] for block in blocks for start in range(0, len(block), step)
        ):
            frames = frontend.push(piece)
            rows = [self._embedded(frames, k) for k in range(len(self.embedders))]
            for frame in frames:
                own = [next(row) for row in rows[: len(frame.windows)]]
                yield frame, self.second(frame, own) if own else None

    def trace(self, samples: np.ndarray, hop: float) -> list[Observation]:
        """All of a recording's observations, without the windows, to be gone through more than once."""
        observations = []
        for frame, second in self.observe(self.frontend(hop), [samples]):
            frame.windows = ()
            observations.append((frame, second))
        return observations

    def labels(self, embedding: np.ndarray) -> dict[str, str]:
        """What a network's heads other than identity make of a window."""
        network, heads = self.embedders[-1], self.bundle.description.heads
        if len(heads) < 2 or np.isnan(embedding).any() or not isinstance(network, NetworkEmbedder):
            return {}
        return {head: heads[head][k] for head, k in network.classify(embedding).items() if head != "identity"}

    def channels_in(self, template: Template) -> list[int] | None:
        """Where each of this model's channels is in a template, if that is from the same headset."""
        theirs, ours = template.montage, self.montage
        if (theirs.device, theirs.rate) == (ours.device, ours.rate):
            for sites in filter(None, (theirs.sites, template.renamed)):
                if tuple(sorted(sites)) == ours.sites:
                    return [sites.index(site) for site in ours.sites]
        return None

    def features_of(self, template: Template, rows: Rows) -> np.ndarray:
        """A wearing of a template that fits, as this model's features."""
        values, channels = rows.array(FEATURE_TYPE), self.channels_in(template)
        assert channels is not None
        if template.features == self.features.chosen and channels == sorted(channels):
            return values
        theirs = spectral_features(template.features, len(channels), self.montage.rate)
        return self.features.translate(values, theirs, channels)

    @cached_property
    def alone(self) -> Cohort:
        """The prior, and nobody to compare with."""
        return Cohort(
            self.whitening, np.zeros((0, self.features.size), np.float32), 0, self.rules.recognition
        )

    def cohort_of(
        self, whitening: Whitening, means: np.ndarray, variation: np.ndarray, people: int
    ) -> Cohort:
        """`variation` is one person's, on average."""
        rules = self.rules.whitening
        weight = rules.others_weight * people / (people + rules.others_half)
        return Cohort(whitening.adapted(variation, weight), means, people, self.rules.recognition)

    def _embedded(self, frames: Sequence[Frame], embedder: int) -> Iterator[np.ndarray]:
        """A row for each frame that has a window for that embedder, made in one batch."""
        windows = [frame.windows[embedder] for frame in frames if len(frame.windows) > embedder]
        return iter(self.embedders[embedder](windows) if windows else ())

    def _load_weights(self) -> None:
        bundle, description = self.bundle, self.bundle.description
        self.whitening = Whitening.of_prior(
            Prior(**bundle.part("prior")), self.features, self.rules.whitening
        )
        people = len(description.heads.get("identity", ()))
        self.cohort = self.embedding_cohort = None
        if own := bundle.part("cohort"):
            self.cohort = self.cohort_of(self.whitening, own["means"], own["variation"], people)
        if own := bundle.part("embeddings"):
            whitening = Whitening.of_gains(diagonal_gains(own["variation"], self.rules.whitening))
            self.embedding_cohort = self.cohort_of(whitening, own["means"], own["variation"], people)
        if description.embeds and bundle.montage:
            self.embedders.append(_own_embedder(bundle, columns_of(bundle.montage.sites, self.montage.sites)))


def _own_embedder(bundle: Bundle, order: list[int]) -> Embedder:
    description, montage = bundle.description, bundle.montage
    assert montage is not None
    if chosen := description.own_features:
        return Embedder.of_features(spectral_features(chosen, len(order), montage.rate), order)
    import torch

    from eegauthd.encoders.base import Shape
    from eegauthd.encoders.registry import encoder_type

    kind = encoder_type(description.arch)
    shape = Shape(len(order), montage.rate, description.heads)
    encoder = kind(shape, msgspec.convert(description.options, kind.options_type))  # type: ignore[call-arg]
    encoder.load_state_dict({key: torch.tensor(w) for key, w in bundle.part("encoder").items()})
    return NetworkEmbedder(encoder.eval().requires_grad_(False), order)


def fits(trained: Montage, source: Montage) -> bool:
    """Whether the source has the sites and the rate. That does not make it the same headset."""
    return (
        set(map(site_key, trained.sites)) <= set(map(site_key, source.sites)) and source.rate == trained.rate
    )


def is_for(bundle: Bundle, source: Montage) -> bool:
    """Whether a model may be used on this headset without being asked for by name."""
    return bundle.montage is None or (fits(bundle.montage, source) and bundle.montage.device == source.device)


def choose_model(name: str | None, montage: Montage) -> Model:
    """The model that is named, or else the one shipped for this headset, or else `any`."""
    if name is None:
        own = montage.device in shipped_models() and is_for(load_bundle(montage.device), montage)
        name = montage.device if own else ANY
    return _bound(load_bundle(name), montage)


_bound = lru_cache(maxsize=16)(Model)
