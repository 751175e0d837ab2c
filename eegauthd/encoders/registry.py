"""Finds an architecture by name: `ear-dnn` is the class `ENCODER` of the module `ear_dnn`."""

from importlib import import_module

from eegauthd.encoders.base import Encoder
from eegauthd.errors import UserError

ARCHITECTURES = ("brainprint", "tib-mpcl", "bigru", "ear-dnn", "trinet")


def encoder_type(arch: str) -> type[Encoder]:
    if arch not in ARCHITECTURES:
        raise UserError(f"unknown architecture {arch!r}; there are {', '.join(ARCHITECTURES)}")
    return import_module(f"eegauthd.encoders.{arch.replace('-', '_')}").ENCODER
