"""The models in use and their galleries, kept up to date with the template store."""

import logging
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from eegauthd.dsp.montage import Montage
from eegauthd.encoders.bundle import load_bundle
from eegauthd.errors import UserError
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import Model
from eegauthd.identity.session import Session
from eegauthd.identity.template import Enrolment, Template
from eegauthd.paths import Paths
from eegauthd.service.runner import Runner, check_compute
from eegauthd.sources.simulator import Wearer
from eegauthd.store.enrolments import save_enrolment
from eegauthd.store.kept_models import model_for
from eegauthd.store.templates import TemplateStore

_POLL_S = 0.5
_PROBLEMS_SHOWN = 5
_SIMULATED_GUESTS, _SIMULATED_GUEST_S = 5, 40

log = logging.getLogger(__name__)


class RecogniserKey(NamedTuple):
    """Headsets with the same of these share a recogniser."""

    model_name: str | None
    montage: Montage
    simulated: bool = False


@dataclass(frozen=True)
class Recogniser:
    model: Model
    runners: tuple[Runner, ...]  # one for each of the model's embedders
    gallery: Gallery
    notes: tuple[str, ...]


class Recognisers:
    """Its methods may take seconds, so the worker calls none of them: it only reads `current`."""

    def __init__(self, paths: Paths, compute: str, load: int) -> None:
        self.current: dict[RecogniserKey, Recogniser] = {}  # each is replaced whole, so reading needs no lock
        self._paths, self._compute, self._load = paths, compute, load
        self._store = TemplateStore(paths)
        self._lock = threading.RLock()  # it also keeps two threads from importing torch at once
        self._stamp: object = object()
        self._templates: list[Template] = []
        self._problems: list[str] = []

    def preload(self, model_names: Iterable[str | None]) -> None:
        """Refuse a missing GPU or a damaged bundle before any headset turns up."""
        with self._lock:
            check_compute(self._compute)
            for name in set(filter(None, model_names)):
                load_bundle(name)

    def prepare(self, key: RecogniserKey) -> Recogniser:
        """UserError says that the model does not fit."""
        with self._lock:
            self.refresh()
            if key not in self.current:
                self.current[key] = self._build(key, earlier=None)
            return self.current[key]

    def refresh(self) -> None:
        with self._lock:
            if (stamp := self._store.stamp(watch_all=bool(self._problems))) == self._stamp:
                return
            self._stamp = stamp
            self._templates, problems = self._store.load()
            if more := len(problems[_PROBLEMS_SHOWN:]):
                problems[_PROBLEMS_SHOWN:] = [f"{more} more templates are left out"]
            for problem in problems:
                if problem not in self._problems:
                    log.warning("%s", problem)
            self._problems = problems
            for key, earlier in list(self.current.items()):
                self.current[key] = self._build(key, earlier)

    def watch(self, stopping: threading.Event) -> None:
        while not stopping.wait(_POLL_S):
            self.refresh()

    def enrol(self, key: RecogniserKey, model: Model, name: str | None, enrolment: Enrolment) -> None:
        current = self.prepare(key)
        gallery = current.gallery if current.model is model else Gallery(model, self._templates)
        save_enrolment(self._paths, model, gallery, name, enrolment)
        self.refresh()

    def _build(self, key: RecogniserKey, earlier: Recogniser | None) -> Recogniser:
        try:
            model, notes = model_for(self._paths, key.model_name, key.montage, self._templates)
        except UserError as error:
            if earlier is None:
                raise
            model, notes = earlier.model, [f"the model on disk cannot be used: {error}"]
        if earlier and earlier.model.id == model.id:
            model, runners = earlier.model, earlier.runners
        else:
            runners = tuple(Runner(embedder, self._compute, self._load) for embedder in model.embedders)
        gallery = Gallery(model, [*self._templates, *(_simulated_guests(model) if key.simulated else ())])
        notes = [note for note in notes if not any(note in problem for problem in self._problems)]
        return Recogniser(model, runners, gallery, (*notes, *gallery.notes(), *self._problems))


@lru_cache(maxsize=4)
def _simulated_guests(model: Model) -> list[Template]:
    """They are never stored, and serve only `sim:` sources."""
    session, count = Session.of(model), round(_SIMULATED_GUEST_S * model.source.rate)
    wearers = (Wearer(f"simulated guest {number}", model.source) for number in range(_SIMULATED_GUESTS))
    return [
        session.gallery.template(
            f"simulated-{number}", session.enrolment([wearer.samples(count)]), guest=True
        )
        for number, wearer in enumerate(wearers)
    ]
