"""The classifiers of text and tables: the printed accuracy, confidence, and sets of labels.

A kind of data is a function of `rng`. It gives rows to train on, and rows such as the model would
meet in use: from other customers, later days or other originals.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

import pseudocount as pc
from calibration.claims import Tally, at_least, equal_to
from calibration.scenarios import Scenario

NEW_ROWS = 500
COVERAGE = 0.9


@dataclass(frozen=True)
class Task:
    """Two sets of columns, each with a `label`, and the keywords of `train`."""

    training: dict[str, Any]
    new: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)


def labelled(features: np.ndarray, classes: np.ndarray) -> dict[str, Any]:
    columns = {f"x{at}": column for at, column in enumerate(features.T)}
    return columns | {"label": [f"class{each}" for each in classes]}


# Kinds of tables


def numbers(rng, rows=300, columns=6, shares=(1 / 3,) * 3, signal=0.6, correlation=0.0, skew=False):
    """Normal columns about each class's centre; with `skew`, their exponentials."""
    centres = rng.normal(0, signal, (len(shares), columns))

    def draw(rows):
        classes = rng.choice(len(shares), rows, p=shares)
        shared, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, columns))
        features = centres[classes] + np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
        return labelled(np.exp(features) if skew else features, classes)

    return Task(draw(rows), draw(NEW_ROWS))


def sparse_counts(rng, rows=300, columns=12):
    """Dispersed counts, most of them 0."""
    means = rng.lognormal(-1.2, 0.8, (3, columns))

    def draw(rows):
        classes = rng.integers(3, size=rows)
        return labelled(rng.poisson(means[classes] * rng.gamma(1, 1, (rows, 1))), classes)

    return Task(draw(rows), draw(NEW_ROWS))


def customers(rng, rows=300, each=5, columns=8):
    """A customer has one label, and `each` rows that are much alike."""

    def draw(rows):
        traits = rng.normal(size=(rows // each, columns))
        classes = (traits[:, 0] + rng.normal(size=len(traits)) > 0).astype(int)
        features = traits.repeat(each, axis=0) + rng.normal(0, 0.1, (rows, columns))
        return labelled(features, classes.repeat(each)) | {"customer": np.arange(rows) // each}

    return Task(draw(rows), draw(NEW_ROWS), {"unit": "customer"})


def days(rng, rows=400, columns=4, later=NEW_ROWS):
    """The columns and the labels' odds wander from day to day. The new rows come later."""
    day = np.arange(rows + later) // 20
    wander = rng.normal(0, 0.7, (day[-1] + 1, columns + 1)).cumsum(axis=0)[day]
    own = rng.normal(size=(len(day), columns))
    classes = (own[:, 0] + 2 * np.sin(wander[:, -1]) + rng.normal(size=len(day)) > 0).astype(int)
    features = own + wander[:, :-1]
    return Task(
        labelled(features[:rows], classes[:rows]) | {"day": day[:rows]},
        labelled(features[rows:], classes[rows:]) | {"day": day[rows:]},
        {"over": "day"},
    )


# Kinds of text


def texts(rng, rows=300, shares=(0.25,) * 4, copies=1, mislabelled=0.0, vocabulary=600):
    """Words follow Zipf's law, tilted by the class, and come in bursts.

    With `copies`, each text stands that many times, with a random word added.
    """
    words = np.array(
        ["".join(word) for word in rng.choice(list("abdeiklmnoprstu"), (vocabulary, 6))]
    )
    topics = rng.lognormal(0, 0.8, (len(shares), vocabulary)) / np.arange(5, vocabulary + 5)
    topics /= topics.sum(axis=1, keepdims=True)

    def draw(rows):
        drawn, labels = [], []
        for topic in rng.choice(len(shares), rows // copies, p=shares):
            own = rng.dirichlet(50 * topics[topic])
            text = " ".join(rng.choice(words, 3 + rng.poisson(10), p=own))
            label = rng.choice(len(shares), p=shares) if rng.random() < mislabelled else topic
            drawn += [f"{text} {word}" for word in rng.choice(words, copies)]
            labels += [f"class{label}"] * copies
        return {"text": drawn, "label": labels}

    return Task(draw(rows), draw(NEW_ROWS), {"text": "text"})


# Claims, and the checks that observe them

ACCURACY = equal_to("Right, against the printed accuracy", within=0.04)
CONFIDENCE = equal_to("Right, against the probability", within=0.04)
HIGH_CONFIDENCE = equal_to("The same, in the surest third", within=0.04)
SET_COVERED = at_least("The set of labels covers", within=0.02)


def predictions(data, rng: Generator) -> Iterator[Tally]:
    task = data(rng)
    model = pc.train(pa.table(task.training), label="label", **task.options)
    new = pa.table(task.new)
    found = pc.predict(model, new.drop_columns("label"), coverage=COVERAGE)
    truth, probability = new["label"].to_numpy(), found["probability"].to_numpy()
    right = found["label"].to_numpy() == truth
    if model.leave_one_out_:
        yield ACCURACY.observe(stated=model.leave_one_out_.accuracy, happened=right)
    yield CONFIDENCE.observe(stated=probability, happened=right)
    surest = np.argsort(-probability)[: len(truth) // 3]
    yield HIGH_CONFIDENCE.observe(stated=probability[surest], happened=right[surest])
    sets = found["labels"].to_pylist()
    covered = [label in labels for label, labels in zip(truth, sets, strict=True)]
    yield SET_COVERED.observe(stated=COVERAGE, happened=covered)


# Known faults

FUTURE_UNLIKE_PAST = (
    "The new rows run on for longer than all the training days, and wander further than any "
    "held-out rows did."
)

FIGURES = [ACCURACY, CONFIDENCE, HIGH_CONFIDENCE]

SCENARIOS = [
    Scenario("Table: plain", predictions, numbers, 30),
    Scenario("Table: skewed", predictions, partial(numbers, skew=True), 30),
    Scenario("Table: mostly zero", predictions, sparse_counts, 30),
    Scenario("Table: correlated columns", predictions, partial(numbers, correlation=0.7), 30),
    Scenario("Table: a rare class", predictions, partial(numbers, shares=(0.8, 0.17, 0.03)), 30),
    Scenario("Table: 30 rows", predictions, partial(numbers, rows=30), 60),
    Scenario(
        "Table: wide noise",
        predictions,
        partial(numbers, rows=100, columns=200, shares=(0.5, 0.5), signal=0),
        20,
    ),
    Scenario("Table: five rows a customer", predictions, customers, 30),
    Scenario(
        "Table: 20 correlated days, and the next 7", predictions, partial(days, later=140), 200
    ),
    Scenario(
        "Table: 20 correlated days, and the next 25",
        predictions,
        days,
        200,
        causes={FUTURE_UNLIKE_PAST: FIGURES},
    ),
    Scenario("Text: plain", predictions, texts, 20),
    Scenario(
        "Text: uneven classes", predictions, partial(texts, shares=(0.7, 0.2, 0.07, 0.03)), 20
    ),
    Scenario("Text: a fifth labelled at random", predictions, partial(texts, mislabelled=0.2), 20),
    Scenario("Text: 24 rows", predictions, partial(texts, rows=24), 40),
    Scenario("Text: near copies", predictions, partial(texts, copies=5), 20),
]
