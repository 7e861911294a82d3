"""The table classifier on Adult, beside logistic regression and boosted trees."""

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import pseudocount as pc
from benchmarks import datasets
from benchmarks.accuracy import figures


def _encoded(model):
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, model)


def run(bench):
    parts = [(p.drop(columns="label"), np.array(p.label)) for p in datasets.adult(bench.data)]
    pc.TableClassifier().fit(*parts[0]).predict(parts[1][0])
    models = {
        "pseudocount": pc.TableClassifier(),
        "pseudocount, plain": pc.TableClassifier("plain"),
        "Logistic regression": _encoded(LogisticRegression(max_iter=1000)),
        "Boosted trees": _encoded(HistGradientBoostingClassifier(random_state=0)),
    }
    for title, model in models.items():
        yield {"Set": "Adult", "Model": title} | figures(model, *parts)
