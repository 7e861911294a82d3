"""Learning online, wrong labels, sets of labels and knowing when not to answer.

Online, each row of a shuffled stream is predicted and then learned, once. A probability counts as
at least one in a million, and river's model is multinomial naive Bayes. The steps are on generated
texts of 20 words. For wrong labels, 750 of CLINC150's training labels are changed at random, and
each tool lists 750 suspects. Prediction sets are at `--coverage 0.95`. The ROC AUC says how well
the top probability separates the test set from requests that fit no class. Of NLU++, every fifth
row is tested.
"""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import pseudocount as pc
from benchmarks import datasets
from benchmarks.accuracy import tf_idf
from benchmarks.measure import duration, median_seconds

TEXTS = "20newsgroups", "r8", "sms-spam", "udhr", "airline-tweets", "clinc150"
TABLES = "adult", "car", "tic-tac-toe", "credit-g", "vehicle", "segment", "sick"


def run(bench):
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    for part in _online, _step_cost, _wrong_labels, _coverage, _several_labels:
        yield from part(bench)


def _stream(model, rows):
    """The running log loss, with a floor of one in a million; and each step's time."""
    losses, seconds = [], []
    for text, label in zip(rows.text.tolist(), rows.label.tolist(), strict=True):
        start = time.perf_counter()
        shares = model.predict_proba_one(text)
        model.learn_one(text, label)
        seconds.append(time.perf_counter() - start)
        losses.append(-np.log(max(shares.get(label, 0), 1e-6)))
    return np.mean(losses), np.array(seconds)


def _online(bench):
    models = {"pseudocount": pc.TextClassifier}
    if bench.has("river"):
        from river import feature_extraction, naive_bayes

        models["river"] = lambda: feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    for name in "sms-spam", "clinc150":
        parts = datasets.corpus(bench.data, name)
        rows = (pd.concat(parts) if name == "sms-spam" else parts[0]).sample(frac=1, random_state=0)
        for title, make in models.items():
            _stream(make(), rows[:200])
            loss, seconds = _stream(make(), rows)
            row = {"Stream": name, "Model": title, "Running log loss": f"{loss:.3f}"}
            yield row | {"Time": duration(seconds.sum())}


def _step_cost(bench):
    texts, labels = datasets.growing_corpus(101_000, words=20)
    new = pd.DataFrame({"text": texts[-1000:], "label": labels[-1000:]})
    for size in 10_000, 100_000:
        seconds = _stream(pc.TextClassifier().fit(texts[:size], labels[:size]), new)[1]
        yield {"Rows learned": f"{size:,}", "Median step": duration(np.median(seconds))}


def _wrong_labels(bench):
    rows, rng = datasets.corpus(bench.data, "clinc150")[0], np.random.default_rng(0)
    classes, codes = np.unique(rows.label, return_inverse=True)
    changed = rng.choice(len(rows), len(rows) // 20, replace=False)
    codes[changed] = (codes[changed] + rng.integers(1, len(classes), len(changed))) % len(classes)
    rows = rows.assign(label=classes[codes])

    def ours():
        return pc.audit(pc.train(rows, text="text"), rows, top=len(changed)).suspects.row - 1

    def theirs():
        from cleanlab.rank import get_label_quality_scores

        model = make_pipeline(tf_idf(), LogisticRegression(C=10))
        shares = cross_val_predict(model, rows.text, codes, cv=5, method="predict_proba")
        return np.argsort(get_label_quality_scores(codes, shares))[: len(changed)]

    tools = {"pseudocount train and audit": ours}
    if bench.has("cleanlab"):
        tools["cleanlab, on 5 folds of TF-IDF and logistic regression"] = theirs
    for title, find in tools.items():
        start = time.perf_counter()
        found = np.isin(find(), changed).mean()
        seconds = duration(time.perf_counter() - start)
        yield {"Tool": title, "Changed, of the first 750": f"{found:.3f}", "Time": seconds}


def _coverage(bench):
    for name in (*TEXTS, *TABLES):
        train, test = (datasets.corpus if name in TEXTS else datasets.table)(bench.data, name)
        model = pc.train(train, text="text" if name in TEXTS else None)
        found = pc.evaluate(model, test, coverage=0.95)
        yield {"Set": name, "Covered": f"{found.covered:.3f}", "Labels": f"{found.set_size:.2f}"}
        if name == "clinc150":
            outside = out_of_scope(bench, model, test)
    yield {"Task": "CLINC150's out-of-scope requests", "ROC AUC": f"{outside:.3f}"}


def out_of_scope(bench, model, test):
    """How well the leading probability tells them from the test set."""
    others = (bench.data / "text/clinc150-out-of-scope.txt").read_text("utf-8").splitlines()
    leading = model.predict_proba([*test.text, *others]).max(axis=1)
    return roc_auc_score(np.arange(len(leading)) < len(test), leading)


def _several_labels(bench):
    rows = pd.read_json(bench.data / "text/nlupp-banking.jsonl.gz", lines=True)
    marks, tested = MultiLabelBinarizer().fit_transform(rows.intents), rows.index % 5 == 4
    texts, new = rows.text[~tested].tolist(), rows.text[tested].tolist()
    models = {"pseudocount": (pc.TextClassifier(), rows.intents[~tested].tolist())}
    for ngrams, title in (1, "One against the rest, SVM"), (2, "The same with word pairs"):
        svm = make_pipeline(tf_idf(ngrams), OneVsRestClassifier(LinearSVC()))
        models[title] = svm, marks[~tested]
    for title, (model, labels) in models.items():
        seconds = median_seconds(lambda m=model, y=labels: m.fit(texts, y))
        called = model.predict_proba(new) >= 0.5 if title == "pseudocount" else model.predict(new)
        score = f1_score(marks[tested], called, average="micro")
        yield {"NLU++": title, "Micro F1": f"{score:.3f}", "Fit": duration(seconds)}
