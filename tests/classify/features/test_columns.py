from fractions import Fraction

import made_up
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.datasets import load_iris

import pseudocount as pc
from pseudocount.classify.features.columns.power_sums import MAX_ROWS, PowerSums
from pseudocount.classify.statistics.gaussian import ClassMoments

X, y = made_up.table(0, rows=400)
NEW, _ = made_up.table(1, rows=100)
both = pytest.mark.parametrize("model", ["auto", "plain"])


@pytest.mark.slow
def test_sums_are_exact():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=300) * 10.0 ** rng.integers(-320, 300, 300)
    for values in (wide, np.full(MAX_ROWS, np.nextafter(2.0**70, 0))):
        found = PowerSums.of(values[None], np.zeros(len(values), np.int64), 1).sums[0, 0]
        assert found.tolist() == [
            sum(Fraction(value) ** power for value in values) for power in range(3)
        ]


def test_leaving_out_equals_recounting():
    values = np.random.default_rng(0).normal(size=9)
    moments = lambda v: ClassMoments(*np.array([[len(v)], [v.mean()], [len(v) * v.var()]]))  # noqa: E731
    left = moments(np.append(values, [3.0, 3.0])).without(np.array([3.0]), np.array([2.0]))
    np.testing.assert_allclose(left, moments(values))


def test_the_plain_model_by_hand():
    size, colour = np.array([1.0, 2, 4, 8, 9]), ["red", "red", "blue", "blue", "blue"]
    model = pc.TableClassifier("plain").fit({"size": size, "colour": colour}, list("aaabb"))
    z = (np.append(size, 5) - size.mean()) / size.std()
    groups = [z[:3], z[3:5]]
    variance = (sum(len(each) * each.var() for each in groups) + 1) / 4
    scores = np.log([4 / 7 * 3 / 6, 3 / 7 * 1 / 5])
    for at, each in enumerate(groups):
        prior = pc.NormalInverseGamma(mean=0, strength=0.01, shape=1, scale=variance)
        scores[at] += pc.NormalModel(prior).update(values=each).predictive().logpdf(z[5])
    found = model.predict_proba({"size": [5], "colour": ["red"]})[0]
    np.testing.assert_allclose(found, special.softmax(scores))


def test_types_are_read_off_the_counts():
    rows = np.arange(40)
    frame = {
        "number": [f"{row * 1.5}" for row in rows[:-1]] + ["NA"],
        "word": ["a", "b", "?", ""] * 10,
        "flag": ["TRUE", "false"] * 20,
        "same": [3] * 40,
        "name": [f"n{row}" for row in rows],
        "row": rows + 10**9,
        "blank": [None] * 40,
        "zip": [10115, 80331] * 20,
    }
    model = pc.TableClassifier(categorical=["ZIP"]).fit(frame, rows < 20)
    kinds = [
        "numeric",
        "categorical",
        "boolean",
        "constant",
        "identifier",
        "identifier",
        "empty",
        "categorical",
    ]
    assert model.column_types_ == dict(zip(frame, kinds, strict=True))


def test_a_column_that_turns_to_text_is_the_same_in_any_order():
    cells, labels = [str(n % 7) for n in range(100)] + ["2.5", "many"], [0, 1] * 51
    with pytest.warns(pc.PseudocountWarning, match="'many'"):
        first = pc.TableClassifier().fit({"x": cells}, labels)
    second = pc.TableClassifier().partial_fit({"x": cells[100:]}, labels[100:])
    second.partial_fit({"x": list(map(int, cells[:100]))}, labels[:100])
    np.testing.assert_allclose(
        first.predict_proba({"x": cells}), second.predict_proba({"x": cells})
    )
    with pytest.raises(pc.InputError, match="row 102: '7 or more'"):
        pc.TableClassifier(numeric=["x"]).fit({"x": [*cells[:-1], "7 or more"]}, labels)


