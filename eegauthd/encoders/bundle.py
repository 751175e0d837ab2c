"""A trained model on disk: a folder with `model.json` and `weights.safetensors`."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import msgspec
import safetensors.torch
import torch
from torch import nn

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError

FORMAT = 1
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
MAX_BYTES = 2**30


class Calibration(msgspec.Struct, frozen=True):
    """Thresholds, from people whom the weights never saw.

    A stranger's best score in a wearing exceeds `admit[k]` with a chance of 10 ** -(1 + k / 4) at most.
    For each of the tracker's tests, `lock` is the likeness below which trust ends and `usual` is a
    wearer's median.
    """

    admit: Annotated[tuple[float, ...], msgspec.Meta(min_length=2)]
    reject: float  # a stranger's median score
    lock: tuple[float, ...]
    usual: tuple[float, ...]


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """`montage` is None for a model that takes any, whose `heads` lists its training people by device.

    `calibration` is None for a model that only gives scores.
    """

    format: int = FORMAT
    name: str
    arch: str
    options: dict[str, Any] = {}
    heads: dict[str, tuple[str, ...]] = {}
    montage: Montage | None = None
    window: float
    calibration: Calibration | None = None
    notes: tuple[str, ...] = ()
    checksum: str = ""  # SHA-256 of the weights and of all the above


@dataclass(frozen=True, eq=False)
class Bundle:
    description: Description
    weights: dict[str, torch.Tensor]
    folder: Path | None = None

    @property
    def name(self) -> str:
        return self.description.name

    @property
    def montage(self) -> Montage | None:
        return self.description.montage

    @property
    def path(self) -> Path:
        assert self.folder is not None, "the bundle has not been saved"
        return self.folder

    @cached_property
    def id(self) -> str:
        return (self.description.checksum or self.sealed()[0].checksum)[:32]

    def sealed(self) -> tuple[Description, bytes]:
        """The description with its checksum, and the weights as they are saved."""
        weights = safetensors.torch.save(self.weights)
        checksum = _checksum(msgspec.json.encode(self.description), weights)
        return msgspec.structs.replace(self.description, checksum=checksum), weights

    def restore(self, module: nn.Module, prefix: str) -> None:
        """Load the weights that `collect` took from a module under this name."""
        own = {
            key.removeprefix(f"{prefix}."): w
            for key, w in self.weights.items()
            if key.startswith(f"{prefix}.")
        }
        try:
            module.load_state_dict(own)
        except (KeyError, RuntimeError) as error:
            raise UserError(
                f"the model {self.name} is damaged: its weights do not fit its architecture"
            ) from error
        module.eval().requires_grad_(False)


def collect(**modules: nn.Module) -> dict[str, torch.Tensor]:
    return {key: w.clone().contiguous() for key, w in nn.ModuleDict(modules).state_dict().items()}


def save_bundle(bundle: Bundle, folder: Path) -> None:
    description, weights = bundle.sealed()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(weights)
    (folder / DESCRIPTION).write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")


def shipped_models() -> dict[str, Path]:
    root = Path(str(files("eegauthd.pretrained")))
    return {file.parent.name: file.parent for file in sorted(root.glob(f"*/{DESCRIPTION}"))}


def load_bundle(name: str | Path) -> Bundle:
    """A shipped model by name, or the bundle in a folder."""
    shipped = shipped_models()
    folder = shipped.get(str(name), Path(name).expanduser().absolute())
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"{name} is neither a bundle's folder nor a shipped model ({', '.join(shipped)})")
    try:
        stamps = [(folder / file).stat() for file in (DESCRIPTION, WEIGHTS)]
        if sum(stamp.st_size for stamp in stamps) > MAX_BYTES:
            raise UserError(f"the bundle {folder} is larger than {MAX_BYTES >> 20} MiB")
        return _read(folder, tuple((stamp.st_ino, stamp.st_mtime_ns, stamp.st_size) for stamp in stamps))
    except (OSError, msgspec.DecodeError, safetensors.SafetensorError) as error:
        raise UserError(f"the bundle {folder} is damaged: {error}") from error


class _Version(msgspec.Struct):
    format: int


@lru_cache(maxsize=16)
def _read(folder: Path, _stamps: object) -> Bundle:
    text, weights = (folder / DESCRIPTION).read_bytes(), (folder / WEIGHTS).read_bytes()
    if (version := msgspec.json.decode(text, type=_Version).format) != FORMAT:
        raise UserError(f"the bundle {folder} has format {version}, and this eegauthd reads format {FORMAT}")
    description = msgspec.json.decode(text, type=Description)
    if description.checksum != _checksum(text, weights):
        raise UserError(f"the bundle {folder} is damaged: its files do not match their checksum")
    return Bundle(description, safetensors.torch.load(weights), folder)


def _checksum(description: bytes, weights: bytes) -> str:
    """Over the JSON's own keys and values, so that neither its layout nor a later field's default matters."""
    fields = msgspec.json.decode(description) | {"checksum": ""}
    return hashlib.sha256(msgspec.json.encode(fields, order="sorted") + weights).hexdigest()
