"""Accuracy and calibration of the default text model, beside a linear SVM and fastText.

Every model has the same settings on every set, and is run once. The SVM is sublinear TF-IDF and
`LinearSVC`, with a temperature fitted to three-fold held-out margins. fastText has 25 epochs, a
rate of 1 and word pairs. Calibration error is that of the top label, in 15 bins. The sets have
their usual splits; for SMS and the tweets every fifth row is tested, and for UDHR, articles 21 to
30. The default model was developed on these sets, so expect slightly worse results on others.
"""

import re
import time

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import pseudocount as pc
from benchmarks import datasets
from benchmarks.measure import duration


def tf_idf(ngrams=1):
    return TfidfVectorizer(sublinear_tf=True, ngram_range=(1, ngrams))


class TemperedSVM:
    """Some features and `LinearSVC`, with one temperature fitted to three-fold held-out margins."""

    def __init__(self, words):
        self.words = words

    def fit(self, texts, labels):
        features = self.words.fit_transform(texts)
        held = cross_val_predict(LinearSVC(), features, labels, cv=3, method="decision_function")
        self.scale = minimize_scalar(
            lambda scale: log_loss(labels, self._shares(held, scale)), bounds=(0.1, 50)
        ).x
        self.svm = LinearSVC().fit(features, labels)
        self.classes_ = self.svm.classes_
        return self

    def predict_proba(self, texts):
        return self._shares(self.svm.decision_function(self.words.transform(texts)), self.scale)

    @staticmethod
    def _shares(margins, scale):
        margins = margins if margins.ndim == 2 else np.column_stack([-margins, margins])
        return softmax(scale * margins, axis=1)


class FastText:
    """With the settings of its tutorial: 25 epochs, a learning rate of 1 and word pairs."""

    def __init__(self, folder):
        self.path = folder / "fasttext.txt"

    def fit(self, texts, labels):
        import fasttext

        self.classes_, codes = np.unique(labels, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(texts))
        self.path.write_text("".join(f"__label__{codes[i]} {_line(texts[i])}" for i in order))
        settings = {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "thread": 2, "verbose": 0}
        self.model = fasttext.train_supervised(str(self.path), **settings)
        return self

    def predict_proba(self, texts):
        shares = np.zeros((len(texts), len(self.classes_)))
        for row, text in zip(shares, texts, strict=True):
            for share, label in self.model.f.predict(_line(text), -1, 0.0, "strict"):
                row[int(label.removeprefix("__label__"))] = share
        return shares / shares.sum(axis=1, keepdims=True)


def _line(text):
    return " ".join(re.findall(r"\w+", text.lower())) + "\n"


def figures(model, train, test):
    """Each of `train` and `test` is inputs and labels."""
    start = time.perf_counter()
    model.fit(*train)
    seconds = time.perf_counter() - start
    shares = model.predict_proba(test[0])
    confidence, right = shares.max(axis=1), model.classes_[shares.argmax(axis=1)] == test[1]
    gaps = np.bincount(np.minimum(confidence * 15, 14).astype(int), confidence - right)
    return {
        "Accuracy": f"{right.mean():.3f}",
        "Log loss": f"{log_loss(test[1], shares, labels=model.classes_):.3f}",
        "Calibration error": f"{np.abs(gaps).sum() / len(right):.3f}",
        "Fit": duration(seconds),
    }


def run(bench):
    models = {
        "pseudocount": pc.TextClassifier(),
        "Tempered SVM": TemperedSVM(tf_idf()),
        "Tempered SVM, word pairs": TemperedSVM(tf_idf(2)),
        "MultinomialNB": make_pipeline(CountVectorizer(), MultinomialNB()),
    }
    if bench.has("fasttext"):
        models["fastText"] = FastText(bench.folder)
    pc.TextClassifier().fit(["warm", "up"], [0, 1]).predict(["up"])
    for name in ("20newsgroups", "r8", "sms-spam", "udhr", "airline-tweets", "clinc150"):
        parts = [(p.text.tolist(), np.array(p.label)) for p in datasets.corpus(bench.data, name)]
        for title, model in models.items():
            yield {"Set": name, "Model": title} | figures(model, *parts)
