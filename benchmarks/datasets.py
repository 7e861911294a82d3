"""The public data sets as the benchmarks split them, and generated ones."""

import numpy as np
import pandas as pd


def corpus(data, name):
    """Training and test frames of `label` and `text`."""

    def read(file):
        return pd.read_csv(data / f"text/{file}.csv.gz", keep_default_na=False)

    if name not in ("sms-spam", "airline-tweets"):
        return read(f"{name}-train"), read(f"{name}-test")
    return _by_fifths(read(name).rename(columns={"airline_sentiment": "label"}))


def table(data, name):
    """Training and test frames, with the class as `label`."""
    if name == "adult":
        return adult(data)
    return _by_fifths(
        pd.read_csv(data / f"tables/{name}.csv", na_values="?").dropna(axis=1, how="all")
    )


def _by_fifths(rows):
    return rows[rows.index % 5 != 4], rows[rows.index % 5 == 4]


def adult(data):
    """Training and test frames, with the class as `label`."""
    parts = []
    for file, skip in (("adult.data", 0), ("adult.test", 1)):
        path = data / "tables" / file
        part = pd.read_csv(path, header=None, skiprows=skip, skipinitialspace=True)
        parts.append(part.drop(columns=14).add_prefix("c").assign(label=part[14].str.rstrip(".")))
    return parts


def growing_corpus(documents=120_000, words=300, classes=20, seed=0):
    """Zipf's law with no last word, so the vocabulary keeps growing: about a million here."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=documents)
    ranks = rng.zipf(1.28, (documents, words)) % 10**9
    ranks += labels[:, None] * (rng.random(ranks.shape) < 0.1)
    distinct, places = np.unique(ranks, return_inverse=True)
    spellings = np.array([f"wo{rank:x}" for rank in distinct.tolist()], object)
    return [" ".join(row) for row in spellings[places.reshape(ranks.shape)]], labels


def write_repeated(frame, path, copies):
    header, _, rows = frame.to_csv(index=False).encode().partition(b"\n")
    with path.open("wb") as stream:
        stream.writelines([header, b"\n", *[rows] * copies])
    return path


def mutated(rng, bases, rate):
    changed = bases.copy()
    places = rng.integers(len(bases), size=rng.binomial(len(bases), rate))
    changed[places] = np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=len(places))]
    return changed


def related_sequences(sequences, taxa, seed, length=1500):
    """(Lineage, bases) pairs from one tree, in which each clade has ten children."""
    rng = np.random.default_rng(0)
    clades = [("Life", mutated(rng, np.full(length, ord("A"), np.uint8), 1.0))]
    while len(clades) < taxa:
        children = range(min(10 * len(clades), taxa))
        parents = [clades[child % len(clades)] for child in children]
        clades = [
            (f"{name};t{child}", mutated(rng, bases, 0.06))
            for child, (name, bases) in enumerate(parents)
        ]
    rng = np.random.default_rng(seed)
    for taxon in rng.permutation(max(sequences, taxa))[:sequences] % taxa:
        yield clades[taxon][0], mutated(rng, clades[taxon][1], 0.015).tobytes().decode()


def write_fasta(path, records):
    with path.open("w") as stream:
        stream.writelines(f">{header}\n{bases}\n" for header, bases in records)
    return path
