"""Copies of the models that people were enrolled with, so that replacing a model strands nobody."""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from eegauthd.dsp.montage import Montage
from eegauthd.encoders.bundle import DESCRIPTION, WEIGHTS, Bundle, load_bundle, shipped_models
from eegauthd.errors import UserError
from eegauthd.identity.model import Model, choose_model, is_for
from eegauthd.identity.template import Template
from eegauthd.paths import Paths
from eegauthd.store.private_files import locked, write_atomically

SHORT_ID = 12


def kept_path(paths: Paths, model_id: str) -> Path:
    return paths.state / "models" / model_id


def load_kept(paths: Paths, model_id: str) -> Bundle:
    folder = kept_path(paths, model_id)
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"the kept model {folder} is missing")
    if (bundle := load_bundle(folder)).id != model_id:
        raise UserError(f"the kept model {folder} has been replaced by another")
    return bundle


def keep_model(paths: Paths, model: Model) -> None:
    """Copy the model's bundle, unless a sound copy is there. Call it before saving an enrolment."""
    copy = kept_path(paths, model.id)
    try:
        with locked(copy.parent):
            if _is_kept(paths, model):
                return
            for file in (WEIGHTS, DESCRIPTION):
                write_atomically(copy / file, (model.bundle.path / file).read_bytes())
    except OSError as error:
        raise UserError(
            f"the model {model.bundle.path} was not copied to {copy}: {error.strerror}"
        ) from error
    if not _is_kept(paths, model):
        raise UserError(f"the model {model.bundle.path} was replaced while in use; reload and enrol again")


def _is_kept(paths: Paths, model: Model) -> bool:
    try:
        return bool(load_kept(paths, model.id))
    except UserError:
        return False


def drop_model(paths: Paths, model_id: str) -> None:
    shutil.rmtree(kept_path(paths, model_id), ignore_errors=True)


def model_for(
    paths: Paths, name: str | None, montage: Montage, templates: Iterable[Template]
) -> tuple[Model, list[str]]:
    """The model to use on a headset, and notes on the kept copies.

    Among the model asked for and the kept ones that may stand in for it, it is the one that most people were
    enrolled with.
    """
    enrolled: dict[str, list[Template]] = defaultdict(list)
    for template in templates:
        if not template.guest:
            enrolled[template.model].append(template)
    asked, notes = choose_model(name, montage), []
    candidates = [asked]
    for model_id in sorted(enrolled):
        try:
            bundle = asked.bundle if model_id == asked.id else load_kept(paths, model_id)
            if _may_stand_in(bundle, asked, montage, named=name is not None):
                candidates.append(choose_model(str(bundle.path), montage))
        except UserError as error:
            notes.append(str(error))
    served = {model: list(enrolled.get(model.id, ())) for model in candidates}
    if name is None and not asked.embeds:  # it can read the features of those with no kept model, too
        for model_id in enrolled.keys() - {model.id for model in candidates}:
            served[asked] += enrolled[model_id]

    def people(model: Model) -> int:
        return len({template.name for template in served[model] if model.channels_in(template) is not None})

    chosen = max(candidates, key=people)
    if chosen is not asked:
        # Only a network that was trained again under its old name needs its enrolments deleted.
        retire = f"run `eegauthd users retire {chosen.id[:SHORT_ID]}` and enrol again"
        notes.append(
            f"using the kept copy of {chosen.name} that people were enrolled with; to move to "
            f"{asked.name} {asked.id[:SHORT_ID]}, {retire if name else f'give `--model {asked.name}`'}"
        )
    return chosen, notes


def _may_stand_in(kept: Bundle, asked: Model, montage: Montage, *, named: bool) -> bool:
    """Spectral features serve any later model, so only embeddings and the user's own choice need a copy."""
    if kept.id == asked.id:
        return False
    if named:
        return kept.name == asked.name and kept.description.embeds and kept.montage == asked.bundle.montage
    return is_for(kept, montage) and (kept.description.embeds or kept.name not in shipped_models())
