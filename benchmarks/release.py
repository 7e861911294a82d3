"""Warm speeds beside the last release's, so that no change slows the product unseen.

Each job is a call in Python, after one to warm up. The two versions take turns, and a time is the
median of five. A ratio below 1 is a loss.
"""

import io
import os
import subprocess
import sys
import tarfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.measure import duration, seconds_side_by_side
from benchmarks.release_jobs import JOBS

RELEASE, COMMIT = "0.3.0", "7f4e89b"
ROOT = Path(__file__).resolve().parents[1]


def run(bench):
    archive = subprocess.run(["git", "archive", COMMIT, "src"], cwd=ROOT, capture_output=True)
    archive.check_returncode()
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(bench.folder, filter="data")
    with ExitStack() as stack:
        workers = [stack.enter_context(_worker(bench, each)) for each in (ROOT, bench.folder)]
        for job in JOBS:
            calls = [lambda worker=worker, job=job: _ask(worker, job) for worker in workers]
            seconds_side_by_side(*calls, repeats=1)
            now, before = seconds_side_by_side(*calls)
            yield {
                "Job": job,
                "Now": duration(now),
                RELEASE: duration(before),
                "Times as fast": f"{before / now:.2f}",
            }


def _worker(bench, tree):
    return subprocess.Popen(
        [sys.executable, "-m", "benchmarks.release_jobs", bench.data],
        cwd=bench.folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tree / "src", ROOT]))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _ask(worker, job):
    print(job, file=worker.stdin, flush=True)
    if not worker.stdout.readline():
        raise RuntimeError(f"This job failed: {job}")
