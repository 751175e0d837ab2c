"""Opens a text recording, zipped or not."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

from eegauthd.errors import UserError

MAX_BYTES = 8 << 30


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding="utf-8-sig", errors="replace") as file:
            yield file
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"the zip is damaged or cut short: {error}") from None


def _open_bytes(path: Path) -> IO[bytes]:
    if path.suffix.lower() not in (".zip", ".xlsx", ".ods"):
        _check_size(path.stat().st_size)
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        tables = [item for item in archive.infolist() if _is_table(PurePosixPath(item.filename))]
        if len(tables) != 1:
            raise UserError(f"it must be a CSV file or a zip of one, and holds {len(tables)}")
        _check_size(tables[0].file_size)
        try:
            return archive.open(tables[0])
        except RuntimeError:
            raise UserError("the zip has a password or an unknown compression; unpack it first") from None


def _is_table(name: PurePosixPath) -> bool:
    return name.suffix.lower() in (".csv", ".tsv", ".txt") and not name.name.startswith(".")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"a text recording may have up to {MAX_BYTES >> 30} GiB")
