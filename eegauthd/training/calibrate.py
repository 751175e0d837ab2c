"""Sets a trained model's margin, from the best scores of strangers whom its weights never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from eegauthd.control import MAX_ENROLMENT_S
from eegauthd.encoders.bundle import Calibration
from eegauthd.identity.enrolment import make_enrolment
from eegauthd.identity.evidence import mean_of
from eegauthd.identity.gallery import Gallery, guests_calibration
from eegauthd.identity.model import Model
from eegauthd.training.wearings import RecordedWearing, by_person

FEWEST_PEOPLE = 5
PROVISIONAL = Calibration(0.0, 0.0, 1.0, 0.0)  # lets a model score as it will once it has a margin
# A stranger must pass both, and the trials make more attempts than a wearing does.
_CHANCE, _RAW_CHANCE = 0.013, 0.025
_MARGIN = 0.3  # of the way from the tail's centre to the threshold, over the square root of the people
_SHOWN_BY = 4  # a chance is shown by the trials once so many of them exceed it
_TAIL_SPAN = 8  # the tail's slope is taken between that chance and so many times it
_FEW, _ENOUGH = 12, 24  # people: too few to show a tail, and enough to do without the general margin
_MOST_ATTEMPTS, _MOST_RECORDINGS = 6, 3
_NEAR_QUANTILE = 0.7


@dataclass
class Trials:
    """Of each stranger's recording against each owner. Several folds' trials may be pooled."""

    people: set[str] = field(default_factory=set)
    scores: list[float] = field(default_factory=list)  # the best of each
    raw_scores: list[float] = field(default_factory=list)
    nearness: list[float] = field(default_factory=list)

    def add(self, model: Model, wearings: Sequence[RecordedWearing]) -> None:
        """Enrol each person on their first recording, and let the others try to get in, again and again."""
        people, empty = by_person(wearings), Gallery(model)
        probes = [(w.person, *_looks(model, w)) for own in people.values() for w in own[:_MOST_RECORDINGS]]
        for name, own in people.items():
            gallery = Gallery(
                model, [empty.template(name, make_enrolment(model, own[0].seconds[:MAX_ENROLMENT_S]))]
            )
            verifier = gallery.verifier(name)
            for person, means, lengths in probes:
                if person != name and verifier.calibration and len(means):
                    found = verifier.reference.compare(means, lengths)
                    self.people |= {name, person}
                    self.scores.append(float(found.score.max()))
                    self.raw_scores.append(float(found.raw_score.max()))
                    self.nearness.append(float(found.near.max()))


def _looks(model: Model, wearing: RecordedWearing) -> tuple[np.ndarray, np.ndarray]:
    """The probes of attempts made back to back, and their lengths."""
    rows, looks = np.array(wearing.rows(model.embeds)), model.rules.recognition.looks_s
    spans = [
        (k * looks[-1], n) for k in range(_MOST_ATTEMPTS) for n in looks if k * looks[-1] + n <= len(rows)
    ]
    return np.array([mean_of(rows[start : start + n]) for start, n in spans]), np.array([n for _, n in spans])


def calibration(model: Model, trials: Trials) -> Calibration | None:
    """Few people cannot show a tail at all. With spectral features the margin is then at least that for
    guests, which was set on many headsets. Embeddings have none such, so theirs is widened, or not given.
    """
    people = len(trials.people)
    if people < FEWEST_PEOPLE:
        return None
    general = guests_calibration(model, people)
    margin, spread = _level(trials.scores, people, _CHANCE)
    raw_margin, _ = _level(trials.raw_scores, people, _RAW_CHANCE)
    if model.embeds:
        margin += (margin - float(np.median(trials.scores))) * max(0.0, _FEW / people - 1)
    else:
        margin = max(margin, float(np.interp(people, [_FEW, _ENOUGH], [general.margin, margin])))
    per_decade = max(general.per_decade, float(spread * (ndtri(0.01) - ndtri(0.001))))
    return Calibration(margin, raw_margin, per_decade, float(np.quantile(trials.nearness, _NEAR_QUANTILE)))


def _level(peaks: list[float], people: int, chance: float) -> tuple[float, float]:
    """What `peaks` exceed with this chance, with a margin that shrinks with people; and their tail's spread.

    As far as the pairs of people can show, it is a quantile. Beyond, the tail goes on as a normal one.
    """
    edge = float(np.clip(_SHOWN_BY / (people * (people - 1) / 2), chance, 0.1))
    inner = min(_TAIL_SPAN * edge, 0.5)
    low, high, level = np.quantile(peaks, [1 - inner, 1 - edge, 1 - chance])
    spread = (high - low) / (ndtri(inner) - ndtri(edge))
    level = max(level, high + spread * (ndtri(edge) - ndtri(chance)))
    return float(level - _MARGIN * spread * ndtri(chance) / people**0.5), float(spread)


def note(trials: Trials) -> str:
    people = len(trials.people)
    if people < FEWEST_PEOPLE:
        return f"only {people} people were left to set a margin on, so the model needs guests"
    shown = min(1.0, _SHOWN_BY / (people * (people - 1) / 2))
    return (
        f"thresholds come from {people} people, who can show a false-accept rate down to about {shown:.1%}; "
        "lower rates are extrapolated, and have not been tested"
    )
