"""What `train` and `evaluate` share."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from eegauthd.errors import UserError

_ARCHS = "brainprint (the default), tib-mpcl, bigru, ear-dnn, trinet or an installed plug-in"
Arch = Annotated[str | None, Option("--arch", help=f"{_ARCHS}; or any.")]
Archs = Annotated[str | None, Option("--arch", help=f"{_ARCHS}. Compare several as a,b,c.")]
RecipeFile = Annotated[
    Path | None,
    Option("--recipe", help="A TOML file of settings over the shipped ones, or `paper` for the paper's own."),
]
Overrides = Annotated[list[str] | None, Option("--set", help="One recipe setting, as key=value; repeatable.")]
Window = Annotated[float | None, Option("--window", help="The window's length in seconds.")]
Epochs = Annotated[int | None, Option("--epochs", min=1, help="How many epochs; brainprint needs none.")]
Seed = Annotated[int, Option("--seed", min=0, help="The same seed gives the same result.")]
Tasks = Annotated[str | None, Option("--task", help="Use only recordings of these tasks, such as EO,EC.")]
SamplesPerPerson = Annotated[
    int | None, Option("--samples-per-person", help="Learn from only this many seconds of each person.")
]
Compute = Annotated[str, Option("--compute", help="Where to train: auto, cpu or cuda.")]


def with_window(overrides: list[str] | None, window: float | None) -> list[str]:
    return [*(overrides or ()), *([] if window is None else [f"window={window}"])]


def refuse_options(given: Mapping[str, object], reason: str) -> None:
    """Refuse the first of these options that has a value."""
    for option, value in given.items():
        if value is not None:
            raise UserError(f"{option} does not apply: {reason}")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before the work, a file that cannot be written or that would overwrite another."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        if path.is_dir():
            raise UserError(f"cannot write {path}: it is a folder")
        if not path.resolve().parent.is_dir():
            raise UserError(f"cannot write {path}: there is no folder {path.resolve().parent}")
        if not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
            raise UserError(f"cannot write {path}: permission denied")
        if any(_same_file(path, other) for other in taken):
            raise UserError(f"cannot write {path}: this command also reads or writes it")
        taken.append(path)


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
