"""A protocol's figures in words, for the terminal and the report."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eegauthd.errors import printable

_NAMES = {
    "eer": "EER",
    "auc": "AUC",
    "top1": "top-1",
    "top5": "top-5",
    "fnmr_at_1pct_fmr": "FNMR at 1% FMR",
    "fnmr_at_0.1pct_fmr": "FNMR at 0.1% FMR",
    "tar_at_1pct_far": "TAR at 1% FAR",
    "tar_at_0.1pct_far": "TAR at 0.1% FAR",
    "wilcoxon_p": "Wilcoxon p",
    "impostors_admitted_of": "impostor wearings",
    "genuine_admitted_of": "genuine wearings",
    "impostors_admitted_all_enrolled": "impostors admitted, all others enrolled",
    "impostors_admitted_all_enrolled_of": "impostor wearings, all others enrolled",
    "impostors_admitted_joined": "impostors admitted, recordings joined",
    "impostors_admitted_joined_of": "impostor wearings, recordings joined",
    "window_s": "window (s)",
    "rate": "rate (Hz)",
}
_NOT_SHARES = ("second", "hour", "distance", "wilcoxon", "window_s", "rate")
INTERVAL = "_interval"


class Row(NamedTuple):
    key: str
    name: str
    value: str
    interval: str


def rows(summary: dict[str, Any], prefix: str = "") -> Iterator[Row]:
    """One row for each figure, beside its 95% interval if it has one."""
    for key, value in summary.items():
        name = prefix + _NAMES.get(key, key.replace("_", " "))
        if key == "days":
            for day in value:
                yield from rows({k: v for k, v in day.items() if k != "day"}, f"day {day['day']}: ")
        elif not key.endswith(INTERVAL):
            interval = " to ".join(_shown(key, end) for end in summary.get(key + INTERVAL) or ())
            yield Row(prefix + key, name, _shown(key, value), interval)


def is_share(key: str) -> bool:
    return not any(word in key for word in _NOT_SHARES)


def as_text(summary: dict[str, Any]) -> str:
    table = list(rows(summary))
    width = max(len(row.name) for row in table)
    lines = (f"{r.name:{width}}  {r.value}" + (r.interval and f"  (95%: {r.interval})") for r in table)
    return "\n".join(map(printable, lines))


def _shown(key: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2%}" if is_share(key) else f"{value:.4g}"
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "-" if value is None else str(value)
