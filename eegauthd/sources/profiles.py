"""Headset profiles: the shipped TOML files, and the user's own."""

from collections.abc import Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from eegauthd.dsp.montage import GENERIC
from eegauthd.errors import UserError
from eegauthd.paths import Paths
from eegauthd.toml_file import convert, read_toml

MAX_PROFILE_BYTES = 65536

_Positive = Annotated[int, Meta(ge=1)]


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class CounterSpec(_Table, frozen=True):
    """A packet counter that rises by `step` every `samples` samples."""

    modulus: _Positive
    step: _Positive = 1
    samples: _Positive = 1

    @property
    def wrap(self) -> int:
        """How many samples it takes to go round."""
        return self.modulus // self.step * self.samples


class StreamAdvice(_Table, frozen=True):
    """What to do when the stream stops, and when it comes in bursts."""

    silence: str = "check the battery, the radio link and the sending program"
    bursts: str = "have the sending program send smaller chunks"


class Board(_Table, frozen=True):
    """How BrainFlow reaches the headset."""

    id: int
    link: Literal["serial", "bluetooth", "none"]
    usb: str | None = None  # the dongle's vendor:product
    greeting: str | None = None  # text in its answer to a reset, where boards share a dongle
    counter: CounterSpec | None = None


class Profile(_Table, frozen=True):
    """One kind of headset. What it leaves out is taken from the stream or file."""

    name: str
    title: str = ""
    family: str = GENERIC  # headsets of one family share models
    rate: Annotated[float, Meta(gt=0, le=1e5)] | None = None
    sites: tuple[str, ...] = ()  # in column order; "-" leaves a column out
    former_sites: tuple[str, ...] = ()  # what version 0.1.0 called the same columns
    fixed: bool = False  # the electrodes cannot be moved, so their labels identify the headset
    auxiliary: Annotated[int, Meta(ge=0)] = 0  # how many columns that are not EEG may follow the sites
    unit: Literal["V", "mV", "uV", "nV"] | Annotated[float, Meta(gt=0)] = "uV"  # or microvolts a count
    rails: tuple[float, float] | None = None
    lsl_names: tuple[str, ...] = ()  # outlets that are taken for this headset
    lsl_type: str | None = None  # or, for those that users name, their type
    lsl_channels: _Positive | None = None  # if set, only such outlets with this many channels
    carries: tuple[str, ...] = ()  # for a program that relays headsets: their profiles
    board: Board | None = None
    advice: StreamAdvice = StreamAdvice()

    def __post_init__(self) -> None:
        if self.rails and not self.rails[0] < self.rails[1]:
            raise ValueError("`rails` is the lowest value, then the highest")
        if self.former_sites and len(self.former_sites) != len(self.sites):
            raise ValueError("`former_sites` needs one name for each of `sites`")


Profiles = Mapping[str, Profile]


def load_profiles(paths: Paths | None) -> dict[str, Profile]:
    """Every profile by name. A user's file replaces a shipped one of the same name."""
    shipped = {_name(file): file for file in _toml_files(files("eegauthd.profiles"))}
    found = shipped | {_name(file): file for file in (_toml_files(paths.profiles) if paths else ())}
    profiles = {}
    for name, file in sorted(found.items()):
        try:
            profiles[name] = convert(_settings(file, found, shipped) | {"name": name}, Profile)
        except (ValueError, msgspec.ValidationError) as error:
            raise UserError(f"{file}: {error}") from error
    return profiles


def find_profile(profiles: Profiles, name: str) -> Profile | None:
    """The profile with this name, or else the first of this family."""
    name = name.lower()
    return profiles.get(name) or next((p for p in profiles.values() if p.family.lower() == name), None)


def require_profile(profiles: Profiles, name: str) -> Profile:
    if profile := find_profile(profiles, name):
        return profile
    raise UserError(f"there is no headset profile {name!r}; there are {', '.join(profiles)}")


def _name(file: Traversable) -> str:
    return file.name.lower().removesuffix(".toml")


def _toml_files(folder: Traversable) -> list[Traversable]:
    entries = folder.iterdir() if folder.is_dir() else []
    return [file for file in entries if file.name.lower().endswith(".toml") and file.name[0] != "."]


def _settings(
    file: Traversable, found: Mapping[str, Traversable], shipped: Mapping[str, Traversable]
) -> dict[str, Any]:
    """The file's settings over those of the profiles that it is `based_on`."""
    settings: dict[str, Any] = {}
    seen = []
    while file not in seen:
        seen.append(file)
        if "sites" in settings:
            settings.setdefault("former_sites", [])  # those of another wiring do not apply
        settings = read_toml(file, MAX_PROFILE_BYTES) | settings
        if "based_on" not in settings:
            return {"family": GENERIC if "sites" not in settings else _name(file)} | settings
        base = str(settings.pop("based_on")).lower()
        bases = shipped if base == _name(file) else found
        if base not in bases:
            raise ValueError(f"`based_on` names {base!r}, which is not a profile")
        file = bases[base]
    raise ValueError("`based_on` goes round in a circle")
