"""Prints the tables behind docs/accuracy.md, and draws its chart as RESULTS/accuracy.svg.

    python -m benchmarks.accuracy DATA RESULTS [PATTERN...]

DATA has a folder with a `recordings.csv` for each data set. Each result is saved in RESULTS as it comes, and
one that is there is not measured again. Patterns such as 'any/*/wearing' pick what is measured.
"""

import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.accuracy_attacks import real_off_head, replay_record
from benchmarks.accuracy_chart import draw_admissions
from benchmarks.accuracy_models import Models, small
from benchmarks.accuracy_peers import peer_errors
from benchmarks.arguments import data_results_and_patterns
from eegauthd.config import Decision, Guard
from eegauthd.evaluation.continuous import continuous
from eegauthd.evaluation.folds import Fold, Plan
from eegauthd.evaluation.metrics import poisson_interval
from eegauthd.evaluation.open_set import open_set
from eegauthd.evaluation.setups import SETUPS, altered
from eegauthd.evaluation.takeover import takeover
from eegauthd.evaluation.vouched import FalseLocks
from eegauthd.evaluation.wearing import SHORTEST_S, long_enough, wearing

CHOSEN_ON = ("muse", "muse-2014", "arithmetic", "ssvep-exo", "mi-openbci")  # these sets chose the settings
SETS = ("auditory", "graz-days", *CHOSEN_ON)
WORN = ("auditory", "graz-days", "cyton-frontal", "cyton-months", "muse-weeks", *CHOSEN_ON)
FEW = ("muse:TP9,TP10", "muse:TP9", "auditory:T7")
TRAINED = ("auditory", "graz-days", "muse", "muse-2014")
NETWORKS = ("tib-mpcl", "bigru", "ear-dnn", "trinet")
NEIGHBOURS = {
    "auditory": "P4,Cz",
    "graz-days": "C3,Cz",
    "muse": "TP9,AF7",
    "muse-2014": "TP9,AF7",
    "arithmetic": "P3,P4,O1,O2",
    "ssvep-exo": "Oz,O1,O2,POz",
    "mi-openbci": "Pz,Cz,P4,C4",
}


class Run(NamedTuple):
    """`how` is words such as `guests=3`, `wearings=2`, `tracking=strict`, `setup=line` and `small=1`."""

    subject: str
    name: str
    protocol: str
    how: str = ""


def false_locks(folds: Sequence[Fold], plan: Plan) -> dict[str, object]:
    """The part of `wearing` that plays recordings unchanged."""
    locks = FalseLocks(Guard().resume_grace)
    for model, corpus in folds:
        for entry in long_enough(corpus, SHORTEST_S).entries:
            locks.add(model, plan.settings, corpus.samples(entry))
    return locks.figures()


def measure(models: Models, run: Run) -> dict[str, Any]:
    if run.subject == "peers":
        return {"eer": min(eer for _, eer in peer_errors(models.corpus(run.name)))}
    how = dict(word.split("=") for word in run.how.split())
    plan = Plan(
        guests=int(how.get("guests", 0)),
        wearings=int(how.get("wearings", 0)) or None,
        settings=Decision(tracking=how.get("tracking", "patient")),
    )
    folds = [
        (model, small(own) if "small" in how else own) for model, own in models.folds(run.subject, run.name)
    ]
    if "setup" in how:  # each set gets a line, and so on, of its own
        folds = [(model, altered(own, how["setup"], SETS.index(run.name))) for model, own in folds]
    return {
        "open-set": lambda: open_set(folds, plan).scores().verification(),
        "continuous": lambda: continuous(folds, plan, harder=False),
        "takeover": lambda: takeover(folds, plan),
        "wearing": lambda: wearing(folds, plan, real_off_head(models.data)),
        "locks": lambda: false_locks(folds, plan),
        "replay": lambda: replay_record(*folds[0]),
    }[run.protocol]()


