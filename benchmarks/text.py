"""The speed of the text classifier, on 20 Newsgroups and on a corpus whose vocabulary grows."""

import os
import statistics
import subprocess
import sys
import timeit

import pyarrow.csv
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import pseudocount as pc
from benchmarks import datasets
from benchmarks.accuracy import TemperedSVM, tf_idf
from benchmarks.measure import best_seconds, duration, race

MODELS = ("multinomial", "auto")
SKLEARN = "CountVectorizer + MultinomialNB"


def run(bench):
    train, test = datasets.corpus(bench.data, "20newsgroups")
    texts, labels, new = train.text.tolist(), train.label.tolist(), test.text.tolist()
    for model in MODELS:
        pc.TextClassifier(model).fit(texts, labels).predict(new)
    yield from _fitting("220 MB", texts * 10, labels * 10)
    yield from _fitting("a growing vocabulary", *datasets.growing_corpus())
    yield from _predicting(texts, labels, new)
    ours = best_seconds(lambda: pc.TextClassifier().fit(texts, labels))
    svm = best_seconds(lambda: TemperedSVM(tf_idf()).fit(texts, labels), 2)
    yield race("Fit 22 MB, auto", ours, "TF-IDF + tempered LinearSVC", svm)
    if bench.has("river"):
        yield _river(texts, labels)
    yield from _from_file(bench, train)
    yield from _busy(bench)
    for copies in (1, 10):
        model = pc.TextClassifier().fit(texts * copies, labels * copies).model_
        seconds = best_seconds(lambda model=model: model.updated(model.settings.count([])).tuning)
        yield {"Training data": f"{22 * copies} MB", "Tuning alone": f"{seconds:.2f} s"}


def _sklearn():
    return make_pipeline(CountVectorizer(), MultinomialNB())


def _fitting(name, texts, labels):
    theirs = best_seconds(lambda: _sklearn().fit(texts, labels), 2)
    for model in MODELS:
        ours = best_seconds(lambda model=model: pc.TextClassifier(model).fit(texts, labels), 3)
        yield race(f"Fit {name}, {model}", ours, SKLEARN, theirs)


def _predicting(texts, labels, new):
    def times(model):
        some = new[::25]
        each = best_seconds(lambda: [model.predict_proba([text]) for text in some]) / len(some)
        return best_seconds(lambda: model.predict_proba(new)), each

    theirs = times(_sklearn().fit(texts, labels))
    for model in MODELS:
        ours = times(pc.TextClassifier(model).fit(texts, labels))
        yield race(f"Predict 7,532 posts, {model}", ours[0], SKLEARN, theirs[0])
        yield race(f"Predict one post, {model}", ours[1], SKLEARN, theirs[1])


def _river(texts, labels):
    from river import feature_extraction, naive_bayes

    def learn():
        model = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
        for text, label in zip(texts, labels, strict=True):
            model.learn_one(text, label)

    ours = best_seconds(lambda: pc.TextClassifier("multinomial").fit(texts, labels))
    return race("Fit 22 MB, multinomial", ours, "river", best_seconds(learn, 2))


def _from_file(bench, train):
    path = datasets.write_repeated(train, bench.folder / "news.csv", 10)
    options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    reading = (
        "import pyarrow.csv as c\n"
        "for _ in c.open_csv('news.csv', parse_options=c.ParseOptions(newlines_in_values=True)): 0"
    )
    pyarrow.csv.read_csv(path, parse_options=options)  # into the page cache
    parsing = bench.process(sys.executable, "-c", reading, repeats=3)
    for model in MODELS:
        cost = bench.command("train", path, "--text", "text", "--model", model, "-om", repeats=3)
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
