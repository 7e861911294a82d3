"""`curve` on successes and events, against statsmodels and quadrature."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special

import pseudocount as pc
from pseudocount.curves import count_subsets
from pseudocount.regression import cases

ENDS = "mean", "lower", "upper"


def stays(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    age, ward = rng.normal(60, 12, rows), rng.choice(list("aabc"), rows)
    linked = -1 + 0.05 * (age - 60) + 1.3 * (ward == "b")
    columns = {"age": age, "ward": ward, "noise": rng.normal(size=rows)}
    days = rng.uniform(1, 5, rows)
    counts = {"died": rng.binomial(1, special.expit(linked)), "days": days}
    return pd.DataFrame(columns | counts | {"falls": rng.poisson(days * np.exp(linked))})


def fitted(frame, x=("age", "ward", "noise"), **options):
    return pc.curve(frame, x=list(x), details=True, **options or {"outcome": "died"})


def assert_agrees(terms, peer):
    mean, errors = np.asarray(peer.params)[1:], np.asarray(peer.bse)[1:]
    assert np.abs((terms["mean"] - mean) / errors).max() < 1 / 3
    assert list((terms["upper"] - terms["lower"]) / 3.92) == pytest.approx(errors, rel=0.12)


def test_coefficients_agree_with_statsmodels():
    frame = stays()
    x = np.column_stack(
        [np.ones(600), frame.age, frame.ward == "b", frame.ward == "c", frame.noise]
    )
    died, falls = fitted(frame), fitted(frame, events="falls", exposure="days")
    assert_agrees(died.terms, sm.GLM(frame.died, x, sm.families.Binomial()).fit())
    assert_agrees(
        falls.terms, sm.GLM(frame.falls, x, sm.families.Poisson(), exposure=frame.days).fit()
    )
    assert (died.likelihood, falls.likelihood) == ("binomial", "poisson")
    assert died.subsets[0]["columns"] == falls.subsets[0]["columns"] == ["age", "ward"]
    assert list(died.terms.ratio_upper) == pytest.approx(list(np.exp(died.terms.upper)))
    assert f"With ward=b the odds are {died.terms.ratio[1]:.2f} times as high" in died.sentence
    assert "For each 10 more of age, the odds are 1." in fitted(frame, ["age"]).sentence


def test_insurance_claims_and_medpar_agree_with_statsmodels(shared):
    claims = pd.read_csv(shared / "data/tables/insurance-claims.csv")
    medpar = pd.read_csv(shared / "data/rates/medpar.csv")
    poisson = {"family": sm.families.Poisson(), "exposure": claims.Holders}
    for frame, x, options, y, peer in [
        (
            claims,
            "District Group Age",
            {"events": "Claims", "exposure": "Holders"},
            "Claims",
            poisson,
        ),
        (medpar, "type los age80 hmo", {"y": "died"}, "died", {"family": sm.families.Binomial()}),
    ]:
        terms = fitted(frame, x.split(), categorical=x.split()[0], **options).terms
        columns = [
            frame[name].astype(str) == term.partition("=")[2] if "=" in term else frame[name]
            for term, name in zip(terms.term, terms.column, strict=True)
        ]
        design = np.column_stack([np.ones(len(frame)), *columns])
        assert_agrees(terms, sm.GLM(frame[y], design, **peer).fit())


@pytest.mark.slow
@pytest.mark.parametrize("is_binomial", [True, False])
@pytest.mark.parametrize(("hits", "tolerance"), [([3, 9, 6, 14], 0.06), ([0, 7, 0, 12], 0.25)])
def test_evidence_matches_quadrature(is_binomial, hits, tolerance):
    a, b = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])
    grid = np.arange(-24, 24, 0.3)

    def log_evidence(*columns):
        constant, *slopes = (
            m[..., None] for m in np.meshgrid(*[grid] * (1 + len(columns)), sparse=True)
        )
        linked = constant + sum(s * (c - 0.5) for s, c in zip(slopes, columns, strict=True))
        cumulant = np.logaddexp(0, linked) if is_binomial else np.exp(linked)
        prior = -np.log(np.cosh(constant / 2)) if is_binomial else constant / 2
        prior = prior + sum(np.log(0.3 / (2 * np.pi * np.cosh(s / 2))) for s in slopes)
        return special.logsumexp(np.sum(hits * linked - 20 * cumulant, axis=-1) + prior[..., 0])

    rows = [(a[at], b[at], trial < hits[at]) for at, trial in product(range(4), range(20))]
    frame = pd.DataFrame(rows, columns=["a", "b", "k"]).astype(int)
    found = fitted(frame, "ab", **{"outcome" if is_binomial else "events": "k"})
    assert len(found.subsets) >= 2
    for subset in found.subsets:
        exact = log_evidence(*({"a": a, "b": b}[name] for name in subset["columns"]))
        assert subset["log_evidence"] == pytest.approx(exact - log_evidence(), abs=tolerance)


def test_subsets_weighed_together_match_those_fitted_one_by_one(monkeypatch):
    frame = stays(3000)
    frame["rare"] = 1 * ((frame.died == 0) & (frame.index < 25))
    x = ["age", "ward", "noise", "rare", "days"]
    each = fitted(frame, x).terms.probability
    monkeypatch.setattr(count_subsets, "_WORK", 0)
    monkeypatch.setattr(count_subsets, "_MOST_CELLS", 20)
    assert list(fitted(frame, x).terms.probability) == pytest.approx(list(each), abs=0.01)


def test_the_same_data_in_another_shape_get_the_same_answer():
    frame = stays().assign(old=lambda f: 1 * (f.age > 60))
    x, rows = ["old", "ward"], frame.assign(word=frame.died.map({0: "no", 1: "yes"}))
    counted = frame.groupby([*x, "died"]).size().reset_index(name="n")
    expected = fitted(frame, x).terms
    for other in (
        fitted(rows, x, y="died"),
        fitted(rows, x, y="word"),
        fitted(rows.assign(n=1), x, successes="died", trials="n"),
        fitted(counted, x, outcome="died", count="n"),
    ):
        pd.testing.assert_frame_equal(other.terms, expected, atol=1e-5)


def test_the_degree_is_found_and_predictions_stay_in_range():
    rng = np.random.default_rng(1)
    year = rng.uniform(1990, 2020, 4000)
    truth = special.expit(1 - ((year - 2005) / 8) ** 2)
    found = fitted({"year": year, "won": rng.binomial(1, truth)}, ["year"], y="won")
    assert found.best["degree"] == 2
    linked = np.polyval(found.best["coefficients"][::-1], year)
    assert special.expit(linked) == pytest.approx(truth, abs=0.04)
    new = found.predict({"year": [2005, 1e6, -1e6]})
    assert new["mean"][0] == pytest.approx(special.expit(1), abs=0.04)
    assert all(0 <= a <= b <= c <= 1 for b, a, c in zip(*map(new.get, ENDS), strict=True))


def test_a_steep_line_is_not_taken_for_a_curve():
    rng = np.random.default_rng(4)
    for x in rng.normal(size=(4, 300)):
        rows = {"x": x, "k": rng.binomial(1, special.expit(15 * x))}
        assert fitted(rows, "x", y="k").best["degree"] == 1


def test_separation_and_rare_events_give_finite_answers():
    x = np.arange(40.0)
    split = fitted({"x": x, "k": 1 * (x > 19)}, "x", y="k")
    assert split.degrees["probability"][0] < 1e-6
    assert split.degrees["degree"] == [0, 1]
    assert 0.2 < split.terms["mean"][0] < 10
    low, high = split.predict({"x": [5, 35]})["mean"]
    assert 0 < low < 0.01
    assert 0.99 < high < 1

    rare = {"arm": ["a", "b"], "k": [0, 3], "n": [10**9, 10**9]}
    terms = fitted(rare, ["arm"], successes="k", trials="n").terms
    assert 3 < terms["ratio"][0] < 10
    assert terms["ratio_lower"][0] < 1


@pytest.mark.slow
def test_dispersed_counts_widen_the_intervals_to_the_stated_mass():
    """The variance grows as the square of the mean, which one dispersion for all would miss."""
    rng, covered, fooled = np.random.default_rng(2), [], []
    for _ in range(120):
        x, useless = rng.normal(size=(2, 150))
        k = rng.poisson(np.exp(2 + x) * rng.gamma(3, 1 / 3, 150))
        terms = fitted({"x": x, "z": useless, "k": k}, "xz", events="k").terms
        covered.append(terms["lower"][0] < 1 < terms["upper"][0])
        fooled.append(terms["probability"][1] > 0.9)
    assert np.mean(covered) > 0.89
    assert np.mean(fooled) < 0.03


def test_rare_events_do_not_pass_for_dispersion():
    rng = np.random.default_rng(3)
    for _ in range(10):
        x = rng.normal(size=2000)
        rows = {"x": x, "k": rng.poisson(np.exp(-6 + x))}
        assert fitted(rows, "x", events="k").dispersion < 1.03


def test_one_more_row_or_a_nudge_moves_the_answer_a_little():
    frame, options = stays(300), {"events": "falls", "exposure": "days"}
    whole = fitted(frame, **options).terms
    width = whole.upper - whole.lower
    nudged = frame.assign(age=frame.age + 1e-7 * frame.noise)
    for other, most in (frame[:-1], 0.1), (frame[1:], 0.1), (nudged, 1e-5):
        terms = fitted(other, **options).terms
        assert max(((terms[end] - whole[end]).abs() / width).max() for end in ENDS) < most
        assert (terms.probability - whole.probability).abs().max() < most


def test_blank_constant_and_duplicate_columns_are_named():
    frame = stays().assign(one=1.1, months=lambda f: 12 * f.age)
    frame.loc[:4, "age"] = np.nan
    with pytest.warns(pc.PseudocountWarning):
        found = fitted(frame, ["age", "one", "months"])
    assert (found.missing, found.rows_left_out) == ({"age": 5}, 5)
    assert found.duplicates == [{"columns": ["age", "months"], "exact": True}]
    assert list(found.terms.loc[1, ["probability", "ratio", "ratio_upper"]]) == [0, 1, 1]


def test_counts_given_as_y_are_pointed_out():
    with pytest.warns(pc.PseudocountWarning, match="looks like counts"):
        fitted(stays(), ["age"], y="falls")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mass": 0.9}, "Name what to predict"),
        ({"y": "age", "events": "falls"}, "take the place of"),
        ({"events": "noise"}, "cannot be in"),
        ({"events": "none"}, "same in every row"),
        ({"events": "falls", "weight_precision": 1, "noise_precision": 1}, "not for counts"),
        ({"events": "falls", "categorical": "age"}, "over 60 different labels"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(pc.InputError, match=message):
        fitted(stays().assign(none=0), **options)


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(cases, "MOST_CELLS", 1000)
    with pytest.raises(pc.InputError, match="over the limit of 1,000 cells"):
        fitted(stays())


@pytest.mark.slow
@pytest.mark.parametrize("x", [["age"], ["age", "ward"]])
def test_the_page_has_its_figure(x, tmp_path):
    fitted(stays(), x).save_report(tmp_path / "page.html")
    assert "odds" in (tmp_path / "page.html").read_text()
