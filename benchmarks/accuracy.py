"""Prints the tables of docs/accuracy.md.

    python -m benchmarks.accuracy DATA RESULTS [PATTERN...]

DATA has a folder with a `recordings.csv` for each data set. Each result is saved in RESULTS as it comes, and
one that is there is not measured again. Patterns such as 'any/*/takeover' pick what is measured.
"""

import json
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from benchmarks.accuracy_attacks import hard_swaps, replay_record
from benchmarks.accuracy_peers import PEERS, peer_errors
from benchmarks.arguments import data_results_and_patterns
from eegauthd.encoders.bundle import Bundle, load_bundle, save_bundle
from eegauthd.evaluation.continuous import continuous
from eegauthd.evaluation.folds import Fold, held_out
from eegauthd.evaluation.open_set import open_set
from eegauthd.evaluation.takeover import takeover
from eegauthd.identity.model import Model, choose_model
from eegauthd.training.corpus import Corpus, load_corpus
from eegauthd.training.loop import Loop
from eegauthd.training.recipe import load_recipe
from eegauthd.training.train import train
from eegauthd.training.universal import train_universal

SETS = ("muse", "muse-2014", "auditory", "graz-days", "arithmetic")
ANY_TRAINED_ON = ("muse", "muse-2014", "arithmetic")
LONG = ("muse", "auditory", "graz-days")  # recordings long enough for a swap at 90 s
DAYS = ("graz-days+2", "muse-days", "muse-days+2")  # +2: enrolled on two days
FEW = ("muse:TP9,TP10", "auditory:T7")

_ERRORS = {"eer": "EER", "fnmr_at_1pct_fmr": "FNMR at 1% FMR", "fnmr_at_0.1pct_fmr": "at 0.1%"}
_ADMISSIONS = {
    "genuine_admitted": "Owners admitted",
    "seconds_to_admit": "Median s",
    "impostors_admitted": "Strangers admitted",
    "impostors_admitted_all_enrolled": "All others enrolled",
    "impostors_admitted_joined": "Recordings joined",
}
_SWAPS = {
    "caught_within_30s": "Caught in 30 s",
    "seconds_to_catch": "Median s",
    "false_locks_per_hour": "False locks an hour",
    "coverage": "Coverage",
    "false_locks_per_hour_joined": "An hour, runs joined",
}
_HARD = {"fade_20s": "20-s fade", "fade_60s": "60-s fade", "behind_noise": "Behind noise", "early": "10 s in"}
_REPLAY = {
    "hours": "Hours",
    "false_replay": "False `replay`",
    "false_not_eeg": "False `not_eeg`",
    "copies_caught": "Copies caught",
}

TABLES = (
    ("peers", "open-set", SETS, {name: name for name in PEERS}),
    ("own", "open-set", SETS + DAYS, _ERRORS),
    ("own", "continuous", SETS + DAYS, _ADMISSIONS),
    ("own", "takeover", LONG, _SWAPS),
    ("own", "hard-swaps", LONG[:2], _HARD),
    ("any", "open-set", (*SETS, *DAYS, *FEW, "muse:TP9"), _ERRORS),
    ("any", "continuous", SETS + DAYS + FEW, _ADMISSIONS),
    ("any", "takeover", LONG + FEW, _SWAPS),
    ("any", "hard-swaps", LONG[:2], _HARD),
    ("any", "replay", (*SETS, "muse-days", "muse:TP9", "auditory:T7"), _REPLAY),
)


@cache
def corpus_of(data: Path, name: str) -> Corpus:
    folder, _, channels = name.partition(":")
    return load_corpus(data / folder / "recordings.csv", channels=channels.split(",") if channels else None)


@lru_cache(maxsize=8)
def folds_of(data: Path, results: Path, subject: str, name: str, calibrate: bool) -> list[Fold]:
    """No model has seen its test people, and no `any` their kind of headset."""
    corpus = corpus_of(data, name)
    if subject == "any":
        return [(Model(_any_without(data, results, corpus.montage.device), corpus.montage), corpus)]
    if name == "muse-days":
        return [(choose_model("muse", corpus.montage), corpus)]
    recipe = load_recipe()
    return list(
        held_out(
            corpus,
            lambda seen: Model(train(seen, recipe, Loop(), name=name, calibrate=calibrate), corpus.montage),
        )
    )


def _any_without(data: Path, results: Path, device: str) -> Bundle:
    corpora = [corpus_of(data, name) for name in ANY_TRAINED_ON]
    others = [corpus for corpus in corpora if corpus.montage.device != device]
    if others == corpora:
        return load_bundle("any")
    if not (folder := results / f"any-without-{device}").exists():
        save_bundle(train_universal(others, partial(print, file=sys.stderr)), folder)
    return load_bundle(folder)


def measure(data: Path, results: Path, subject: str, protocol: str, row: str) -> dict[str, Any]:
    name, _, days = row.partition("+")
    if subject == "peers":
        return dict(peer_errors(corpus_of(data, name)))
    folds = folds_of(data, results, subject, name, calibrate=protocol != "open-set")
    return {
        "open-set": lambda: open_set(folds, enrol_days=int(days or 1)).scores().verification(),
        "continuous": lambda: continuous(folds, enrol_days=int(days or 1)),
        "takeover": lambda: takeover(folds),
        "hard-swaps": lambda: hard_swaps(folds),
        "replay": lambda: replay_record(*folds[0]),
    }[protocol]()


def cell(figures: dict[str, Any], key: str) -> str:
    value, interval = figures.get(key), figures.get(f"{key}_interval")
    if not isinstance(value, float):
        return "-" if value is None else str(value)
    scale, unit = (1, "") if "second" in key or "hour" in key else (100, "%")
    digits = 2 if "locks" in key else 1
    ends = f" ({interval[0] * scale:.{digits}f}-{interval[1] * scale:.{digits}f})" if interval else ""
    return f"{value * scale:.{digits}f}{unit}{ends}"


def tables(data: Path, results: Path, patterns: list[str]) -> Iterator[str]:
    for subject, protocol, rows, columns in TABLES:
        yield f"\n{subject}, {protocol}\n"
        yield f"| Set | {' | '.join(columns.values())} |\n|{'---|' * (len(columns) + 1)}"
        for row in rows:
            file = results / f"{subject}_{row}_{protocol}.json"
            if not file.exists() and any(fnmatch(f"{subject}/{row}/{protocol}", p) for p in patterns):
                file.write_text(json.dumps(measure(data, results, subject, protocol, row)))
            if file.exists():
                figures = json.loads(file.read_text())
                label = row.replace("+2", ", two days").replace(":", ", ")
                yield f"| {label} | {' | '.join(cell(figures, key) for key in columns)} |"


def main() -> None:
    for line in tables(*data_results_and_patterns(__doc__)):
        print(line, flush=True)


if __name__ == "__main__":
    main()