@both
def test_missing_cells_say_nothing_where_training_had_none(model):
    fitted = pc.TableClassifier(model).fit(X.ffill().bfill(), y)
    found = fitted.predict_proba([{"size": "NA", "count": None, "colour": "?", "flag": ""}])[0]
    np.testing.assert_allclose(found, (fitted.class_count_ + 1) / (len(y) + 3))


@both
def test_unseen_categories_constants_and_extremes(model):
    fitted = pc.TableClassifier(model).fit(X.assign(same=1.0), y)
    odd = NEW.assign(colour="mauve", same=1e300)
    np.testing.assert_array_equal(
        fitted.predict_proba(odd), fitted.predict_proba(odd.assign(same=1))
    )
    assert fitted.predict_proba(odd.assign(size=-1e308)).sum(axis=1) == pytest.approx(1)


@both
def test_a_class_of_one_row(model):
    fitted = pc.TableClassifier(model).fit([[1], [2], [9]], ["a", "a", "b"])
    assert fitted.predict([[1.5], [9]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("seed", range(3))
def test_a_wild_noise_column_hardly_matters(seed):
    flowers, species = load_iris(return_X_y=True)
    noisy = np.column_stack([flowers, np.random.default_rng(seed).normal(0, 1e6, 150)])
    before = pc.TableClassifier().fit(flowers, species).predict_proba(flowers)
    after = pc.TableClassifier().fit(noisy, species).predict_proba(noisy)
    assert np.abs(before - after).mean() < 0.005


def test_units_and_origin_do_not_matter_to_the_plain_model():
    moved = lambda frame: frame.assign(size=frame["size"] / 1024 + 2.0**30)  # noqa: E731
    expected = pc.TableClassifier("plain").fit(X, y).predict_proba(NEW)
    found = pc.TableClassifier("plain").fit(moved(X), y).predict_proba(moved(NEW))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_few_distinct_rows_are_separate_observations():
    cells = ["a"] * 400 + ["b"] * 401
    labels = [0] * 360 + [1] * 40 + [0] * 120 + [1] * 281
    found = pc.TableClassifier().fit({"x": cells}, labels).predict_proba({"x": ["a", "b"]})
    assert found[:, 0] == pytest.approx([0.9, 0.3], abs=0.02)


@pytest.mark.slow
def test_copies_of_a_column_add_no_confidence():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=3000)
    values = rng.normal(labels)
    copies = lambda v: pd.DataFrame({f"x{n}": v for n in range(6)})  # noqa: E731
    grid = np.linspace(-1, 2, 7)
    found = pc.TableClassifier().fit(copies(values), labels).predict_proba(copies(grid))[:, 1]
    truth = stats.norm.pdf(grid, 1) / (stats.norm.pdf(grid, 1) + stats.norm.pdf(grid))
    assert found == pytest.approx(truth, abs=0.05)


def test_columns_are_found_by_name_or_else_by_position():
    model = pc.TableClassifier().fit(X, y)
    expected = model.predict_proba(NEW)
    shuffled = NEW[NEW.columns[::-1]].rename(columns=str.upper).assign(extra=1)
    np.testing.assert_array_equal(model.predict_proba(shuffled), expected)
    np.testing.assert_array_equal(model.predict_proba(NEW.to_numpy()), expected)
    assert (
        model.explain(NEW.iloc[0]) == model.explain(NEW.iloc[0].tolist()) == model.explain(NEW[:1])
    )
    with pytest.raises(pc.InputError, match="no column 'size'"):
        model.predict(NEW.drop(columns="size"))


def test_slips_in_cells_get_a_warning():
    rows = {"cm": [1, 2, 8, 9], "colour": ["red", "Red", "blue", "blue"]}
    with pytest.warns(pc.PseudocountWarning, match="'colour', '[rR]ed' and .* only in case"):
        model = pc.TableClassifier().fit(rows, list("aabb"))
    with pytest.warns(pc.PseudocountWarning, match="'cm' is numeric, so text in it is taken as"):
        shares = model.predict_proba({"cm": ["about 2", ""], "colour": ["blue", "blue"]})
    np.testing.assert_allclose(*shares)
