"""Seeded generators of labelled texts, tables and DNA."""

import numpy as np
import pandas as pd

import pseudocount as pc


def texts(seed, rows=120, classes=3):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    documents = []
    for label in labels:
        words = rng.zipf(1.4, rng.integers(0, 25)) % 300
        words = np.where(rng.random(len(words)) < 0.4, words + 1000 * (label + 1), words)
        documents.append(" ".join(f"w{word}" for word in words))
    return documents, [f"class {label}" for label in labels]


def table(seed, rows=150, classes=3):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    frame = pd.DataFrame(
        {
            "size": rng.normal(2 * labels, 1) * 1e3,
            "count": rng.poisson(1 + 2 * labels),
            "colour": np.array(["red", "green", "blue", "grey"])[
                (labels + (rng.random(rows) < 0.3)) % 4
            ],
            "flag": rng.random(rows) < 0.2 + 0.2 * labels,
        }
    )
    for name in ("size", "colour"):
        frame.loc[rng.random(rows) < 0.1, name] = None
    return frame, [f"class {label}" for label in labels]


def vectors(seed, rows=150, classes=3, length=16):
    """Correlated numbers. The classes' means are the same whatever the seed."""
    means, mixing = np.split(
        np.random.default_rng(0).normal(size=(classes + length, length)), [classes]
    )
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    noise = rng.normal(size=(rows, length)) @ (mixing / 3 + np.eye(length))
    return 0.5 * means[labels] + noise, [f"class {label}" for label in labels]


def mutated(rng, bases, rate):
    return np.where(rng.random(len(bases)) < rate, rng.integers(4, size=len(bases)), bases)


def spelled(bases):
    return np.frombuffer(b"ACGT", np.uint8)[bases].tobytes().decode()


def sequences(seed, rows=60, classes=6, length=300):
    """Genera in families of three. The genera are the same whatever the seed."""
    rng = np.random.default_rng(0)
    root = rng.integers(4, size=length)
    families = [mutated(rng, root, 0.2) for _ in range(classes // 3 + 1)]
    genera = [mutated(rng, families[genus // 3], 0.07) for genus in range(classes)]
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    reads = [spelled(mutated(rng, genera[label], 0.03)) for label in labels]
    return reads, [f"Life;F{label // 3};G{label}" for label in labels]


def take(values, rows):
    return values.iloc[rows] if isinstance(values, pd.DataFrame) else [values[row] for row in rows]


CLASSIFIERS = {
    "text": (pc.TextClassifier(), texts),
    "text-options": (pc.TextClassifier(ngrams=3, char_ngrams=3, min_count=2), texts),
    "multinomial": (pc.TextClassifier("multinomial", alpha="evidence"), texts),
    "bernoulli": (pc.TextClassifier("bernoulli", ngrams=2), texts),
    "polya": (pc.TextClassifier("polya"), texts),
    "table": (pc.TableClassifier(), table),
    "plain": (pc.TableClassifier("plain", alpha="evidence"), table),
    "sequence": (pc.SequenceClassifier(), sequences),
}


def write(kind, path, seed, **sizes):
    """A training file of a kind, and the flags that `train` needs for it."""
    if kind == "sequence":
        pairs = enumerate(zip(*sequences(seed, **sizes), strict=True))
        path.write_text("".join(f">s{seed}_{n}\t{label}\n{read}\n" for n, (read, label) in pairs))
        return []
    inputs, labels = (texts if kind == "text" else table)(seed, **sizes)
    frame = pd.DataFrame({"text": inputs}) if kind == "text" else inputs
    frame.assign(label=labels).to_csv(path, index=False)
    return ["--text", "text"] if kind == "text" else []
