"""A bounded record of changes, vouches and enrolments, as JSON lines."""

import json
import logging
import os

from eegauthd.paths import Paths
from eegauthd.store.private_files import inherit_owner, locked

MAX_BYTES = 4 << 20  # for the current file, and again for the one before it

log = logging.getLogger(__name__)


class AuditLog:
    def __init__(self, paths: Paths) -> None:
        self.file = paths.state / "audit" / "audit.log"

    def record(self, kind: str, when: float, **fields: str | float | None) -> None:
        """Append a line. A failure is logged, not raised: a full disk must not stop decisions."""
        line = json.dumps({"time": round(when, 3), "kind": kind, **fields}).encode() + b"\n"
        try:
            with locked(self.file.parent):
                if self.file.exists() and self.file.stat().st_size + len(line) > MAX_BYTES:
                    self.file.replace(self.file.with_suffix(".log.1"))
                self._append(line)
        except OSError as error:
            log.warning("%s was not written: %s", self.file, error.strerror)

    def _append(self, line: bytes) -> None:
        descriptor = os.open(self.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            if not (size := os.fstat(descriptor).st_size):
                inherit_owner(descriptor, self.file.parent)
            if os.write(descriptor, line) < len(line):
                os.ftruncate(descriptor, size)  # half a line would spoil the next one too
        finally:
            os.close(descriptor)
