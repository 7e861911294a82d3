"""Run the benchmarks, and print a Markdown table for each."""

import argparse
import compileall
import importlib
import os
import platform
import tempfile
from itertools import groupby
from pathlib import Path

import pseudocount
from benchmarks.measure import Bench

NAMES = [
    "text",
    "serving",
    "accuracy",
    "few_labels",
    "tables",
    "daily_use",
    "online",
    "meaning",
    "dna",
    "silva",
    "core",
    "rates",
    "shrinkage",
    "shares",
    "changes",
    "subsets",
    "regression",
    "database",
    "experiments",
    "logs",
    "winners",
    "scaling",
    "memory",
    "startup",
]


def print_tables(rows):
    for headings, alike in groupby(rows, key=tuple):
        print("", f"| {' | '.join(headings)} |", "| --- " * len(headings) + "|", sep="\n")
        for row in alike:
            print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="public data")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    # As the peers were when they were installed, which an editable checkout may not be.
    compileall.compile_dir(Path(pseudocount.__file__).parent, quiet=1)
    missing = set()
    for name in arguments.names or NAMES:
        print(f"\n## {name}")
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(arguments.data.resolve(), Path(folder), missing)
            try:
                print_tables(importlib.import_module(f"benchmarks.{name}").run(bench))
            except FileNotFoundError as error:
                print(f"\nStopped: {error.filename} is absent. See --data.")
    if missing:
        print(f"\nNot installed, and so not measured: {', '.join(sorted(missing))}.")


main()
