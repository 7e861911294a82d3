"""The table classifier beside logistic regression, boosted trees and, with text, an SVM.

Boosted trees are scikit-learn's, with early stopping. The six small tables are car, tic-tac-toe,
credit-g, vehicle, segment and sick, of which every fifth row is tested. With text, the SVM has word
pairs and one-hot categories. To predict a tweet's airline its handles are removed, so that the text
and the columns each know something. Each is a single run, and the default model was developed on
these sets.
"""

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import pseudocount as pc
from benchmarks import datasets
from benchmarks.accuracy import TemperedSVM, figures, tf_idf

SMALL = ("car", "tic-tac-toe", "credit-g", "vehicle", "segment", "sick")


def _encoded(model):
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, model)


def _split(frames, columns=None):
    return [
        (p.drop(columns="label") if columns is None else p[columns], np.array(p.label))
        for p in frames
    ]


def _small_tables(bench):
    trees = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    for title, model in ("pseudocount", pc.TableClassifier()), ("Boosted trees", _encoded(trees)):
        found = [figures(model, *_split(datasets.table(bench.data, name))) for name in SMALL]
        means = {n: f"{np.mean([float(f[n]) for f in found]):.3f}" for n in found[0] if n != "Fit"}
        yield {"Set": "Six small tables", "Model": title} | means | {"Fit": "-"}


def _joint(bench, label):
    """A tweet's sentiment, which is nearly all in its text; or its airline, if not named."""
    frames = datasets.corpus(bench.data, "airline-tweets")
    frames = [part.rename(columns={"label": "sentiment"}) for part in frames]
    frames = [part.rename(columns={label: "label"}) for part in frames]
    other = "sentiment" if label == "airline" else "airline"
    if label == "airline":
        frames = [p.assign(text=p.text.str.replace(r"@\w+", "", regex=True)) for p in frames]
    columns = [other, "retweet_count", "tweet_created", "user_timezone"]
    peer = make_column_transformer(
        (tf_idf(2), "text"),
        (FunctionTransformer(np.log1p), ["retweet_count"]),
        (OneHotEncoder(handle_unknown="ignore"), [other, "user_timezone"]),
    )
    for title, model, names in [
        ("pseudocount, text", pc.TextClassifier(), "text"),
        ("pseudocount, columns", pc.TableClassifier(), columns),
        ("pseudocount, both", pc.TableClassifier(text=["text"]), ["text", *columns]),
        ("Tempered SVM, both", TemperedSVM(peer), ["text", *columns]),
    ]:
        yield {"Set": f"Tweets' {label}", "Model": title} | figures(model, *_split(frames, names))


def run(bench):
    parts = _split(datasets.adult(bench.data))
    models = {
        "pseudocount": pc.TableClassifier(),
        "pseudocount, plain": pc.TableClassifier("plain"),
        "Logistic regression": _encoded(LogisticRegression(max_iter=1000)),
        "Boosted trees": _encoded(HistGradientBoostingClassifier(random_state=0)),
    }
    for title, model in models.items():
        model.fit(*parts[0])
        yield {"Set": "Adult", "Model": title} | figures(model, *parts)
    yield from _small_tables(bench)
    for label in "sentiment", "airline":
        yield from _joint(bench, label)
