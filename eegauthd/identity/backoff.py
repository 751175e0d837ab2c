"""The wait after failed attempts."""

import msgspec

FIRST_WAIT_S, LONGEST_WAIT_S = 5.0, 900.0


class Backoff(msgspec.Struct):
    failures: int = 0
    remaining: float = 0.0

    def fail(self) -> None:
        self.failures += 1
        self.restart()

    def restart(self) -> None:
        self.remaining = min(FIRST_WAIT_S * 2 ** min(self.failures - 1, 16), LONGEST_WAIT_S)

    def wait(self, seconds: float) -> None:
        self.remaining = max(0.0, round(self.remaining - seconds, 6))

    def clear(self) -> None:
        self.failures, self.remaining = 0, 0.0
