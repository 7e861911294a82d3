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
from calibration.report import with_section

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
    "release",
]


def tables(rows):
    for headings, alike in groupby(rows, key=tuple):
        lines = headings, ["---"] * len(headings), *(row.values() for row in alike)
        yield "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def section(name, bench):
    """The benchmark's method, which is its docstring, and its tables."""
    module = importlib.import_module(f"benchmarks.{name}")
    setting = (
        f"pseudocount {pseudocount.__version__}, Python {platform.python_version()}, "
        f"{platform.machine()}, {os.cpu_count()} cores."
    )
    return "\n\n".join([f"## {name}", module.__doc__.strip(), *tables(module.run(bench)), setting])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="public data")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="rewrite this page's sections")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    # As the peers were when they were installed, which an editable checkout may not be.
    compileall.compile_dir(Path(pseudocount.__file__).parent, quiet=1)
    missing = set()
    for name in arguments.names or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            try:
                text = section(name, Bench(arguments.data.resolve(), Path(folder), missing))
            except FileNotFoundError as error:
                print(f"Stopped {name}: {error.filename} is absent. See --data.\n")
                continue
        print(text, end="\n\n", flush=True)
        if page := arguments.write:
            page.write_text(with_section(page.read_text("utf-8"), name, text), "utf-8")
    if missing:
        print(f"Not installed, and so not measured: {', '.join(sorted(missing))}.")


main()
