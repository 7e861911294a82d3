"""Without an extra, a command that needs it says how to get it."""

import re
import sys
from pathlib import Path

import pytest
from commanding import run

import pseudocount as pc

MESSAGES = Path(__file__).parents[2] / "examples/messages.csv"
TRAIN = "train", MESSAGES, "--text", "text", "-o", "made"
QUERY = "--query", "SELECT 1", "--by", "arm", "--outcome", "bought"


@pytest.mark.parametrize(
    ("extra", "module", "words"),
    [
        ("plot", "matplotlib", ("compare", "1/10", "2/10", "--plot", "made.png")),
        ("plot", "jinja2", ("compare", "1/10", "2/10", "--report", "made.html")),
        ("embed", "onnxruntime", (*TRAIN, "--embed", "encoder")),
        ("dask", "distributed", (*TRAIN, "--scheduler", "tcp://127.0.0.1:1")),
        ("sql", "adbc_driver_postgresql", ("rates", "postgresql://127.0.0.1:1/shop", *QUERY)),
    ],
)
def test_a_missing_extra_is_named_and_nothing_is_written(here, monkeypatch, extra, module, words):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pc.MissingExtraError, match=re.escape(f'install "pseudocount[{extra}]"')):
        run(*words)
    assert not list(here.glob("made*"))
