"""The first labels: accuracy from a few rows a class, and which rows to label next.

Each figure is a mean of six draws. The first table tests some of CLINC150's intents, beside
logistic regression (C = 10) on the TF-IDF of words and of runs of 3 to 5 characters. The second is
the accuracy after 30 labels that include every class, and six rounds of 20 more from a pool of up
to 2,000 rows.
"""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline, make_union

import pseudocount as pc
from benchmarks import datasets

DRAWS = 6
FIRST_LABELS = 30
ROUNDS = 6
LABELS_A_ROUND = 20
POOL = 2_000


def logistic_regression():
    words = TfidfVectorizer(sublinear_tf=True)
    characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(3, 5))
    return make_pipeline(make_union(words, characters), LogisticRegression(C=10, max_iter=1000))


def scored(model, training, test):
    """Accuracy and log loss."""
    shares = model.fit(training.text, training.label).predict_proba(test.text)
    accuracy = np.mean(model.classes_[shares.argmax(axis=1)] == test.label)
    return accuracy, log_loss(test.label, shares, labels=model.classes_)


def some_intents(training, test, intents, seed):
    chosen = np.random.default_rng(seed).choice(sorted(set(training.label)), intents, False)
    shuffled = training[training.label.isin(chosen)].sample(frac=1, random_state=seed)
    return shuffled, test[test.label.isin(chosen)]


def first_labels(training, test, intents, each):
    found = []
    for seed in range(DRAWS):
        rows, new = some_intents(training, test, intents, seed)
        rows = rows.groupby("label").head(each)
        found.append(
            [*scored(pc.TextClassifier(), rows, new), *scored(logistic_regression(), rows, new)]
        )
    names = "Accuracy", "Log loss", "Logistic regression", "Its log loss"
    means = (f"{mean:.3f}" for mean in np.mean(found, axis=0))
    return {"Intents": intents, "Rows a class": each} | dict(zip(names, means, strict=True))


def labelled_by_doubt(pool):
    """The first rows of the pool, and then those that the model asks for."""
    labelled = pool[:FIRST_LABELS]
    for _ in range(ROUNDS):
        model = pc.TextClassifier().fit(labelled.text, labelled.label)
        rest = pool.drop(labelled.index).reset_index(names="place")
        asked = pc.predict(model, rest, doubtful=LABELS_A_ROUND, keep="place")
        labelled = pd.concat([labelled, pool.loc[asked["place"].astype(int)]])
    return labelled


def next_labels(name, draw):
    found = []
    for seed in range(DRAWS):
        pool, test = draw(seed)
        repeated = pool.label.duplicated()
        pool = pd.concat([pool[~repeated], pool[repeated]])  # both start with every class
        chosen = labelled_by_doubt(pool[:POOL])
        models = (
            pc.TextClassifier().fit(rows.text, rows.label) for rows in (chosen, pool[: len(chosen)])
        )
        found.append([model.score(test.text, test.label) for model in models])
    doubtful, random = np.transpose(found)
    return {
        "150 labels of": name,
        "By --doubtful": f"{doubtful.mean():.3f}",
        "At random": f"{random.mean():.3f}",
        "Draws won": f"{np.sum(doubtful > random)} of {DRAWS}",
    }


def shuffled(training, test):
    return lambda seed: (training.sample(frac=1, random_state=seed), test)


def run(bench):
    clinc = datasets.corpus(bench.data, "clinc150")
    for intents in (15, 30):
        for each in (1, 2, 5):
            yield first_labels(*clinc, intents, each)
    yield next_labels("CLINC150, 15 intents", lambda seed: some_intents(*clinc, 15, seed))
    yield next_labels("R8", shuffled(*datasets.corpus(bench.data, "r8")))
    yield next_labels("SMS spam", shuffled(*datasets.corpus(bench.data, "sms-spam")))
