"""Without an extra, a command that needs it says how to get it."""

import re
import sys
import tomllib
from pathlib import Path

import pytest
from commanding import run

import pseudocount as pc
from pseudocount.errors import EXTRAS

ROOT = Path(__file__).parents[2]
MESSAGES, REFERENCE = ROOT / "examples/messages.csv", ROOT / "examples/reference.fasta"
PRIMERS = "GTGYCAGCMGCCGCGGTAA,GGACTACNVGGGTWTCTAAT"
TRAIN = "train", MESSAGES, "--text", "text", "-o", "made"
QUERY = "--query", "SELECT 1", "--by", "arm", "--outcome", "bought"


@pytest.mark.parametrize(
    ("extra", "module", "words"),
    [
        ("plot", "matplotlib", ("compare", "1/10", "2/10", "--plot", "made.png")),
        ("plot", "jinja2", ("compare", "1/10", "2/10", "--report", "made.html")),
        ("dna", "cutadapt", ("train", REFERENCE, "--primers", PRIMERS, "-o", "made")),
        ("dna", "dnaio", ("train", "a.fastq", "-o", "made")),
        ("embed", "onnxruntime", (*TRAIN, "--embed", "encoder")),
        ("dask", "distributed", (*TRAIN, "--scheduler", "tcp://127.0.0.1:1")),
        ("sql", "adbc_driver_postgresql", ("rates", "postgresql://127.0.0.1:1/shop", *QUERY)),
    ],
)
def test_a_missing_extra_is_named_and_nothing_is_written(here, monkeypatch, extra, module, words):
    (here / "a.fastq").write_text("@one Bacteria;Bacillota\nACGT\n+\nIIII\n")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pc.MissingExtraError, match=f"the {extra} extra .* Run: pip install"):
        run(*words)
    assert not list(here.glob("made*"))


def test_a_hint_names_just_the_packages_of_its_extra():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    del extras["dev"], extras["bench"]
    assert {n: [re.sub("[<>=].*", "", line) for line in extras[n]] for n in extras} == EXTRAS
