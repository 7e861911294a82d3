"""The text and table classifiers among scikit-learn's tools, and on each library's data."""

import dask.dataframe as dd
import made_up
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import pseudocount as pc

TEXTS, LABELS = made_up.texts(0)
TABLE, CLASSES = made_up.table(0)
COLUMNS = {
    "tuple": tuple,
    "iterator": iter,
    "numpy": np.array,
    "column": lambda values: np.array(values, object)[:, None],
    "pandas": pd.Series,
    "objects": lambda values: pd.Series(values, dtype=object),
    "category": lambda values: pd.Series(values, dtype="category"),
    "frame": lambda values: pd.DataFrame({"x": values}),
    "polars": pl.Series,
    "arrow": pa.array,
    "chunks": lambda values: pa.chunked_array([values[:7], values[7:]]),
    "dask": lambda values: dd.from_pandas(pd.Series(values), npartitions=5),
}
TABLES = {
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "dict": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_dict("records"),
    "strings": lambda frame: frame.astype("string"),
    "nullable": lambda frame: frame.convert_dtypes(),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=5),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", COLUMNS)
def test_texts_in_any_container(form):
    make = COLUMNS[form]
    found = pc.TextClassifier().fit(make(TEXTS), make(LABELS)).predict_proba(make(TEXTS))
    np.testing.assert_allclose(
        found, pc.TextClassifier().fit(TEXTS, LABELS).predict_proba(TEXTS), atol=1e-9
    )


@pytest.mark.slow
@pytest.mark.parametrize("form", TABLES)
def test_tables_in_any_container(form):
    table, labels = TABLES[form](TABLE), COLUMNS.get(form, list)(CLASSES)
    found = pc.TableClassifier().fit(table, labels).predict_proba(table)
    np.testing.assert_allclose(
        found, pc.TableClassifier().fit(TABLE, CLASSES).predict_proba(TABLE), atol=1e-9
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("classifier", "X", "y", "other"),
    [(pc.TextClassifier, TEXTS, LABELS, "polya"), (pc.TableClassifier, TABLE, CLASSES, "plain")],
)
def test_pipelines_searches_and_cross_validation(classifier, X, y, other):
    pipeline = make_pipeline(FunctionTransformer(), classifier())
    assert cross_val_score(pipeline, X, y, cv=3, error_score="raise").mean() > 0.7
    search = GridSearchCV(
        classifier(), {"model": ["auto", other]}, scoring="neg_log_loss", error_score="raise"
    )
    assert search.fit(X, y).best_score_ > -0.7
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    with pytest.raises(NotFittedError):
        classifier().predict(X)


def test_no_rows_in_gives_no_rows_out():
    assert pc.TextClassifier().fit(TEXTS, LABELS).predict_proba([]).shape == (0, 3)


def test_an_explanation_escapes_its_html():
    why = pc.TextClassifier().fit(["a", "b"], ["<i>", "x"]).explain("a")
    assert "&lt;i&gt; over x" in why._repr_html_()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")
@parametrize_with_checks([pc.TableClassifier(), pc.TableClassifier("plain")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_feature_names_are_those_of_the_training_frame():
    assert pc.TableClassifier().fit(TABLE, CLASSES).feature_names_in_.tolist() == list(TABLE)
    assert not hasattr(pc.TableClassifier().fit(TABLE.to_numpy(), CLASSES), "feature_names_in_")
