"""Every `eegauthd evaluate` run behind docs/published-models.md.

    python -m benchmarks.published_accuracy DATA RESULTS [PATTERN...]

DATA has a folder for each data set. Each result is saved in RESULTS as it comes, and a run that is already
there is not repeated. Patterns such as 'trinet-*' pick runs by name, in the order given.
"""

import json
import resource
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.arguments import data_results_and_patterns

TIB = "--arch tib-mpcl --set bfloat16=true"
BIGRU = "--arch bigru --set bfloat16=true --set max_rate=100"
FAST_TRINET = "--arch trinet --set learning_rate=1e-3"
CLOSED = "--protocol closed-set"
FIGURES = ("top1", "top5", "eer", "language", "delivery")

# What one core can train in a few minutes.
BUDGETS = {
    "brainprint": "--arch brainprint",
    "tib-mpcl": f"{TIB} --epochs 8 --set fine_tuning=1 --set learning_rate=1e-3",
    "ear-dnn": "--arch ear-dnn --epochs 10",
    "trinet": f"{FAST_TRINET} --epochs 8 --set halve_every=2 --set stride=5",
    "bigru": f"{BIGRU} --epochs 3 --set first_restart=3 --set stride=8",
}
ABLATIONS = {
    "ica": "ica=true",
    "160-hz": "max_rate=160",
    "no-alignment": "alignment=false",
    "no-contrastive": "contrastive=false",
    "no-overlapping": 'positives=["adjacent","non-adjacent"]',
    "no-adjacent": 'positives=["overlapping","non-adjacent"]',
    "no-non-adjacent": 'positives=["overlapping","adjacent"]',
}
TRINET_VARIANTS = {
    "full": "transformer=true",
    "identity": 'tasks=["identity"]',
    "language": 'tasks=["language"]',
    "delivery": 'tasks=["delivery"]',
    "no-transformer": "transformer=false",
    "no-convolutions": "convolutions=false",
}
WIDTHS = ("128,64,32", "256,128,64,32", "512,256,128,64", "128,128,64,64")
ELECTRODES = {"8": "Fp1,Fp2,C3,C4,T5,T6,O1,O2", "4": "Fp1,Fp2,T3,T4"}


def runs() -> dict[str, str]:
    """By name, the data set and the arguments."""
    listed = {
        f"main-{data}-{protocol}-{arch}": f"{data} {budget} --protocol {protocol}"
        for data in ("auditory", "muse")
        for protocol in ("closed-set", "open-set")
        for arch, budget in BUDGETS.items()
    }
    listening = f"auditory --task listening {CLOSED}"
    for split in ("time", "random"):
        listed[f"listening-{split}-trinet"] = f"{listening} --split {split} --arch trinet"
    listed["listening-time-trinet-fast"] = f"{listening} --split time {FAST_TRINET}"
    listed["listening-time-trinet-unclipped"] = f"{listening} --arch trinet --set clip=1e6"
    listed["listening-time-brainprint"] = f"{listening} --arch brainprint --window 5"
    for arch, subject in {"tib-mpcl": TIB, "brainprint": "--arch brainprint --window 1"}.items():
        small = f"arithmetic {subject} {CLOSED}"
        listed |= {f"curve-{n}-{arch}": f"{small} --samples-per-person {n}" for n in (5, 10, 25, 50)}
        listed[f"curve-all-{arch}"] = small
        for count, sites in ELECTRODES.items():
            listed[f"electrodes-{count}-{arch}"] = f"{small} --samples-per-person 25 --channels {sites}"
        listed[f"days-{arch}"] = f"graz-days {BUDGETS[arch]} --protocol cross-day"
    for name, switch in ABLATIONS.items():
        listed[f"ablation-{name}"] = f"{listed['curve-10-tib-mpcl']} --set {switch}"
    for widths in WIDTHS:
        listed[f"widths-{widths}"] = f"arithmetic {BUDGETS['ear-dnn']} {CLOSED} --set widths=[{widths}]"
    for pooling in ("attention", "mean"):
        short = f"{BIGRU} --epochs 3 --set first_restart=3"
        listed[f"pooling-{pooling}"] = f"arithmetic {short} {CLOSED} --set pooling={pooling}"
    for name, switch in TRINET_VARIANTS.items():
        listed[f"variant-{name}"] = f"{listening} {FAST_TRINET} --epochs 4 --set stride=10 --set {switch}"
    return listed


def evaluate(data: Path, run: str) -> dict:
    """The command's result, with its arguments and the CPU time that it took."""
    folder, *arguments = run.split()
    command = [sys.executable, "-m", "eegauthd", "evaluate", data / folder / "recordings.csv", *arguments]
    before = _child_seconds()
    result = json.loads(subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True).stdout)
    return result | {"run": run, "cpu_seconds": round(_child_seconds() - before)}


def _child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _row(name: str, result: dict) -> str:
    cells = [
        f"{key} {100 * result[key]:.1f} ({'-'.join(f'{100 * end:.1f}' for end in result[f'{key}_interval'])})"
        for key in FIGURES
        if result.get(f"{key}_interval")
    ]
    return f"{name}: {', '.join(cells)}; {result['cpu_seconds']} s"


def main() -> None:
    data, results, patterns = data_results_and_patterns(__doc__)
    for name, run in [item for each in patterns for item in runs().items() if fnmatch(item[0], each)]:
        path = results / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(evaluate(data, run)))
        print(_row(name, json.loads(path.read_text())), flush=True)


if __name__ == "__main__":
    main()
