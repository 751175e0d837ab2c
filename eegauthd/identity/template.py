"""What is kept of an enrolled person. None of it is EEG."""

import msgspec

from eegauthd.dsp.montage import Montage


class Enrolment(msgspec.Struct, frozen=True):
    """One sitting: the mean embedding (little-endian float32), and fingerprints that give a replay away."""

    vector: bytes
    seconds: float
    fingerprints: bytes = b""
    created: float = 0.0  # Unix time


class Template(msgspec.Struct, frozen=True):
    """A person's enrolments with one model, named by its id, on one montage."""

    name: str
    model: str
    montage: Montage
    enrolments: tuple[Enrolment, ...]
