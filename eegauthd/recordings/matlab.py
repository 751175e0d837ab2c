"""Reads trials that are kept as the variables of a MATLAB file."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scipy.io.matlab import MatReadError, loadmat, whosmat

from eegauthd.errors import UserError
from eegauthd.recordings.recording import Recording, blocks_of


def numbered_matrices(path: Path, stem: str) -> list[tuple[int, str]]:
    """The number and name of each variable whose name ends in `stem` and a number, in order."""
    with _parsing():
        matches = [re.search(rf"{stem}(\d+)$", name) for name, _, _ in whosmat(path)]
    if not any(matches):
        raise UserError(f"it has no variable whose name ends in {stem} and a number")
    return sorted((int(match[1]), match.string) for match in matches if match)


def read_matrix(path: Path, name: str, channels: tuple[str, ...], rate: float) -> Recording:
    """A (channels, samples) variable in microvolts."""
    with _parsing():
        matrix = loadmat(path, variable_names=[name])[name]
    if matrix.ndim != 2 or len(matrix) != len(channels) or not matrix.size:
        raise UserError(f"{name} has the shape {matrix.shape}, where {len(channels)} channels are due")
    return Recording(
        path=path,
        format="MATLAB",
        channels=channels,
        rate=rate,
        samples=matrix.shape[1],
        blocks=blocks_of(matrix.T),
    )


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (MatReadError, ValueError, TypeError, IndexError, NotImplementedError, zlib.error) as error:
        raise UserError(f"it cannot be read as a MATLAB file: {error}") from None
