"""The jobs of `release`, for whichever pseudocount is importable. Each line of input names one."""

import sys
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import pseudocount as pc
from benchmarks import datasets
from benchmarks.experiments import users

COUNTS = {"successes": "k", "trials": "n"}


def _counts(rng, rows):
    trials = rng.integers(100, 5000, rows)
    return pd.DataFrame({"k": rng.binomial(trials, rng.beta(400, 3600, rows)), "n": trials})


def _rates(groups, data, rng):
    return partial(pc.rates, _counts(rng, groups).assign(item=range(groups)), by="item", **COUNTS)


def _arms(arms, data, rng):
    return partial(pc.compare, _counts(rng, arms).assign(arm=range(arms)), by="arm", **COUNTS)


def _users(data, rng):
    metrics = {"outcome": ["bought", "returned"], "events": "sessions", "value": "spend"}
    return partial(pc.compare, users(rng, 2_000_000), by="arm", **metrics)


def _series(series, days, data, rng):
    name, day = np.divmod(np.arange(series * days), days)
    rows = _counts(rng, len(day)).assign(name=name, day=np.datetime64("2020-01-01") + day)
    return partial(pc.changes, rows, over="day", by="name" if series > 1 else None, **COUNTS)


def _subsets(data, rng):
    rows = pd.DataFrame(rng.normal(size=(200_000, 10))).add_prefix("x")
    return partial(pc.curve, rows.assign(y=rows.x0 + rng.normal(size=len(rows))), x=[*rows], y="y")


def _intervals(data, rng):
    return pc.Beta(*rng.uniform(1, 200, (2, 20_000))).hdi


def _prob_best(data, rng):
    return partial(pc.prob_best, pc.Beta(*rng.uniform(100, 120, (2, 30))))


def _texts(data):
    rows = datasets.corpus(data, "20newsgroups")[0]
    return pc.TextClassifier, rows.text.tolist(), rows.label.tolist()


def _table(data):
    rows = datasets.adult(data)[0]
    return pc.TableClassifier, rows.drop(columns="label"), rows.label


def _sequences(data):
    lineages, sequences = zip(*datasets.related_sequences(3000, 1000, seed=1), strict=True)
    return pc.SequenceClassifier, sequences, lineages


def _fit(task, data, rng):
    kind, inputs, labels = task(data)
    return lambda: kind().fit(inputs, labels)


def _predict(task, data, rng):
    kind, inputs, labels = task(data)
    return partial(kind().fit(inputs, labels).predict, inputs)


JOBS = {
    "`rates`, 30 groups": partial(_rates, 30),
    "`rates`, a million groups": partial(_rates, 1_000_000),
    "`compare`, 2 arms": partial(_arms, 2),
    "`compare`, 100 arms": partial(_arms, 100),
    "`compare`, four metrics on two million rows": _users,
    "`changes`, one series of 365 days": partial(_series, 1, 365),
    "`changes`, 40 series of 90 days": partial(_series, 40, 90),
    "`curve`, ten columns of 200,000 rows": _subsets,
    "Shortest intervals of 20,000 betas": _intervals,
    "`prob_best` of 30 arms": _prob_best,
    "Fit 20 Newsgroups": partial(_fit, _texts),
    "Predict 20 Newsgroups": partial(_predict, _texts),
    "Fit Adult": partial(_fit, _table),
    "Predict Adult": partial(_predict, _table),
    "Fit 3,000 sequences": partial(_fit, _sequences),
    "Predict 3,000 sequences": partial(_predict, _sequences),
}


@cache
def _prepared(job, data):
    return JOBS[job](data, np.random.default_rng(0))


if __name__ == "__main__":
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    for line in sys.stdin:
        _prepared(line.strip(), Path(sys.argv[1]))()
        print("done", flush=True)
