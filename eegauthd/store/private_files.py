"""Files and folders for their owner alone, which a crash leaves either whole or absent."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


def write_atomically(path: Path, content: bytes) -> None:
    """Put `content` at `path`, with mode 0600. On any failure, what was there stays."""
    make_private_folder(path.parent)
    descriptor, partial = tempfile.mkstemp(prefix=PARTIAL_PREFIX, dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            inherit_owner(descriptor, path.parent)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    sync_folder(path.parent)


def make_private_folder(folder: Path) -> None:
    if folder.is_dir():
        return
    make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    with _opened(folder, os.O_NOFOLLOW) as descriptor:
        inherit_owner(descriptor, folder.parent)
    sync_folder(folder.parent)


def inherit_owner(descriptor: int, folder: Path) -> None:
    """What root makes in another user's folder goes to that user, so that their daemon can read it."""
    if os.geteuid() == 0:
        owner = folder.stat()
        os.fchown(descriptor, owner.st_uid, owner.st_gid)


def sync_folder(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer in `folder`. The lock ends with the process, however that ends."""
    make_private_folder(folder)
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def _opened(folder: Path, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
