import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import made_up
import numpy as np
import pytest
from sklearn.base import clone

import pseudocount as pc

MATRIX = (
    pc.estimators.MultinomialNB(),
    lambda seed, rows: (np.ones((rows, 3)), np.arange(rows) % (seed + 2)),
)


@pytest.mark.slow
@pytest.mark.parametrize("case", [*map(made_up.CLASSIFIERS.get, ["multinomial", "plain"]), MATRIX])
def test_threads_that_learn_and_predict_lose_no_rows(case):
    model, make = clone(case[0]), case[1]

    def learn(seed):
        X, y = make(seed, rows=50)
        return len(model.partial_fit(X, y).predict(X))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(learn, range(40))) == model.class_count_.sum() == 2000


@pytest.mark.slow
def test_a_fork_during_another_threads_first_prediction(tmp_path):
    pc.TextClassifier().fit(*made_up.texts(0)).save(tmp_path / "m")
    script = """
import os, signal, threading, pseudocount as pc
from pseudocount.classify.features.text.block import TextFeatures
model, inside, forked = pc.load("m"), threading.Event(), threading.Event()
scorer, parent = TextFeatures.scorer, os.getpid()
def held(*arguments):
    if os.getpid() == parent:
        inside.set(), forked.wait()
    return scorer(*arguments)
TextFeatures.scorer = held
threading.Thread(target=model.predict, args=[["w1"]]).start()
inside.wait()
if not os.fork():
    signal.alarm(120)
    os._exit(len(model.predict(["w1"])) - 1)
forked.set()
assert os.wait()[1] == 0
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
