"""Installing as a user would, with no compiler: by the README, and from a wheel with each extra.

`make install-check` runs this on what is committed. It needs the package index, PostgreSQL and the
model hub, and the usual tests leave it out.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from biom import Table
from biom.util import biom_open
from distributed import LocalCluster
from uv import find_uv_bin

from benchmarks import postgres
from pseudocount.errors import EXTRAS

ROOT = Path(__file__).resolve().parents[1]
UV = find_uv_bin()
PYTHONS = "3.11", "3.12", "3.13", "3.14"
CHECKOUT = "examples/checkout.csv --by arm --outcome bought"

# For each extra, a command that needs it, and something that it prints.
USES = {
    "biom": ("predict dna.model examples/amplicon/variants.fasta --table counts.biom", "soil"),
    "dask": (f"rates {CHECKOUT} --scheduler $SCHEDULER", "bought"),
    "dna": (
        "predict dna.model reads.fastq --nearest examples/amplicon/reference.fasta",
        "identity",
    ),
    "embed": (
        "train examples/messages.csv --text text --embed Xenova/all-MiniLM-L6-v2 -o m",
        "66 rows",
    ),
    "plot": (f"compare {CHECKOUT} --plot a.png --report a.html && head -c 4 a.png", "PNG"),
    "sql": ("rates $DATABASE --query 'SELECT 1 AS won' --outcome won", "won"),
}


def shell(command, folder, venv=None, **variables):
    """The status, and what a terminal 80 columns wide would show but for a notice of compiling."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {"COLUMNS": "80", "CC": "false", "CXX": "false", "PIP_ONLY_BINARY": ":all:"} | variables
    if venv:
        env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}{os.pathsep}{os.defpath}"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, shell=True, cwd=folder, env=env, **pipes)
    return done.returncode, re.sub(
        r"(?m)^Compiling\..*\n", "", done.stdout.decode(errors="replace")
    )


def printed(*arguments, **variables):
    status, shown = shell(*arguments, **variables)
    assert status == 0, shown
    return shown


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    return folder


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("python", PYTHONS)
def test_the_base_and_plot_have_wheels(clone, python, machine):
    target = f"--python-version {python} --python-platform {machine}-manylinux_2_28"
    command = f"{UV} pip compile pyproject.toml --extra plot --only-binary :all: {target}"
    assert "matplotlib==" in printed(command, clone)


def test_the_readme(clone, tmp_path):
    readme = (clone / "README.md").read_text("utf-8")
    subprocess.run([sys.executable, "-m", "venv", venv := tmp_path / "venv"], check=True)
    (install,) = re.findall(r"```sh\n(pip install .*)", readme)
    printed(install, clone, venv)
    blocks = re.findall(r"```console\n(.*?)```", readme, re.DOTALL)
    examples = [each for block in blocks for each in re.split(r"(?m)^\$ ", block)[1:]]
    assert examples
    for command, _, expected in (each.partition("\n") for each in examples):
        assert shell(command, clone, venv)[1].strip() == expected.strip(), command
    printed("python -m doctest README.md", clone, venv)


@pytest.fixture(scope="module")
def with_wheel(clone, tmp_path_factory):
    """Installs the wheel afresh, outside the checkout. Gives a function that runs the command."""
    folder = tmp_path_factory.mktemp("elsewhere")
    printed(f"{UV} build --wheel --out-dir . {clone} && cp -r {clone}/examples .", folder)
    (wheel,), venv = folder.glob("*.whl"), folder / "venv"
    variants = (folder / "examples/amplicon/variants.fasta").read_text().split(">")[1:]
    reads = {each.split()[0]: "".join(each.splitlines()[1:]) for each in variants}
    records = (f"@{name}\n{bases}\n+\n{'I' * len(bases)}\n" for name, bases in reads.items())
    (folder / "reads.fastq").write_text("".join(records))
    with biom_open(str(folder / "counts.biom"), "w") as file:
        Table(np.ones((len(reads), 2)), list(reads), ["gut", "soil"]).to_hdf5(file, "a test")

    def install(extras):
        printed(f"{UV} venv --clear --python {sys.executable} {venv}", folder)
        printed(f"{UV} pip install --only-binary :all: '{wheel}[{extras}]'", folder, venv)
        return lambda words: shell(f"pseudocount {words}", folder, venv, **variables)

    with (
        postgres.server() as (url, _),
        LocalCluster(
            1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
        ) as cluster,
    ):
        variables = {"DATABASE": url, "SCHEDULER": cluster.scheduler_address}
        variables["NUMBA_CACHE_DIR"] = str(folder / "kernels")
        status, shown = install("")("train examples/amplicon/reference.fasta -o dna.model")
        assert status == 0, shown
        yield install


def test_the_wheel_alone_answers_and_says_what_each_extra_needs(with_wheel):
    run = with_wheel("")
    for words, expected in [
        (f"compare {CHECKOUT} --where 'load_ms > 0' --over day", "bought"),
        ("changes examples/daily.csv --over day --successes orders --trials visits", "fell"),
        ("curve examples/harvest.csv --x fertiliser --y harvest", "degree"),
        ("predict dna.model examples/amplicon/variants.fasta", "Taxon"),
    ]:
        status, shown = run(words)
        assert (status, expected in shown) == (0, True), shown
    for extra, packages in EXTRAS.items():
        status, shown = run(USES[extra][0])
        assert status == 1, shown
        assert re.search(f"(?m)^error: This needs the {extra} extra", shown), shown
        assert [name for name in packages if name not in shown] == []


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_wheel_with_an_extra(with_wheel, extra):
    words, expected = USES[extra]
    status, shown = with_wheel(extra)(words)
    assert (status, expected in shown) == (0, True), shown
