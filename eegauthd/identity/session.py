"""The one path from samples to events, and the library's front door."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from eegauthd.config import Decision, Stream
from eegauthd.control import MIN_ENROLMENT_S, MIN_GUEST_S, check_name
from eegauthd.dsp.frame import Frame
from eegauthd.dsp.frontend import Frontend
from eegauthd.errors import UserError
from eegauthd.events import Event
from eegauthd.identity.announcer import Announcer, Run
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.enrolment import Enroller
from eegauthd.identity.evidence import Second, probe_of
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import Model, choose_model
from eegauthd.identity.replay import ReplayMemory
from eegauthd.identity.template import Enrolment
from eegauthd.identity.wearing import Wearing
from eegauthd.sources.layout import Metadata, layout
from eegauthd.sources.profiles import load_profiles

Samples = Any  # (n, channels) microvolts with NaN where lost, or an MNE `Raw`
MOST_LEARNT = 30  # wearings of one person on one headset; the oldest gives way


def guest_name() -> str:
    return f"guest-{secrets.token_hex(3)}"


class Session:
    """Says who wears one headset. It is all in memory, with no sockets, threads or clock, and is not live.

    `device` names a shipped headset profile, and `model` a shipped model or a bundle's folder. `settings` are
    the keys of `[decision]` in the config. Bad input raises `eegauthd.errors.UserError`.
    """

    wearing: Wearing
    _frontend: Frontend | None
    _labels: dict[str, str]
    _sites: tuple[str, ...]
    _columns: list[int]

    def __init__(
        self,
        sites: Sequence[str],
        rate: float,
        device: str | None = None,
        model: str | Path | None = None,
        **settings: Any,
    ) -> None:
        if np.ndim(sites) != 1 or not all(isinstance(site, str) for site in sites):
            raise UserError("`sites` is a list of electrode names, such as ['TP9', 'TP10']")
        if not (isinstance(rate, Real) and 0 < rate <= 1e5):
            raise UserError(f"`rate` must be from 0 to 100,000 Hz, not {rate!r}")
        try:
            plain = {key: v.item() if isinstance(v, np.generic) else v for key, v in settings.items()}
            decision = msgspec.convert(plain, Decision)
        except msgspec.ValidationError as error:
            raise UserError(f"a setting is not valid: {error}") from error
        metadata = Metadata(labels=tuple(map(str, sites)), rate=float(rate))
        montage, columns = layout(metadata, Stream(device=device), load_profiles(None))
        self._bind(choose_model(None if model is None else str(model), montage), decision)
        self._sites, self._columns = tuple(sites), columns
        self._start()

    @classmethod
    def from_raw(
        cls, raw: Any, device: str | None = None, model: str | Path | None = None, **settings: Any
    ) -> Self:
        """For the EEG channels of an MNE `Raw`, but those marked bad. Every method then takes a `Raw`."""
        kinds = zip(raw.ch_names, raw.get_channel_types(), strict=True)
        sites = [name for name, kind in kinds if kind == "eeg" and name not in raw.info["bads"]]
        return cls(sites, raw.info["sfreq"], device, model, **settings)

    @classmethod
    def of(
        cls,
        model: Model,
        gallery: Gallery | None = None,
        settings: Decision | None = None,
        *,
        announcer: Announcer | None = None,
        backoff: Backoff | None = None,
        replay: ReplayMemory | None = None,
        on_learnt: Callable[[str, Enrolment], object] | None = None,
    ) -> Self:
        """For a model that is bound already. The daemon keeps the rest itself, and so passes it in."""
        session = cls.__new__(cls)
        session._bind(model, settings or Decision(), gallery)
        session._start(announcer, backoff, replay, on_learnt)
        return session

    def enroll(self, name: str, samples: Samples) -> None:
        """Add one wearing to a person's template."""
        self._add(check_name(name), self.enrolment([self._array(samples)]), guest=False)

    def add_guest(self, samples: Samples) -> None:
        """Add a minute or so of somebody else, who is never admitted. Three guests let EEG admit an owner."""
        self._add(guest_name(), self.enrolment([self._array(samples)], least=MIN_GUEST_S), guest=True)

    def push(self, samples: Samples) -> list[Event]:
        """The events that these samples complete. How a recording is cut into pushes changes nothing."""
        return list(self.play([self._array(samples)]))

    def vouch(self, name: str, *, learn: bool | None = None) -> None:
        """Bind a name to the wearer. By default, the wearing is learnt if they have enrolled."""
        name = check_name(name)
        learn = self.settings.learn and name in self.gallery.names if learn is None else learn
        self.wearing.vouch(name, learns=learn)

    def reset(self) -> None:
        """As if just started. Enrolments and guests stay."""
        self.wearing.end("stopped")
        self._start()

    def embed(self, samples: Samples) -> np.ndarray:
        """(seconds, dimensions): the model's embedding of each usable second, with NaN where left out."""
        seconds = self._seconds(samples)
        rows = (
            [s.embedding for s in seconds if s.embedding is not None]
            if self.model.embeds
            else [s.features for s in seconds]
        )
        if not rows:
            raise UserError("this model needs every electrode to be good")
        return np.array(rows)

    def scores(self, samples: Samples) -> dict[str, float]:
        """How like each enrolled person the samples are, taken as one probe. Higher is more alike."""
        seconds = self._seconds(samples)
        features, embedding = probe_of(seconds)
        probe = features[None], None if embedding is None else embedding[None], len(seconds)
        return {n: self.gallery.compare(n, *probe).score.item() for n in self.gallery.names}

    def enrolment(
        self, blocks: Iterable[np.ndarray], seconds: float = np.inf, least: float = MIN_ENROLMENT_S
    ) -> Enrolment:
        """From the first usable `seconds` of a recording. It is not added."""
        observations = self.model.observe(self.model.frontend(self.settings.hop), blocks)
        return Enroller(self.model, least).take(observations, seconds)

    def play(self, blocks: Iterable[np.ndarray], vouch: str | None = None) -> Iterator[Event]:
        """`push`, lazily. `vouch` is done at the first good signal."""
        self._frontend = self._frontend or self.model.frontend(self.settings.hop)
        for frame, second in self.model.observe(self._frontend, blocks):
            self.wearing.step(frame, second)
            if vouch is not None and self.wearing.refusal() is None:
                self.vouch(vouch)
                vouch = None
            yield self.announce(frame.time, frame, second)

    def step(self, time: float, frame: Frame, second: Second | None) -> Event:
        """The second half of `push`, for a daemon that embeds many headsets' windows in one batch."""
        self.wearing.step(frame, second)
        return self.announce(time, frame, second)

    def announce(self, time: float, frame: Frame, second: Second | None = None) -> Event:
        if self._announcer.labels and frame.due:
            self._labels = (
                {} if second is None or second.embedding is None else self.model.labels(second.embedding)
            )
        return self._announcer.decision(time, self.wearing.verdict, self.wearing.number, frame, self._labels)

    def set_gallery(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.wearing.set_gallery(gallery)

    def _bind(self, model: Model, settings: Decision, gallery: Gallery | None = None) -> None:
        self.model, self.settings = model, settings
        self.gallery = Gallery(model) if gallery is None else gallery
        self._sites, self._columns = model.source.sites, list(range(len(model.source.sites)))

    def _start(
        self,
        announcer: Announcer | None = None,
        backoff: Backoff | None = None,
        replay: ReplayMemory | None = None,
        on_learnt: Callable[[str, Enrolment], object] | None = None,
    ) -> None:
        self._announcer = announcer or Announcer(Run(), Stream().name, live=False)
        self._announcer.use(self.model)
        self._frontend = None
        self._labels = {}
        backoff, on_learnt = backoff or Backoff(), on_learnt or self._learn
        self.wearing = Wearing(self.model, self.gallery, self.settings, backoff, replay, on_learnt)

    def _learn(self, name: str, enrolment: Enrolment) -> None:
        with suppress(UserError):
            self.gallery.check_learnt(name, enrolment)
            learnt = [
                t for t in self.gallery.templates if t.name == name and t.enrolments[0].origin == "learnt"
            ]
            kept = [t for t in self.gallery.templates if t not in learnt[: 1 - MOST_LEARNT]]
            self.set_gallery(Gallery(self.model, [*kept, self.gallery.template(name, enrolment)]))

    def _add(self, name: str, enrolment: Enrolment, *, guest: bool) -> None:
        self.gallery.check_new(enrolment, guest=guest)
        template = self.gallery.template(name, enrolment, guest=guest)
        self.set_gallery(Gallery(self.model, [*self.gallery.templates, template]))

    def _seconds(self, samples: Samples) -> list[Second]:
        seconds = [
            second for _, second in self.model.trace(self._array(samples), self.settings.hop) if second
        ]
        if not seconds:
            raise UserError("these samples hold no usable second of signal")
        return seconds

    def _array(self, samples: Samples) -> np.ndarray:
        if hasattr(samples, "get_data"):
            missing = [site for site in self._sites if site not in samples.ch_names]
            if missing or abs(samples.info["sfreq"] / self.model.source.rate - 1) > 0.01:
                raise UserError(f"this recording is not from {self.model.source}")
            samples = 1e6 * samples.get_data(list(self._sites)).T  # MNE keeps volts
        try:
            array = np.asarray(samples, dtype=float)
        except (TypeError, ValueError) as error:
            raise UserError(f"the samples are not numbers: {error}") from error
        if array.ndim != 2 or array.shape[1] != len(self._sites):
            raise UserError(f"the samples must have the shape (n, {len(self._sites)}), not {array.shape}")
        return array if self._columns == list(range(array.shape[1])) else array[:, self._columns]
