"""The continuous protocol: whole wearings from a cold start, through the default decisions."""

from collections import defaultdict
from collections.abc import Iterable

from eegauthd.config import Decision
from eegauthd.evaluation.folds import Fold, divide, enrol
from eegauthd.evaluation.metrics import median, share
from eegauthd.evaluation.splicing import join
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.decider import Decider
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import Model
from eegauthd.identity.offline import Observation, trace

_SETTINGS = Decision()
_FIGURES = (
    "impostors_admitted",
    "genuine_admitted",
    "impostors_admitted_all_enrolled",
    "impostors_admitted_joined",
)


def continuous(folds: Iterable[Fold], *, enrol_days: int = 1) -> dict[str, object]:
    wearings: dict[str, list[tuple[str, float | None]]] = defaultdict(list)
    for model, corpus in folds:
        templates = enrol(model, corpus, enrol_days, _SETTINGS.hop)
        alone = {template.name: Gallery(model, [template]) for template in templates}
        for person in corpus.people:
            _, probes = divide(corpus, person, enrol_days)
            everybody_else = Gallery(model, [template for template in templates if template.name != person])
            for entry in probes:
                observations = trace(model, corpus.samples(entry), _SETTINGS.hop)
                for name, gallery in alone.items():
                    figure = "genuine_admitted" if name == person else "impostors_admitted"
                    wearings[figure].append((person, _admitted_at(model, gallery, observations)))
                admitted = _admitted_at(model, everybody_else, observations)
                wearings["impostors_admitted_all_enrolled"].append((person, admitted))
            runs = [corpus.samples(entry) for entry in corpus.only([person]).entries]
            joined = trace(model, join(runs, corpus.montage.rate), _SETTINGS.hop)
            for name, gallery in alone.items():
                if name != person:
                    wearings["impostors_admitted_joined"].append(
                        (person, _admitted_at(model, gallery, joined))
                    )

    figures: dict[str, object] = {}
    for figure in _FIGURES:
        people = [person for person, _ in wearings[figure]]
        figures |= share(figure, [time is not None for _, time in wearings[figure]], people)
        figures[f"{figure}_of"] = len(people)
    return figures | median(
        "seconds_to_admit", [(p, t) for p, t in wearings["genuine_admitted"] if t is not None]
    )


def _admitted_at(model: Model, gallery: Gallery, observations: Iterable[Observation]) -> float | None:
    decider = Decider(model, gallery, _SETTINGS, Backoff(), None)
    return next(
        (frame.time for frame, e in observations if decider.step(frame, e).state == "authenticated"), None
    )
