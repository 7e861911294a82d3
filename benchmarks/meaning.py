"""The text classifier with a sentence encoder, beside logistic regression on the same vectors.

The encoder is `Xenova/all-MiniLM-L6-v2`. The peer's penalty is chosen by three-fold
cross-validation. Each pair is accuracy and log loss, from a single run. The ROC AUC says how well
the top probability separates the test set from requests that fit no class.
"""

import time

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

import pseudocount as pc
from benchmarks import datasets
from benchmarks.daily_use import out_of_scope
from benchmarks.measure import duration
from pseudocount.encoders.sources import Encoder

NAME = "Xenova/all-MiniLM-L6-v2"
SETS = (
    "clinc150",
    "clinc150, every 20th",
    "sms-spam",
    "airline-tweets",
    "udhr",
    "r8",
    "20newsgroups",
)


def _timed(task):
    start = time.perf_counter()
    return task(), time.perf_counter() - start


def run(bench, sets=SETS):
    encoder = Encoder.named(NAME)
    pc.TextClassifier(embed=NAME).fit(["warm", "up"], [0, 1]).predict(["up"])
    for name in sets:
        train, test = datasets.corpus(bench.data, name.partition(",")[0])
        train = train[:: 20 if "every" in name else 1]
        texts, labels, new = train.text.tolist(), train.label.tolist(), test.text.tolist()
        ours, seconds = _timed(lambda t=texts, y=labels: pc.TextClassifier(embed=NAME).fit(t, y))
        plain, default = _timed(lambda t=texts, y=labels: pc.TextClassifier().fit(t, y))
        vectors, encoding = _timed(lambda t=texts: encoder.vectors(t))
        peer = LogisticRegressionCV(
            Cs=[1, 10, 100, 1000], cv=3, scoring="neg_log_loss", max_iter=500
        )
        found = {
            "With the encoder": ours.predict_proba(new),
            "Default": plain.predict_proba(new),
            "Logistic regression": peer.fit(vectors, labels).predict_proba(encoder.vectors(new)),
        }
        row = {"Set": name}
        for title, shares in found.items():
            right = np.mean(ours.classes_[shares.argmax(axis=1)] == test.label)
            row[title] = f"{right:.3f} / {log_loss(test.label, shares, labels=ours.classes_):.3f}"
        yield row | {
            "Fit": duration(seconds),
            "Encoding": duration(encoding),
            "Default fit": duration(default),
        }
        if name == "clinc150":
            outside = out_of_scope(bench, ours, test)
    if "clinc150" in sets:
        yield {"Task": "CLINC150's out-of-scope requests", "ROC AUC": f"{outside:.3f}"}
