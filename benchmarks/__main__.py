"""Measures each row of the speed table, or those named, and prints them as Markdown."""

import argparse
import os
import platform
import re
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.table import HEADER

ROWS = {
    "latency": "live",
    "uneven": "live",
    "board": "board",
    "dashboard": "live",
    "idle": "live",
    "many": "live",
    "wide": "live",
    "start": "live",
    "crowd": "crowd",
    "published": "published",
    "verify": "commands",
    "training": "commands",
    "light": "commands",
    "worker": "worker",
}


def hardware() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = names[0] if names else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--quick", action="store_true", help="small sizes, which only show that it runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(unknown)}")
    print(f"{hardware()}{'; quick sizes' if arguments.quick else ''}\n\n{HEADER}", flush=True)
    failed = []
    for row in arguments.rows or ROWS:
        try:
            for figure in getattr(import_module(f"benchmarks.{ROWS[row]}"), row)(arguments.quick):
                print(figure, flush=True)
        except RuntimeError as error:  # the other rows are still worth having
            failed.append(f"{row}: {error}")
    sys.exit("\n".join(failed) or None)


if __name__ == "__main__":
    main()