class Results:
    def __init__(self, data: Path, folder: Path, patterns: list[str]) -> None:
        self._models, self._folder, self._patterns = Models(data, folder), folder, patterns

    def figures(self, run: Run) -> dict[str, Any]:
        file = self._folder / f"{'_'.join(run)}.json"
        if not file.exists() and any(fnmatch("/".join(filter(None, run)), p) for p in self._patterns):
            file.write_text(json.dumps(measure(self._models, run)))
        return json.loads(file.read_text()) if file.exists() else {}

    def cell(self, run: Run, key: str, *, interval: bool = True) -> str:
        figures = self.figures(run)
        value, ends = figures.get(key), interval and figures.get(f"{key}_interval")
        if not isinstance(value, float):
            return "-" if value is None else str(value)
        scale, unit = (1, "") if "second" in key or "hour" in key else (100, "%")
        digits = 2 if "locks" in key else 1 if "eer" in key or "impostors" in key or "hours" in key else 0
        ends = f" ({ends[0] * scale:.{digits}f}-{ends[1] * scale:.{digits}f})" if ends else ""
        return f"{value * scale:.{digits}f}{unit}{ends}"

    def pooled(self, runs: Sequence[Run], *keys: str) -> str:
        """Of all these trials together, with the exact interval of their count."""
        found = [
            (f[key], f[f"{key}_of"])
            for f in map(self.figures, runs)
            for key in keys
            if f.get(key) is not None
        ]
        hits, trials = round(sum(share * count for share, count in found)), sum(count for _, count in found)
        return f"{hits / trials:.1%} ({hits} of {trials})" if trials else "-"

    def locks(self, runs: Sequence[Run]) -> str:
        found = [f for f in map(self.figures, runs) if f]
        locks, hours = sum(f["false_locks"] for f in found), sum(f["hours"] * f["coverage"] for f in found)
        low, high = poisson_interval(locks, hours or 1)
        return f"{locks / (hours or 1):.2f} ({low:.2f}-{high:.2f}): {locks} in {hours:.1f} h"


