"""Saves a source to a file."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.recordings.manifest_csv import read_entries
from eegauthd.recordings.reader import errors_of
from eegauthd.recordings.writer import RecordingWriter
from eegauthd.sources.base import SHORT_SILENCE_S, Source, SourceError

_STEP_S = 0.25  # with the writer's own buffer, this bounds what a kill loses


def check_manifest(manifest: Path, recording: Path) -> None:
    """Refuse, before anybody sits through a recording, a manifest that could not take its row."""
    with errors_of(manifest):
        if not os.access(manifest if manifest.exists() else manifest.parent, os.W_OK):
            raise UserError("it cannot be written")
        for entry in read_entries(manifest) if manifest.exists() and manifest.stat().st_size else []:
            if entry.path.resolve() == recording.resolve():
                raise UserError(
                    f"row {entry.row} already lists {entry.listed}; remove it, or use another name"
                )


def record(
    source: Source, montage: Montage, path: Path, seconds: float | None, stopped: Callable[[], bool]
) -> Iterator[float]:
    """Write an open source to a new file until `seconds`, its end or `stopped()`. Yields seconds saved."""
    wanted = math.inf if seconds is None else max(1, round(seconds * montage.rate))
    saved, source.max_silence = 0, SHORT_SILENCE_S
    with RecordingWriter(path, montage) as writer, suppress(EOFError):
        while saved < wanted and not stopped():
            try:
                samples = source.read(_STEP_S, round(min(_STEP_S * montage.rate, wanted - saved)))
            except SourceError as error:
                kept = f"; {path} keeps the first {saved / montage.rate:.1f} s" if saved else ""
                raise UserError(f"{error}{kept}") from error
            samples = samples[: int(min(len(samples), wanted - saved))]
            writer.write(samples)
            saved += len(samples)
            yield saved / montage.rate
