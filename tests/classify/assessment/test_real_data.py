"""The accuracy and calibration that the defaults must keep, on public data."""

import dnaio
import numpy as np
import pandas as pd
import pytest
from commanding import answer
from sklearn.metrics import log_loss

import pseudocount as pc

FLOORS = {
    "20newsgroups": (0.860, 0.55),
    "r8": (0.965, 0.13),
    "sms": (0.983, 0.055),
    "udhr": (0.985, 0.08),
    "adult": (0.865, 0.30),
}


@pytest.fixture(scope="module", params=FLOORS)
def corpus(request, data):
    name = request.param
    if name == "adult":
        read = lambda file, skip: pd.read_csv(data / "tables" / file, header=None, skiprows=skip)  # noqa: E731
        parts = read("adult.data", 0), read("adult.test", 1)
        pairs = [(part.drop(columns=14), part[14].str.strip(" .")) for part in parts]
        return name, pc.TableClassifier, *pairs
    read = lambda file: pd.read_csv(data / f"text/{file}.csv.gz", keep_default_na=False)  # noqa: E731
    if name == "sms":
        every = read("sms-spam")
        parts = every[every.index % 5 != 4], every[every.index % 5 == 4]
    else:
        parts = read(f"{name}-train"), read(f"{name}-test")
    return name, pc.TextClassifier, *((part.text, part.label) for part in parts)


def calibration_error(confidence, right):
    return np.abs(
        np.bincount(np.minimum(confidence * 15, 14).astype(int), confidence - right)
    ).sum() / len(right)


def measured(model, X, y):
    shares = model.predict_proba(X)
    right = model.classes_[shares.argmax(axis=1)] == y.to_numpy()
    return (
        right.mean(),
        log_loss(y, shares, labels=model.classes_),
        calibration_error(shares.max(axis=1), right),
    )


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.long
def test_floors(corpus, copies):
    name, classifier, train, test = corpus
    accuracy, loss, error = measured(
        classifier().fit(*(pd.concat([part] * copies) for part in train)), *test
    )
    assert accuracy >= FLOORS[name][0]
    assert loss <= FLOORS[name][1]
    assert error <= 0.05


@pytest.mark.long
def test_five_examples_a_class(corpus):
    name, classifier, (X, y), test = corpus
    plain = "plain" if name == "adult" else "multinomial"
    figures = []
    for seed in range(8 if y.nunique() < 10 else 1):
        rows = y.groupby(y).sample(5, random_state=seed).index
        figures.append(
            [
                measured(classifier(model).fit(X.loc[rows], y[rows]), *test)
                for model in ("auto", plain)
            ]
        )
    (accuracy, loss, _), (plain_accuracy, plain_loss, _) = np.mean(figures, axis=0)
    # On a table the two start from nearly the same model, and differ in accuracy only by chance.
    assert accuracy >= plain_accuracy - (0.01 if name == "adult" else 0)
    assert loss <= plain_loss


@pytest.mark.slow
@pytest.mark.parametrize(("model", "floor"), [("multinomial", 0.77), ("polya", 0.80)])
def test_textbook_models_from_the_command(data, tmp_path, model, floor):
    news, saved = data / "text/20newsgroups", tmp_path / "news.model"
    answer(
        "train",
        f"{news}-train.csv.gz",
        "--label",
        "label",
        "--text",
        "text",
        "--model",
        model,
        "-o",
        saved,
    )
    assert answer("evaluate", saved, f"{news}-test.csv.gz")["accuracy"] >= floor


@pytest.mark.slow
def test_a_latin_1_export(data, tmp_path):
    flags = ["--label", "v1", "--text", "v2", "--encoding", "latin-1"]
    assert answer("train", data / "text/spam.csv", *flags, "-o", tmp_path / "m")["rows"] == 5572


@pytest.mark.parametrize(
    ("reference", "taxonomy", "rows", "lineages"),
    [
        ("rdp-sample-trainset.fasta.gz", None, 1097, 523),
        ("rRNA16S.gold.fasta.gz", None, 5181, 1196),
        ("ten_16s.100.fa.gz", None, 3994, 1184),
        ("dada2-example_train_set.fa.gz", None, 100, 74),
        ("qiime2-sequences.fasta", "qiime2-taxonomy.tsv", 1104, 483),
        ("rdp-trainset9.fasta.gz", "rdp-trainset9.tax", 10049, 1948),
    ],
)
@pytest.mark.long
def test_each_convention_of_reference_trains(data, tmp_path, reference, taxonomy, rows, lineages):
    flags = ["--taxonomy", data / "dna" / taxonomy] if taxonomy else []
    found = answer("train", data / "dna" / reference, *flags, "-o", tmp_path / "m")
    assert (found["rows"], len(found["classes"])) == (rows, lineages)


@pytest.mark.long
def test_short_reads_against_full_length_references(data):
    taxonomy = dict(
        line.split("\t") for line in (data / "dna/rdp-trainset9.tax").read_text().splitlines()
    )
    with dnaio.open(data / "dna/rdp-trainset9.fasta.gz") as records:
        pairs = [(record.sequence, taxonomy[record.name].rstrip(";")) for record in records]
    model = pc.SequenceClassifier().fit(
        *zip(*(pair for n, pair in enumerate(pairs) if n % 5 != 4), strict=True)
    )
    reads, truth = zip(
        *((bases[500:750], name) for bases, name in pairs[4::5] if len(bases) >= 750), strict=True
    )
    taxa, confidence = map(np.array, zip(*model.classify(reads, confidence=0), strict=True))
    right = taxa == np.array(truth)
    assert right.mean() >= 0.80
    assert calibration_error(confidence, right) <= 0.05
    assert right[confidence >= 0.8].mean() >= 0.95
    assert (confidence >= 0.8).mean() >= 0.65
    assert right[confidence >= 0.65].mean() >= 0.926
    assert (confidence >= 0.65).mean() >= 0.75
