"""Studies, categories of groups, the spread between groups, and forecasts."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pseudocount as pc

COUNTS = {"by": "g", "successes": "k", "trials": "n", "sort": "input", "details": True}
SCHOOLS = pd.DataFrame(
    {
        "g": list("ABCDEFGH"),
        "y": [28, 8, -3, 7, -1, 1, 18, 12],
        "s": [15, 10, 16, 11, 9, 11, 10, 18],
    }
)
"""Rubin (1981), as in section 5.5 of Bayesian Data Analysis."""
STUDIES = {"by": "g", "mean": "y", "se": "s", "sort": "input", "details": True}


def items(kinds=12, each=25, seed=0):
    rng, kind = np.random.default_rng(seed), np.arange(kinds).repeat(each)
    truth = special.expit(rng.normal(-3, 1, kinds)[kind] + rng.normal(0, 0.2, len(kind)))
    trials = rng.integers(5, 100, len(kind))
    columns = {"g": range(len(kind)), "kind": kind, "k": rng.binomial(trials, truth), "n": trials}
    return pd.DataFrame(columns), truth


@pytest.mark.parametrize(("prior", "tolerance"), [("bda", 0.06), (None, 0.3)])
def test_eight_schools_have_the_posterior_of_a_uniform_spread(prior, tolerance):
    tau = np.linspace(0, 400, 40_001)[:, None]
    y, errors = SCHOOLS.y.to_numpy(), SCHOOLS.s.to_numpy() ** 2
    precisions = 1 / (errors + tau**2)
    centre = np.average(y + 0 * tau, 1, precisions, keepdims=True)
    misfit = np.sum(precisions * (y - centre) ** 2 - np.log(precisions), axis=1)
    weights = special.softmax(-(misfit + np.log(precisions.sum(axis=1))) / 2)
    means = weights @ (centre + (y - centre) * tau**2 * precisions)
    assert means.round().tolist() == [11, 8, 6, 8, 5, 6, 11, 8]  # as the book has them
    found = pc.rates(SCHOOLS, prior=prior, **STUDIES)
    assert found.table["mean"].tolist() == pytest.approx(means, abs=tolerance)
    assert found.overall["mean"] == pytest.approx(weights @ centre[:, 0], abs=tolerance)
    ends = np.interp([0.025, 0.975], np.cumsum(weights), tau[:, 0])
    spread = [found.spread[name] for name in ("mean", "lower", "upper")]
    assert spread == pytest.approx([weights @ tau[:, 0], *ends], rel=0.03, abs=tolerance)
    new = stats.norm(centre[:, 0], np.sqrt(1 / precisions.sum(axis=1) + tau[:, 0] ** 2))
    assert weights @ new.cdf(found.new_group["upper"]) == pytest.approx(0.975, abs=0.002)


def test_a_studys_rows_combine_by_their_precision():
    halves = pd.concat([SCHOOLS.assign(y=SCHOOLS.y + d, s=SCHOOLS.s * 2**0.5) for d in (-1, 1)])
    found, expected = (pc.rates(each, **STUDIES).table for each in (halves, SCHOOLS))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-6)


def test_the_forest_plot_ends_with_the_pooled_estimate_and_a_new_study():
    panel = pc.rates(SCHOOLS, **STUDIES).figure().axes[0]
    assert [each.get_text() for each in panel.get_yticklabels()] == [
        *"ABCDEFGH",
        "Pooled",
        "A new one",
    ]


@pytest.mark.parametrize("groups", [60, 20_000])
def test_the_spread_and_a_new_group_are_those_of_the_true_prior(groups):
    rng, truth = np.random.default_rng(0), stats.beta(6, 24)
    trials = rng.integers(500, 2000, groups)
    rows = {"g": range(groups), "k": rng.binomial(trials, truth.rvs(groups, rng)), "n": trials}
    found = pc.rates(rows, **COUNTS)
    assert found.spread["lower"] < truth.std() < found.spread["upper"]
    width = (found.spread["upper"] - found.spread["lower"]) / found.spread["mean"]
    assert width == pytest.approx(2 * 1.96 / np.sqrt(2 * groups), rel=0.25)
    ends = found.new_group["lower"], found.new_group["upper"]
    assert np.diff(truth.cdf(ends))[0] == pytest.approx(0.95, abs=0.04)


def test_a_group_with_no_data_is_a_new_group_and_a_given_prior_has_no_spread():
    rows = {"g": list("abcde"), "k": [3, 9, 4, 20, 0], "n": [40, 50, 70, 90, 0]}
    found = pc.rates(rows, **COUNTS)
    assert found.new_group == pytest.approx(
        {name: found.table[name][4] for name in found.new_group}
    )
    assert pc.rates(rows, prior="uniform", **COUNTS).spread is None


@pytest.mark.slow
def test_each_share_has_a_spread():
    rows, _ = items()
    long = pd.concat([rows.assign(c="yes"), rows.assign(c="no", k=rows.n - rows.k)])
    yes, no = pc.rates(long, by="g", category="c", count="k", details=True).spread
    assert {yes["category"], no["category"]} == {"yes", "no"}
    assert yes["mean"] == pytest.approx(pc.rates(rows, **COUNTS).spread["mean"], rel=0.05)


@pytest.mark.long
def test_categories_that_differ_halve_the_squared_error():
    rows, truth = items()
    nested, flat = (pc.rates(rows, within=each, **COUNTS).table for each in ("kind", None))
    assert np.mean((nested["mean"] - truth) ** 2) < np.mean((flat["mean"] - truth) ** 2) / 2


@pytest.mark.long
def test_nested_intervals_cover():
    covered = []
    for seed in range(4):
        rows, truth = items(seed=seed)
        found = pc.rates(rows, within="kind", **COUNTS).table
        covered += list((found.lower < truth) & (truth < found.upper))
    assert 0.92 < np.mean(covered) < 0.99


@pytest.mark.long
def test_categories_that_mean_nothing_cost_little():
    rows, truth = items()
    rows["kind"] = np.random.default_rng(1).permutation(rows.kind)
    nested, flat = (pc.rates(rows, within=each, **COUNTS).table for each in ("kind", None))
    assert np.mean((nested["mean"] - truth) ** 2) < 1.05 * np.mean((flat["mean"] - truth) ** 2)


@pytest.mark.slow
def test_a_new_item_starts_from_its_kind_and_a_new_kind_from_all():
    rows, _ = items()
    new = pd.DataFrame({"g": [1000, 1001], "kind": [3, 77], "k": 0, "n": 0})
    found = pc.rates(pd.concat([rows, new]), within="kind", **COUNTS)
    own = rows[rows.kind == 3]
    assert found.table["mean"].iloc[-2] == pytest.approx(own.k.sum() / own.n.sum(), rel=0.1)
    assert found.table["mean"].iloc[-2] == pytest.approx(found.categories["mean"][3])
    assert found.table["mean"].iloc[-1] == pytest.approx(found.new_group["mean"])
    assert "each category has a learned mean of its own" in " ".join(repr(found).split())


@pytest.mark.slow
def test_nested_means_agree_with_quadrature_over_both_spreads():
    y, kind = np.array([1.0, 2.5, 0.2, 6, 7.5, 5, 3, 4.4]), np.array([0, 0, 0, 1, 1, 1, 2, 2])
    rows = {"g": range(8), "y": y, "kind": kind}
    found = pc.rates(rows, by="g", value="y", noise_sd=1, within="kind", sort="input")
    grid, scale = np.linspace(0.02, 14, 120), np.sqrt(1 + y.var())
    weights, means = [], []
    for within, between in np.stack(np.meshgrid(grid, grid), -1).reshape(-1, 2):
        prior = 1e6 + between**2 * np.equal.outer(kind, kind) + within**2 * np.eye(8)
        solved = np.linalg.solve(prior + np.eye(8), y)
        misfit = y @ solved + np.linalg.slogdet(prior + np.eye(8))[1]
        weights.append(-(misfit + (within**2 + between**2) / scale**2) / 2)
        means.append(y - solved)
    assert found["mean"] == pytest.approx(special.softmax(weights) @ means, abs=0.02)


def test_skewed_values_can_have_categories_too():
    rng, group = np.random.default_rng(0), np.arange(60).repeat(4)
    truth = 10.0 ** (np.arange(60) % 3) * rng.lognormal(0, 0.1, 60)
    rows = pd.DataFrame({"g": group, "kind": group % 3, "v": rng.exponential(truth[group])})
    found = pc.rates(rows, by="g", value="v", within="kind", sort="input", details=True)
    assert found.likelihood == "gamma"
    assert np.abs(np.log(found.table["mean"] / truth)).max() < 0.7


def test_forecasts_under_a_given_prior_are_the_textbook_predictives():
    rows = {"g": ["a", "b"], "k": [3, 40], "n": [3, 50], "next": [10, 200]}
    laws = {
        "trials": stats.betabinom([10, 200], [5, 42], [2, 12]),
        "exposure": stats.nbinom([5, 42], np.array([5 / 15, 52 / 252])),
    }
    for (size, law), hits in zip(laws.items(), ["successes", "events"], strict=True):
        found = pc.rates(
            rows, by="g", prior="2,2", ahead="next", sort="input", **{hits: "k", size: "n"}
        )
        assert found["forecast"] == pytest.approx(law.mean())
        assert [found["forecast_lower"], found["forecast_upper"]] == np.array(
            law.interval(0.95)
        ).tolist()


def test_dispersed_rows_widen_a_forecast():
    rng = np.random.default_rng(0)
    rows = {
        "g": np.arange(10).repeat(50),
        "k": rng.binomial(400, rng.beta(4, 36, 500)),
        "n": [400] * 500,
    }
    found = pc.rates(rows, ahead=400, **COUNTS).table
    covered = np.diff(
        stats.betabinom(400, 4, 36).cdf([found["forecast_lower"], found["forecast_upper"]]), axis=0
    )
    assert covered.mean() == pytest.approx(0.95, abs=0.025)


def test_efron_and_morris_players_bat_as_forecast(data):
    players = pd.read_csv(data / "rates/efron-morris.csv")
    columns = {"by": "name", "successes": "hits", "trials": "at_bats"}
    found = pc.rates(players, ahead="remaining_at_bats", sort="input", **columns)
    hits = (players.remaining_average * players.remaining_at_bats).round()
    assert hits.between(found.forecast_lower, found.forecast_upper).sum() >= 17


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean": "y", "se": "y"}, "-3 in column 'y' is no standard error"),
        ({"mean": "y", "se": "s", "by": None}, "column of studies"),
        ({"se": "s"}, "goes with"),
        ({"mean": "y", "se": "s", "sd": "s"}, "sd= goes with"),
        ({"mean": "y", "se": "s", "ahead": 5}, "forecasts counts"),
        ({"events": "s", "ahead": -1}, "above 0"),
        ({"successes": "s", "trials": "s", "ahead": 2.5}, "must be whole"),
        ({"events": "s", "within": "g"}, "categories of the groups"),
        ({"events": "s", "within": "y", "prior": "1,1"}, "learns the priors"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.rates(SCHOOLS, **{"by": "g"} | options)


@pytest.mark.parametrize("last", ["Overall", "Total", "Pooled estimate", "RE Model"])
def test_a_last_study_whose_numbers_are_no_pool_stays_and_is_named(last):
    rows = {"study": ["A", "B", "C", last], "effect": [0.1, 0.5, 0.3, 0.6], "se": [0.2] * 3 + [0.1]}
    with pytest.warns(pc.PseudocountWarning, match=f"'{last}' is counted as a study"):
        assert len(pc.rates(rows, by="study", mean="effect", se="se")["group"]) == 4


@pytest.mark.parametrize(
    "pools",
    [
        [("Row 6", 0.3, 0.089)],  # the mean, and 0.2 / √5
        [("Row 6", 0.3, 0.141)],  # with equal errors, a random effect's is the SD over √5
        [("Fixed effect", 0.3, 0.09), ("RE Model", 0.31, 0.15)],
    ],
)
def test_a_row_that_is_the_pool_of_the_others_is_left_out(pools):
    studies = [(name, 0.2 * at - 0.1, 0.2) for at, name in enumerate("ABCDE")]

    def table(rows):
        columns = {
            name: [row[at] for row in rows] for at, name in enumerate(["study", "effect", "se"])
        }
        return list(pc.rates(columns, by="study", mean="effect", se="se")["mean"])

    with pytest.warns(pc.PseudocountWarning, match="is the pool of the other studies"):
        assert table(studies + pools) == table(studies)
    assert len(table([*studies, ("A large trial", 0.35, 0.089)])) == 6
