"""A kernel gives the same bits in Python as compiled."""

import gc
import os
import random
from pathlib import Path

import numpy as np
import pytest
from commanding import start

import pseudocount as pc
from pseudocount.counting.tiers import TieredKernel

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LETTERS = "abcXYZ019   _-.,'$\n\tÉßİe\u0301\u0323\u0345Σς東京😀\u200d"


@pytest.fixture
def both_ways(monkeypatch):
    """Every call runs on copies in Python too. Gives the kernels that were seen to agree."""
    agreed = set()

    def call(kernel, *arguments):
        copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
        found = kernel.compiled(*arguments)
        assert kernel.in_python(*copies) == found
        for copy, array in zip(copies, arguments, strict=True):
            if isinstance(array, np.ndarray):
                assert copy.tobytes() == array.tobytes(), kernel.compiled
        agreed.add(kernel)
        return found

    monkeypatch.setenv("PSEUDOCOUNT_THREADS", "1")
    monkeypatch.setattr(TieredKernel, "__call__", call)
    return agreed


def test_every_tiered_kernel_gives_the_same_bits_both_ways(both_ways):
    rng = random.Random(0)
    texts = ["".join(rng.choices(LETTERS, k=rng.randint(0, 90))) for _ in range(24)]
    texts += ["the same " + "long" * 20, "The same " + "long" * 20 + " word, " * 12, "same"]
    labels = [*"abc" * 9]
    pc.TextClassifier(stop_words=["the"]).fit(texts, labels).predict_proba(texts)
    many = " ".join(map(str, range(4100)))  # so that the tables grow
    pc.TextClassifier("multinomial").fit([many, "1 2"], ["a", "b"]).predict_proba(["2 3"])
    assert both_ways == {each for each in gc.get_objects() if type(each) is TieredKernel}


def test_a_small_job_compiles_nothing_and_saves_the_same_file(here):
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(here / "kernels")}
    words = "train", EXAMPLES / "messages.csv", "--text", "text", "-o", "python.model"
    assert start(*words, env=fresh).communicate()[1] == ""
    assert list(here.rglob("*.nbi")) == []
    pc.train(str(EXAMPLES / "messages.csv"), text="text", output="compiled.model")
    assert Path("python.model").read_bytes() == Path("compiled.model").read_bytes()
