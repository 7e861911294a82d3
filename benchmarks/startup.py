"""How long the command takes to start, and to compile on its first run."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import PSEUDOCOUNT, Cost, race

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def run(bench):
    for name, words, module in [
        ("`--help`", ["--help"], "click"),
        ("`compare 1/10 2/10`", ["compare", "1/10", "2/10"], "scipy.special"),
    ]:
        importing = [sys.executable, "-c", f"import {module}"]
        ours, theirs = bench.side_by_side([*PSEUDOCOUNT, *words], importing, repeats=15)
        yield race(name, ours.seconds, f"`import {module}`", theirs.seconds)
    text = "train", EXAMPLES / "messages.csv", "--text", "text", "-o", "text.model"
    jobs = {
        "`train` on text": text,
        "`predict` of four lines": ["predict", "text.model", EXAMPLES / "inbox.txt", "--lines"],
        "`train` on a table": ["train", EXAMPLES / "loans.csv", "--label", "repaid", "-o", "m"],
        "`train` on sequences": ["train", EXAMPLES / "reference.fasta", "-o", "m"],
    }
    for name, words in jobs.items():
        fresh = [_with_no_kernels(bench, words) for _ in range(3)]
        bench.process(*PSEUDOCOUNT, *words)
        yield {
            "On an example file": name,
            "Fresh install": f"{Cost.median(fresh).seconds:.1f} s",
            "Kernels compiled": f"{bench.command(*words, repeats=5).seconds:.1f} s",
        }


def _with_no_kernels(bench, words):
    with tempfile.TemporaryDirectory() as empty:
        return bench.process("env", f"NUMBA_CACHE_DIR={empty}", *PSEUDOCOUNT, *words)
