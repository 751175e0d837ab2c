"""Small charts made of block characters."""

import math
from collections.abc import Sequence

_LEVELS = " ▁▂▃▄▅▆▇█"
_QUIETEST_UV = 5.0  # a trace is never magnified beyond this, so a flat line looks flat


def columns(shares: Sequence[float], height: int) -> list[str]:
    """Rows, the top one first, of a column for each share from 0 to 1. NaN leaves a gap."""
    eighths = [round(min(max(s, 0), 1) * 8 * height) if math.isfinite(s) else 0 for s in shares]
    return [
        "".join([_LEVELS[min(max(filled - 8 * row, 0), 8)] for filled in eighths])
        for row in reversed(range(height))
    ]


def trace(microvolts: Sequence[float], width: int) -> str:
    """One row, scaled to its own peak. It never fills the row, so it stays apart from the one above."""
    finite = [value if math.isfinite(value) else 0.0 for value in microvolts]
    if not finite:
        return " " * width
    scale = 3 / max(*map(abs, finite), _QUIETEST_UV)
    return "".join([_LEVELS[4 + round(scale * finite[k * len(finite) // width])] for k in range(width)])


def bar(share: float, width: int) -> str:
    filled = round(min(max(share, 0), 1) * width) if math.isfinite(share) else 0
    return "■" * filled + "·" * (width - filled)
