"""The command line of the two accuracy scripts."""

import argparse
from pathlib import Path


def data_results_and_patterns(description: str | None) -> tuple[Path, Path, list[str]]:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    return arguments.data, arguments.results, arguments.patterns
