"""The CPU time to predict and then learn one table row, beside river's adaptive tree.

Each pair is the time a row, with every tuning on the way, and the accuracy.
"""

import time
from functools import partial

import numpy as np
from river import datasets, tree
from river.datasets import synth

import pseudocount as pc


def streams(rows):
    agrawal = synth.Agrawal(classification_function=2, seed=1).take(rows)
    mixed = synth.RandomTree(1, 1, n_classes=3, n_num_features=5, n_cat_features=5).take(rows)
    return {
        "Phishing": list(datasets.Phishing()),
        "Agrawal": list(agrawal),
        "Numbers and categories": [
            ({key: f"level {value}" if "cat" in key else value for key, value in x.items()}, y)
            for x, y in mixed
        ],
    }


def prequential(model, stream):
    """Microseconds a row, and the accuracy."""
    right, start = 0, time.process_time()
    for x, y in stream:
        right += model.predict_one(x) == y
        model.learn_one(x, y)
    return 1e6 * (time.process_time() - start) / len(stream), right / len(stream)


def run(bench, rows=5_000):
    makers = {
        "Adaptive tree": partial(tree.HoeffdingAdaptiveTreeClassifier, seed=1),
        "pseudocount": pc.TableClassifier,
        "With `half_life=1000`": partial(pc.TableClassifier, half_life=1000),
    }
    for name, stream in streams(rows).items():
        prequential(pc.TableClassifier(), stream)  # loads the compiled kernels
        rounds = [[prequential(make(), stream) for make in makers.values()] for _ in range(5)]
        medians = zip(makers, np.median(rounds, axis=0), strict=True)
        yield {"Stream": f"{name}, {len(stream):,} rows"} | {
            label: f"{cost:.0f} µs, {accuracy:.3f}" for label, (cost, accuracy) in medians
        }
