"""A protocol's figures in words, for the terminal and the report."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from eegauthd.text import aligned, printable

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
    "genuine_named": "genuine admitted or resembling",
    "impostors_named": "impostors admitted or resembling",
    "enrol_days": "days enrolled",
    "enrol_wearings": "wearings enrolled",
    "setup": "set-up",
    "dropouts_resumed": "dropout: resumed within 10 s",
    "strangers_trusted_after_dropout": "dropout: stranger trusted",
    "false_accept_rate": "false-accept budget",
    "version": "eegauthd version",
    "window_s": "window (s)",
    "rate": "rate (Hz)",
}
# Of the trials with each kind of off-head signal, which may be named after a user's file.
_OFF_HEAD_NAMES = {
    r"removal_(.+)_within_(\d+)s": r"removal, \1: trust ended within \2 s",
    r"strangers_trusted_after_(.+)": r"hand-over, \1: stranger trusted",
}
_NOT_SHARES = ("second", "hour", "distance", "wilcoxon", "window_s")
INTERVAL, _TRIALS = "_interval", "_of"
_NOT_ROWS = ("warning", "recipe")

Summary = dict[str, Any]


class Row(NamedTuple):
    key: str
    name: str
    value: str
    interval: str


def rows(summary: Summary, prefix: str = "") -> Iterator[Row]:
    """One row for each figure, beside its 95% interval if it has one."""
    for key, value in summary.items():
        name = prefix + (_NAMES.get(key) or (_off_head_name(key) or key).replace("_", " "))
        if key == "days":
            for day in value:
                yield from rows({k: v for k, v in day.items() if k != "day"}, f"day {day['day']}: ")
        elif key in _NAMES or not (key.endswith((INTERVAL, _TRIALS)) or key in _NOT_ROWS):
            interval = " to ".join(_shown(key, end) for end in summary.get(key + INTERVAL) or ())
            trials = None if key + _TRIALS in _NAMES else summary.get(key + _TRIALS)
            yield Row(prefix + key, name, _shown(key, value) + (f" of {trials}" if trials else ""), interval)


def is_share(key: str) -> bool:
    return bool(_off_head_name(key)) or (key != "rate" and not any(word in key for word in _NOT_SHARES))


def names(summaries: Sequence[Summary]) -> list[str]:
    """What each result is of. Those that share a name are numbered."""
    given = [summary.get("arch") or summary["model"] for summary in summaries]
    return [name if given.count(name) == 1 else f"{name} ({k})" for k, name in enumerate(given, 1)]


def side_by_side(summaries: Sequence[Summary]) -> list[list[Row]]:
    """For each figure or setting that any result has, its row in every result."""
    tables = [{row.key: row for row in rows(summary)} for summary in summaries]
    every = {key: row for table in tables for key, row in table.items() if key not in ("arch", "model")}
    return [[t.get(key, Row(key, row.name, "-", "")) for t in tables] for key, row in every.items()]


def is_common(line: Sequence[Row]) -> bool:
    """Whether it can be said once for all results, as a setting or a count can."""
    return len(set(line)) == 1 and not line[0].interval


def warnings(summaries: Sequence[Summary]) -> Iterator[str]:
    for name, summary in zip(names(summaries), summaries, strict=True):
        admitted, budget = summary.get("impostors_admitted"), summary.get("false_accept_rate")
        if admitted is not None and budget is not None and admitted > budget:
            yield (
                f"{name} missed its false-accept budget: it admitted {admitted:.2%} of impostors, "
                f"where {budget:.2%} is allowed"
            )
    yield from dict.fromkeys(summary["warning"] for summary in summaries if summary.get("warning"))


def as_text(*summaries: Summary) -> str:
    """Several results give what they have in common, and then a table with a column for each."""
    if len(summaries) == 1:
        lines = aligned([_with_interval(row) for row in rows(*summaries)])
    else:
        table, compared = [["", *names(summaries)]], side_by_side(summaries)
        for line in (line for line in compared if not is_common(line)):
            table.append([line[0].name, *(row.value for row in line)])
            if any(row.interval for row in line):
                table.append(["  95% interval", *(row.interval for row in line)])
        lines = aligned([_with_interval(line[0]) for line in compared if is_common(line)])
        lines += ["", *aligned(table)]
    return "\n".join([*lines, *(f"warning: {printable(text)}" for text in warnings(summaries))])


def _off_head_name(key: str) -> str | None:
    found = ((re.fullmatch(pattern, key), name) for pattern, name in _OFF_HEAD_NAMES.items())
    return next((match.expand(name) for match, name in found if match), None)


def _with_interval(row: Row) -> list[str]:
    return [row.name, row.value + (row.interval and f"  (95%: {row.interval})")]


def _shown(key: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2%}" if is_share(key) else f"{value:.4g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "-" if value is None else str(value)