def table(title: str, *rows: Sequence[str]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"\n{title}\n", lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def wearing_tables(results: Results) -> Iterator[str]:
    abrupt = ("swings", "flat_and_noisy", "repeated")
    groups = {name: [Run("any", name, "wearing")] for name in WORN}
    groups["all of these"] = [run for runs in groups.values() for run in runs]
    groups["muse, with its own model"] = [Run("brainprint", "muse", "wearing")]
    groups |= {name: [Run("any", name, "wearing")] for name in FEW}
    yield table(
        "Staying in",
        ["Set", "False locks an hour", "Time trusted", "Dropouts resumed"],
        *(
            [
                name,
                results.locks(runs),
                results.cell(runs[0], "coverage") if len(runs) == 1 else "",
                results.pooled(runs, "dropouts_resumed"),
            ]
            for name, runs in groups.items()
        ),
    )
    trials = {
        "Strangers trusted after": {
            "a dropout": ["strangers_trusted_after_dropout"],
            "swings, flat or repeated signal": [f"strangers_trusted_after_{kind}" for kind in abrupt],
            **{kind: [f"strangers_trusted_after_{kind}"] for kind in ("lifted", "open_pins", "floating")},
        },
        "Removal noticed": {
            "swings, flat or repeated, in 2 s": [f"removal_{kind}_within_2s" for kind in abrupt],
            "lifted, in 2 s": ["removal_lifted_within_2s"],
            **{
                f"{kind}, in 8 s": [f"removal_{kind}_within_8s"]
                for kind in ("lifted", "open_pins", "floating")
            },
        },
    }
    for title, columns in trials.items():
        rows = (
            [name, *(results.pooled(runs, *keys) for keys in columns.values())]
            for name, runs in groups.items()
        )
        yield table(title, ["Set", *columns], *rows)
    keys = ("caught_within_30s", "seconds_to_catch", "false_locks_per_hour", "false_locks_per_hour_joined")
    runs = [
        Run("any", name, "takeover") for name in ("auditory", "graz-days", "muse", "ssvep-exo", "mi-openbci")
    ]
    runs += [Run("any", name, "takeover", "tracking=strict") for name in ("auditory", "muse")]
    yield table(
        "Swaps", ["Set", *keys], *([f"{r.name} {r.how}", *(results.cell(r, k) for k in keys)] for r in runs)
    )


def recognition_tables(results: Results) -> Iterator[str]:
    owners, strangers = "genuine_admitted", "impostors_admitted"

    def admissions(run: Run) -> list[str]:
        return [results.cell(run, owners), results.cell(run, strangers)]

    def eer(subject: str, name: str) -> str:
        return (
            results.cell(Run(subject, name, "open-set"), "eer")
            if subject == "any" or name in TRAINED
            else "-"
        )

    subjects = ("any", "brainprint", "peers")
    yield table("EER", ["Set", *subjects], *([name, *(eer(s, name) for s in subjects)] for name in SETS))
    for how in ("guests=3", "guests=5"):
        runs = [Run("any", name, "continuous", how) for name in SETS]
        rows = (
            [r.name, *admissions(r), results.cell(r, "seconds_to_admit"), results.cell(r, "guests_refused")]
            for r in runs
        )
        yield table(how, ["Set", "Owners", "Strangers", "Median s", "Guests refused"], *rows)
    runs = [Run("any", name, "continuous", "small=1") for name in SETS]
    rows = ([r.name, results.cell(r, "genuine_named"), results.cell(r, "impostors_named")] for r in runs)
    yield table("Resembles", ["Set", "Owners", "Strangers"], *rows)
    runs = [Run("brainprint", name, "continuous") for name in TRAINED]
    yield table("Trained", ["Set", "Owners", "Strangers"], *([r.name, *admissions(r)] for r in runs))

    days = [
        ("any", "graz-days", "guests=5"),
        ("brainprint", "muse-weeks", ""),
        ("any", "muse-weeks", ""),
        ("any", "cyton-months", ""),
    ]
    runs = [
        Run(s, name, "continuous", f"{how} wearings={n}".strip()) for s, name, how in days for n in (1, 2, 3)
    ]
    keys = (owners, strangers, "genuine_named", "impostors_named", "genuine_admitted_of")
    yield table("Days", ["Run", *keys], *([" ".join(r), *(results.cell(r, k) for k in keys)] for r in runs))

    awkward = {
        "two to four neighbouring electrodes": [f"{name}:{sites}" for name, sites in NEIGHBOURS.items()],
        "one electrode": [f"{name}:{sites.partition(',')[0]}" for name, sites in NEIGHBOURS.items()],
    }
    groups = {
        k: [Run("any", n, "continuous", "guests=3 small=1") for n in names] for k, names in awkward.items()
    }
    for setup in SETUPS:
        groups[setup] = [Run("any", name, "continuous", f"guests=3 small=1 setup={setup}") for name in SETS]
    rows = []
    for name, runs in groups.items():
        worst = max(runs, key=lambda run: results.figures(run).get(strangers) or 0)
        muse = [Run("brainprint", "muse", "continuous", f"setup={name}")] * (name in SETUPS)
        cells = [results.pooled(own, key) for own in (runs, muse) for key in (owners, strangers)]
        rows.append([name, *cells[:2], f"{worst.name} {results.pooled([worst], strangers)}", *cells[2:]])
    yield table(
        "Awkward set-ups", ["Set-up", "Owners", "Strangers", "Worst set", "muse: owners", "strangers"], *rows
    )


def other_tables(results: Results) -> Iterator[str]:
    rows = []
    for arch in ("brainprint", *NETWORKS):
        admitted = Run(arch, "muse", "continuous")
        cells = [results.cell(admitted, key) for key in ("genuine_admitted", "impostors_admitted")]
        locks = results.cell(Run(arch, "muse", "locks"), "false_locks_per_hour")
        rows.append([arch, results.cell(Run(arch, "muse", "open-set"), "eer"), *cells, locks])
    yield table("Architectures", ["Model", "EER", "Owners", "Strangers", "False locks an hour"], *rows)
    keys = ("hours", "false_replay", "false_not_eeg", "copies_caught")
    runs = [
        Run("any", name, "replay") for name in ("auditory", "cyton-frontal", "muse", "mi-openbci", "muse:TP9")
    ]
    yield table("Replay", ["Set", *keys], *([r.name, *(results.cell(r, key) for key in keys)] for r in runs))


def main() -> None:
    data, folder, patterns = data_results_and_patterns(__doc__)
    results = Results(data, folder, patterns)
    for tables in (recognition_tables, wearing_tables, other_tables):
        for text in tables(results):
            print(text, flush=True)
    ways = {"three guests": ("any", "guests=3"), "a model trained for the headset": ("brainprint", "")}
    admissions = {
        way: {
            name: results.figures(Run(subject, name, "continuous", how))
            for name in (SETS if subject == "any" else TRAINED)
        }
        for way, (subject, how) in ways.items()
    }
    draw_admissions(admissions, SETS, folder / "accuracy.svg")


if __name__ == "__main__":
    main()
