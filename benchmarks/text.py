"""The speed of the text classifier, on 20 Newsgroups and on a corpus whose vocabulary grows.

22 MB is the training set of 20 Newsgroups, and 220 MB is that ten times over. Repeats add no words,
so "a growing vocabulary" is 120,000 generated texts with about a million distinct words. `auto`
also counts word pairs and tunes itself; on the growing vocabulary it reaches the memory budget and
drops rare pairs. A busy machine has one other process spinning on each core. The growing
vocabulary, river and the SVM on 22 MB are single runs.
"""

import os
import statistics
import subprocess
import sys
import timeit
from functools import partial

import pyarrow.csv
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import pseudocount as pc
from benchmarks import datasets
from benchmarks.accuracy import TemperedSVM, tf_idf
from benchmarks.measure import PSEUDOCOUNT, duration, median_seconds, race, seconds_side_by_side

MODELS = ("multinomial", "auto")
SKLEARN = "CountVectorizer + MultinomialNB"


def run(bench):
    train, test = datasets.corpus(bench.data, "20newsgroups")
    texts, labels, new = train.text.tolist(), train.label.tolist(), test.text.tolist()
    for model in MODELS:
        pc.TextClassifier(model).fit(texts, labels).predict(new)
    yield from _fitting("220 MB", texts * 10, labels * 10)
    yield from _fitting("a growing vocabulary", *datasets.growing_corpus(), repeats=1)
    yield from _predicting(texts, labels, new)
    yield _beside_the_svm("22 MB", texts, labels, repeats=1)
    sms = datasets.corpus(bench.data, "sms-spam")[0]
    yield _beside_the_svm("4,460 SMS messages", sms.text.tolist(), sms.label.tolist())
    if bench.has("river"):
        yield _river(texts, labels)
    yield from _from_file(bench, train)
    yield from _busy(bench)
    for copies in (1, 10):
        model = pc.TextClassifier().fit(texts * copies, labels * copies).model_
        seconds = median_seconds(lambda model=model: model.updated(model.settings.count([])).tuning)
        yield {"Training data": f"{22 * copies} MB", "Tuning alone": f"{seconds:.2f} s"}


def _sklearn():
    return make_pipeline(CountVectorizer(), MultinomialNB())


def _fitting(name, texts, labels, repeats=5):
    makers = _sklearn, *(partial(pc.TextClassifier, model) for model in MODELS)
    fits = (lambda make=make: make().fit(texts, labels) for make in makers)
    theirs, *ours = seconds_side_by_side(*fits, repeats=repeats)
    for model, seconds in zip(MODELS, ours, strict=True):
        yield race(f"Fit {name}, {model}", seconds, SKLEARN, theirs)


def _beside_the_svm(name, texts, labels, repeats=5):
    ours, theirs = seconds_side_by_side(
        lambda: pc.TextClassifier().fit(texts, labels),
        lambda: TemperedSVM(tf_idf()).fit(texts, labels),
        repeats=repeats,
    )
    return race(f"Fit {name}, auto", ours, "TF-IDF + tempered LinearSVC", theirs)


def _predicting(texts, labels, new):
    models = [each.fit(texts, labels) for each in (_sklearn(), *map(pc.TextClassifier, MODELS))]
    some = new[::25]
    at_once = seconds_side_by_side(*(partial(each.predict_proba, new) for each in models))
    singly = seconds_side_by_side(
        *(lambda each=each: [each.predict_proba([text]) for text in some] for each in models)
    )
    for at, model in enumerate(MODELS, 1):
        yield race(f"Predict 7,532 posts, {model}", at_once[at], SKLEARN, at_once[0])
        ours, theirs = singly[at] / len(some), singly[0] / len(some)
        yield race(f"Predict one post, {model}", ours, SKLEARN, theirs)


def _river(texts, labels):
    from river import feature_extraction, naive_bayes

    def learn():
        model = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
        for text, label in zip(texts, labels, strict=True):
            model.learn_one(text, label)

    ours = median_seconds(lambda: pc.TextClassifier("multinomial").fit(texts, labels))
    return race("Fit 22 MB, multinomial", ours, "river", median_seconds(learn, 1))


def _from_file(bench, train):
    path = datasets.write_repeated(train, bench.folder / "news.csv", 10)
    options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    reading = (
        "import pyarrow.csv as c\n"
        "for _ in c.open_csv('news.csv', parse_options=c.ParseOptions(newlines_in_values=True)): 0"
    )
    pyarrow.csv.read_csv(path, parse_options=options)  # into the page cache
    training = *PSEUDOCOUNT, "train", path, "--text", "text", "-om", "--model"
    parsing, *costs = bench.side_by_side(
        [sys.executable, "-c", reading], *([*training, model] for model in MODELS)
    )
    for model, cost in zip(MODELS, costs, strict=True):
        task = f"`train` on a 220 MB CSV, {model}"
        yield race(task, cost.seconds, "PyArrow, only parsing it", parsing.seconds)


def _busy(bench):
    train = datasets.corpus(bench.data, "clinc150")[0]

    def seconds():
        fits = timeit.repeat(lambda: pc.TextClassifier().fit(train.text, train.label), number=1)
        return statistics.median(fits)

    idle, spin = seconds(), [sys.executable, "-c", "while True: pass"]
    rivals = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
    try:
        busy = seconds()
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    yield {
        "Default fit on": "CLINC150",
        "Idle": duration(idle),
        "With every core busy": duration(busy),
        "Times as long": f"{busy / idle:.2f}",
    }
