"""Few groups, crossed groups, means and ranks."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pseudocount as pc
from benchmarks.shrinkage import outcomes

COUNTS = {"by": "g", "successes": "k", "trials": "n"}


def test_a_group_of_three_trials_is_neither_first_nor_crowned():
    frame = {"g": list("abcd"), "k": [120, 80, 0, 9], "n": [4210, 1900, 3, 640]}
    found = pc.rates(frame, **COUNTS, details=True)
    assert found.table["group"][0] == "b"
    assert found.table["mean"][found.table["group"].index("c")] == pytest.approx(0.03, abs=0.005)
    lucky = pc.rates(frame | {"k": [120, 80, 1, 9]}, **COUNTS, details=True)
    assert lucky.table["group"][0] == "c"
    assert "b leads" in lucky.sentence


@pytest.mark.parametrize("columns", [COUNTS, {"by": "g", "events": "k", "exposure": "n"}])
def test_the_stated_prior_gives_about_the_estimates_shown(columns):
    frame = {"g": list("abc"), "k": [12, 30, 4], "n": [1200, 2400, 950]}
    found = pc.rates(frame, **columns, sort="input", details=True)
    again = pc.rates(frame, **columns, sort="input", prior=list(found.prior.values())[2:])
    assert again["mean"] == pytest.approx(found.table["mean"], rel=0.04)
    assert again["shrinkage"] == pytest.approx(found.table["shrinkage"], abs=0.04)


@pytest.mark.parametrize("rate", [1e-4, 0.3])
@pytest.mark.long
def test_intervals_cover_among_few_groups(rate):
    assert 0.92 <= outcomes(np.random.default_rng(0), rate, 40, ["auto"])[0][0] <= 0.99


def test_several_columns_are_crossed(tmp_path):
    frame = pd.DataFrame({"shop": list("aabba"), "year": [1, 2, 1, 2, 1], "k": 3, "n": 10})
    options = {**COUNTS, "by": ["shop", "year"], "sort": "input", "state": tmp_path / "s"}
    pc.rates(frame, **options)
    found = pc.rates(frame, **options, again=True)
    assert found[["group", "by_shop", "by_year", "trials"]].values.tolist()[:2] == [
        ["a / 1", "a", 1, 40],
        ["a / 2", "a", 2, 20],
    ]
    with pytest.raises(pc.ModelFileError, match="same flags"):
        pc.rates(frame, **options | {"by": "shop"})


def reviews(rng, products):
    """Whole stars, most of them five, and each product's true mean."""
    chances = special.expit(rng.normal(1.2, 0.6, products))
    product = np.repeat(np.arange(products), np.exp(rng.uniform(0, 5, products)).astype(int))
    stars = 1 + rng.binomial(4, rng.beta(2 * chances[product], 2 - 2 * chances[product]))
    return pd.DataFrame({"g": product, "stars": stars}), 1 + 4 * chances


@pytest.mark.slow
def test_one_five_star_review_does_not_top_the_list(tmp_path):
    rows = pd.concat(
        [reviews(np.random.default_rng(0), 30)[0], pd.DataFrame({"g": [99], "stars": 5})]
    )
    found = pc.rates(rows, by="g", value="stars", plot=tmp_path / "a.png").set_index("group")
    assert found["rank"][99] > 3
    assert found.upper.max() <= 5
    counted = rows.value_counts().reset_index()
    pc.rates(counted[:40], by="g", value="stars", count="count", state=tmp_path / "s")
    tallied = pc.rates(counted[40:], by="g", value="stars", count="count", state=tmp_path / "s")
    summaries = rows.groupby("g").stars.agg(["mean", "std", "count"]).fillna(0).reset_index()
    for each in tallied, pc.rates(summaries, by="g", mean="mean", sd="std", count="count"):
        assert each.set_index("group")["mean"].to_dict() == pytest.approx(found["mean"].to_dict())
    with pytest.raises(pc.InputError, match="noise cannot be measured"):
        pc.rates(summaries, by="g", value="mean", count="count")


@pytest.mark.parametrize(("products", "runs"), [(6, 100), (60, 10), (3000, 1)])
@pytest.mark.long
def test_means_and_ranks_are_covered(products, runs):
    rng, means, ranks, tops = np.random.default_rng(products), [], [], []
    for _ in range(runs):
        rows, truth = reviews(rng, products)
        found = pc.rates(rows, by="g", value="stars", sort="input", top_k=products // 3)
        rank = stats.rankdata(-truth)
        means += [*((found.lower <= truth) & (truth <= found.upper))]
        ranks += [*((found.rank_lower <= rank) & (rank <= found.rank_upper))]
        tops += zip(found.prob_top_k, rank <= products // 3, strict=True)
        assert found.prob_top_k.sum() == pytest.approx(products // 3)
    assert 0.92 < np.mean(means) < 0.985
    assert 0.92 < np.mean(ranks) < (1 if products < 10 else 0.985)
    stated, came = np.transpose(tops)
    assert came[stated > 0.5].mean() == pytest.approx(stated[stated > 0.5].mean(), abs=0.08)


def test_eight_schools_match_a_dense_grid():
    effects, counts = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([4, 9, 4, 7, 11, 7, 9, 3])
    frame = {"g": range(8), "v": effects, "n": counts}
    found = pc.rates(frame, by="g", value="v", count="n", noise_sd=30, sort="input")
    mu, tau = (
        g.reshape(-1, 1) for g in np.meshgrid(np.arange(-80, 100, 0.5), np.arange(0.1, 150, 0.2))
    )
    errors, scale = 900 / counts, np.sqrt(900 + effects.var())
    fit = stats.norm.logpdf(effects, mu, np.sqrt(errors + tau**2)).sum(axis=1)
    weights, own = special.softmax(fit - (tau[:, 0] / scale) ** 2 / 2), tau**2 / (tau**2 + errors)
    posteriors = stats.norm(mu + own * (effects - mu), np.sqrt(own * errors))
    assert found["mean"] == pytest.approx(weights @ posteriors.mean(), abs=1e-3)
    assert weights @ posteriors.cdf(found["lower"]) == pytest.approx(0.025, abs=1e-4)


def test_the_chance_of_being_first_is_that_of_being_best():
    frame = {"g": list("abc"), "k": [10, 12, 4], "n": [100, 100, 50]}
    found = pc.rates(frame, **COUNTS, prior="uniform", top_k=1, sort="input")
    exact = pc.prob_best([pc.Beta(11, 91), pc.Beta(13, 89), pc.Beta(5, 47)])
    assert found["prob_top_k"] == pytest.approx(exact, abs=0.012)
