"""From a corpus to a bundle: fit the encoder, keep a cohort, set the margin."""

from collections.abc import Callable, Collection, Iterator, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from eegauthd.encoders.base import IDENTITY
from eegauthd.encoders.bundle import ANY, Bundle, Description, load_bundle
from eegauthd.encoders.trainer import Trainer
from eegauthd.encoders.whitening import Whitening, diagonal_gains
from eegauthd.errors import UserError
from eegauthd.identity.enrolment import MOST_BLOCKS
from eegauthd.identity.evidence import evenly, summarise, variation
from eegauthd.identity.model import Model
from eegauthd.training import calibrate as calibrating
from eegauthd.training.corpus import Corpus
from eegauthd.training.recipe import Recipe
from eegauthd.training.splits import training_set
from eegauthd.training.wearings import RecordedWearing, by_person, read_wearings

FEWEST_PEOPLE, FEWEST_TO_CALIBRATE = 3, 6
_MOST_FOLDS, _PEOPLE_TRIED = 5, 100
_MOST_MEANS, _MOST_ROWS, _MOST_WEIGHT = 96, 3000, 5


def train(
    corpus: Corpus,
    recipe: Recipe,
    trainer: Trainer,
    *,
    name: str,
    calibrate: bool = True,
    prior: Bundle | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> Bundle:
    """The margin must come from people who gave no weights. The `prior` and the rules are `any`'s by default.

    With fixed features, the cohort is made from many subsets of the people, and the bundle learns from all.
    A network is trained once, so a third of the people are kept from it.
    """
    people, fewest = corpus.people, FEWEST_TO_CALIBRATE if calibrate else FEWEST_PEOPLE
    if len(people) < fewest:
        raise UserError(f"training needs {fewest} people or more, and has {len(people)}")
    prior, encoder = prior or load_bundle(ANY), recipe.build(corpus.shape()).eval()
    # Few are held out at a time, or the models that set the margin would be far worse than the final one.
    folds = min(len(people) // 2, _MOST_FOLDS) if encoder.fixed_features else 3
    splits = list(_splits(people, folds, trainer.seed)) if calibrate else []
    weights = {key: w for key, w in prior.weights.items() if key.startswith("prior.")}
    if not encoder.fixed_features:
        splits = splits[:1]
        people = splits[0][0] if calibrate else people
        seen = corpus.only(people)
        data = training_set(seen, encoder.signal, recipe.samples_per_person)
        encoder = trainer.fit(lambda: recipe.build(seen.shape()), data)
        weights |= {f"encoder.{key}": w.numpy() for key, w in encoder.state_dict().items()}
    description = Description(
        name=name,
        arch=recipe.arch,
        options=msgspec.to_builtins(recipe.options),
        heads=encoder.shape.heads,
        montage=corpus.montage,
        window=encoder.signal.window,
        features=prior.description.features,
        rules=prior.description.rules,
        calibration=calibrating.PROVISIONAL,
    )
    bare = Model(Bundle(description, weights), corpus.montage)
    wearings = read_wearings(bare, corpus, notify)
    summaries = _Summaries(bare, wearings, recipe.samples_per_person)
    trials = calibrating.Trials()
    for number, (learners, strangers) in enumerate(splits, 1):
        notify(f"setting the margin, fold {number} of {len(splits)}")
        model = Model(summaries.bundle(learners), corpus.montage)
        trials.add(model, [wearing for wearing in wearings if wearing.person in strangers])
    bundle = summaries.bundle(people)
    if not calibrate:
        return bundle
    notify(note := calibrating.note(trials))
    calibration = calibrating.calibration(bare, trials)
    return Bundle(replace(bundle.description, calibration=calibration, notes=(note,)), bundle.weights)


def _splits(people: list[str], folds: int, seed: int) -> Iterator[tuple[list[str], list[str]]]:
    """People to learn from, and people to stand in for strangers. Small cohorts are shuffled more often."""
    random = np.random.default_rng(seed)
    for _ in range(min(3, 1 + _PEOPLE_TRIED // len(people))):
        order = random.permutation(people).tolist()
        for fold in range(folds):
            yield sorted(set(people) - set(order[fold::folds])), order[fold::folds]


class _Summaries:
    """Each person's recordings in brief, from which a bundle is made for any of the people."""

    def __init__(
        self, bare: Model, wearings: Sequence[RecordedWearing], seconds_a_person: int | None
    ) -> None:
        self._bare = bare
        self._parts: dict[str, dict[str, list[np.ndarray]]] = {}
        for part in ("cohort", "embeddings")[: len(bare.embedders)]:
            self._parts[part] = {}
            for person, own in by_person(wearings).items():
                left = seconds_a_person or np.iinfo(int).max
                for wearing in own:
                    rows = wearing.rows(embeddings=part == "embeddings")[:left]
                    left -= len(rows)
                    if rows:
                        self._parts[part].setdefault(person, []).append(
                            summarise(rows, bare.rules.block_s, MOST_BLOCKS)
                        )

    def bundle(self, people: Collection[str]) -> Bundle:
        bare, weights = self._bare, dict(self._bare.bundle.weights)
        for part, summaries in self._parts.items():
            own = [summaries[person] for person in people if person in summaries]
            if len(own) < 2:
                raise UserError(f"only {len(own)} of the people have usable signal")
            rows = (
                np.concatenate([variation(each, _MOST_ROWS // len(own) + 1) for each in own])
                / len(own) ** 0.5
            )
            # More recordings of each person show their variation better, so it counts more against the prior.
            rows *= np.clip(sum(map(len, own)) / len(own) - 1, 1, _MOST_WEIGHT) ** 0.5
            gains = diagonal_gains(rows, bare.rules.whitening)
            whitening = bare.whitening if part == "cohort" else Whitening.of_gains(gains)
            weights[f"{part}.variation"] = whitening.compressed(rows, bare.rules.whitening.rank)
            means = [
                mean
                for each in own
                for mean in evenly(np.array([w[0] for w in each]), 1 + _MOST_MEANS // len(own))
            ]
            weights[f"{part}.means"] = evenly(np.array(means), _MOST_MEANS)
        description = bare.bundle.description
        if len(people) < len(description.heads[IDENTITY]):
            description = replace(description, heads=description.heads | {IDENTITY: tuple(people)})
        return Bundle(description, weights)
