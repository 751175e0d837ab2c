"""Thread counts, which the numerical libraries read once, when they are imported."""

import os


def use_one_thread() -> None:
    """The work comes in pieces so small that a pool of threads would only spin."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
