"""Labelled input is matched by label. The laws try every family; these try each kind of input."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracles import assert_close
from scipy import stats

import pseudocount as pc

FLAT = pc.BinomialModel(pc.Beta(1, 1))
OPEN = pc.MultinomialModel(pc.Dirichlet(1))
ABC = pc.MultinomialModel(pc.Dirichlet(1), ["A", "B", "C"])
DRAWS = list("CCCAC")
POINTS = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)) * [1, 5, 9], columns=[*"xyz"])
SHOPS = FLAT.update(successes={"north": 3, "east": 8}, trials={"east": 10, "north": 20})


@pytest.mark.parametrize(
    "counts",
    [
        pd.Series(DRAWS).value_counts(),
        pd.Series(DRAWS, dtype="category").value_counts(),
        pl.Series("vote", DRAWS).value_counts(),
        Counter(DRAWS),
        [Counter(DRAWS[:2]), Counter(DRAWS[2:])],
        {"C": [3, 1], "A": [0, 1]},
        pd.get_dummies(DRAWS)[["C", "A"]],
        pl.DataFrame({"C": [3, 1], "A": [0, 1]}),
        pa.table({"C": [3, 1], "A": [0, 1]}),
        pd.Series([1, 0, 4]),
    ],
)
def test_counts_go_to_their_own_categories(counts):
    assert ABC.update(counts=counts).posterior == pc.Dirichlet({"A": 2, "B": 1, "C": 5})


def test_counts_name_an_open_model_or_fall_to_the_unknown():
    model = OPEN.update(counts={"b": 2, "a": 1}).update(counts={"c": 5, "a": 3})
    assert model.posterior == pc.Dirichlet({"b": 3, "a": 5, "c": 6})
    closed = pc.MultinomialModel(pc.Dirichlet({"a": 2, "?": 1}), unknown="?")
    assert closed.update(counts={"y": 1, "a": 1, "z": 4}).posterior.alpha.tolist() == [3, 6]


def test_whole_numbers_are_labels_too():
    stars = pc.MultinomialModel(pc.Dirichlet(1), [1, 2, 3])
    assert stars.update(counts=pd.Series([3, 3, 1]).value_counts())[3].stats.successes == 2
    positions = pc.MultinomialModel(pc.Dirichlet([1, 2, 3]))
    assert positions.update(counts={2: 5, 0: 1}).posterior.alpha.tolist() == [2, 2, 8]
    frame = pd.DataFrame({"arm": [1, 0, 1], "won": [1, 0, 1]})
    model = FLAT.update(successes=frame.groupby("arm").won.sum(), trials=2, by=frame.arm.unique())
    assert model[1].posterior == pc.Beta(3, 1)


def test_groups_may_be_listed_in_any_order_beside_labelled_columns():
    won, tried = pd.Series({"east": 8, "north": 3}), pd.Series({"north": 20, "east": 10})
    for by in won.index, tried.index, ["north", "east"]:
        model = FLAT.update(successes=won, trials=tried, by=by)
        assert model.groups.tolist() == list(by)
        assert model[["north", "east"]].posterior == SHOPS.posterior == pc.Beta([4, 9], [18, 3])


def test_the_columns_of_one_frame_may_repeat_their_index():
    frame = pd.DataFrame({"won": [1, 0, 1], "arm": [*"aab"]}, index=[7, 7, 2])
    assert FLAT.update(successes=frame.won, by=frame.arm).posterior == pc.Beta([2, 2], [2, 1])


def test_a_prior_is_matched_with_the_groups_or_declares_them():
    prior = pc.Beta({"east": 5, "north": 1}, pd.Series({"north": 2, "east": 7}))
    assert SHOPS.with_prior(prior).posterior == pc.Beta({"north": 4, "east": 13}, [19, 9])
    model = pc.BinomialModel(prior).update(successes=1, by="north")
    assert model.posterior == pc.Beta({"east": 5, "north": 2}, [7, 2])
    assert model.forget(successes=1, by="north").posterior == prior


def test_parameters_and_arguments_of_distributions():
    shares, at = pc.Dirichlet({"a": 2, "b": 3, "c": 9}), {"c": 0.7, "a": 0.1, "b": 0.2}
    assert_close(shares.logpdf(at), stats.dirichlet.logpdf([0.1, 0.2, 0.7], [2, 3, 9]))
    assert pc.Dirichlet.from_mean(at, strength=10)["a"].mean() == pytest.approx(0.1)
    assert pc.Gamma.from_mean({"a": 1, "b": 2}, strength={"b": 5, "a": 3})["b"] == pc.Gamma(10, 5)
    assert pc.Beta.from_mean({"a": 0.5, "b": 0.25}, strength={"b": 4, "a": 2})["b"] == pc.Beta(1, 3)
    tally = pc.MultinomialModel(shares).predictive(3)
    assert_close(
        tally.pmf({"c": 2, "a": 1}), stats.dirichlet_multinomial.pmf([1, 0, 2], [2, 3, 9], 3)
    )
    assert_close(pc.MultinomialModel(shares).predictive().pmf(["c", "a"]), [9 / 14, 2 / 14])
    assert_close(
        SHOPS.posterior.cdf({"east": 0.7, "north": 0.2}),
        stats.beta.cdf([0.2, 0.7], [4, 9], [18, 3]),
    )
    assert SHOPS.predictive({"east": 5, "north": 7}) == pc.BetaBinomial([7, 5], [4, 9], [18, 3])
    assert pc.trials_needed(SHOPS, {"east": 1, "north": 0.01})[1] == 0
    assert pickle.loads(pickle.dumps(shares))["c"] == pc.Beta(9, 5)


def normal_vectors(order):
    mean, scale = POINTS.mean()[order] + 1, POINTS.cov().loc[order[::-1], order]
    return pc.MultivariateNormalModel(pc.NormalInverseWishart(mean, 1, 5, scale))


def test_the_variables_of_a_multivariate_normal():
    model = normal_vectors([*"zxy"]).update(values=POINTS)
    plain = pc.NormalInverseWishart(POINTS.mean().to_numpy() + 1, 1, 5, POINTS.cov().to_numpy())
    plain = pc.MultivariateNormalModel(plain).update(values=POINTS.to_numpy())
    assert_close(model.predictive().logpdf(POINTS), plain.predictive().logpdf(POINTS.to_numpy()))
    at = POINTS.mean(), POINTS.cov()
    assert_close(model.posterior.logpdf(*at), plain.posterior.logpdf(*map(np.asarray, at)))
    first = normal_vectors([*"xyz"]).update(values=pl.from_pandas(POINTS[:4]))
    merged = first.merge(normal_vectors([*"yzx"]).update(values=POINTS[4:].to_dict("records")))
    assert_close(merged.posterior.scale, plain.posterior.scale)


def test_the_features_of_a_regression_are_named_by_the_first_frame():
    def fitted(rows, order):
        return pc.LinearModel().update(features=POINTS[rows][order], values=POINTS.z[rows])

    model = fitted(slice(5), ["x", "y"]).merge(fitted(slice(5, None), ["y", "x"]))
    wanted = np.linalg.lstsq(POINTS[["x", "y"]], POINTS.z)[0]
    assert_close(model.posterior["y"].mean(), wanted[1])
    assert_close(model.predictive({"y": 2, "x": 3}).mean(), wanted @ [3, 2])
    alone = pc.LinearModel().update(features=POINTS.x[::-1], values=POINTS.z)
    assert_close(alone.mle(), np.linalg.lstsq(POINTS[["x"]], POINTS.z)[0])


def test_merging_matches_categories_and_priors_by_label():
    first = pc.MultinomialModel(pc.Dirichlet({"a": 1, "b": 2})).update(counts=[10, 20])
    second = pc.MultinomialModel(pc.Dirichlet({"b": 2, "a": 1})).update(counts=[100, 200])
    assert first.merge(second).posterior == pc.Dirichlet({"a": 211, "b": 122})
    one, other = (pc.BinomialModel(pc.Beta(a, 1)) for a in ({"a": 1, "b": 2}, {"b": 2, "a": 1}))
    assert one.merge(other.update(successes={"b": 1})).posterior.a.tolist() == [1, 3]


def test_a_mixture_matches_its_priors_and_weights(tmp_path):
    priors = {"known": {"b": 0.9, "a": 0.1}, "any": pc.Dirichlet({"a": 1, "b": 2})}
    blank = pc.MixtureModel(pc.MultinomialModel, priors, weights={"any": 1, "known": 3})
    model = blank.update(counts={"a": 1})
    assert_close(model.weights, np.array([0.3, 1 / 3]) / (0.3 + 1 / 3))
    swapped = pc.MixtureModel(pc.MultinomialModel, dict(reversed(priors.items())), weights=[1, 3])
    assert_close(blank.merge(swapped.update(counts={"a": 1})).weights, model.weights)
    model.save(tmp_path / "model")
    assert_close(pc.load(tmp_path / "model").summary()["P(known)"], [model.weights[0]] * 2)


def test_the_evidence_is_traced_through_matched_rows():
    won, tried = pd.Series([1, 0, 4], [*"abc"]), pd.Series([5, 2, 3], [*"cab"])
    wanted = pc.evidence_trace(FLAT, successes=[1, 0, 4], trials=[2, 3, 5])
    assert_close(pc.evidence_trace(FLAT, successes=won, trials=tried), wanted)
    assert_close(np.exp(pc.evidence_trace(ABC, counts=[{"C": 1}, {"C": 1}])), [1 / 3, 1 / 2])


def test_questions_are_answered_by_name():
    north, east = pc.Beta(4, 18), pc.Beta(9, 3)
    for question in pc.prob_best, pc.expected_loss:
        wanted = dict(zip(["north", "east"], question([north, east]), strict=True))
        assert question({"east": east, "north": SHOPS["north"]}) == pytest.approx(wanted)
        assert question(SHOPS) == wanted
    found = pc.prob_greater(SHOPS, {"east": north, "north": east})
    assert found == {"north": pc.prob_greater(north, east), "east": pc.prob_greater(east, north)}
    found = pc.difference_interval({"a": pc.Normal(5, 3)}, pc.Normal(1, 4))
    assert_close(found["a"], stats.norm(4, 5).interval(0.95), rtol=1e-7)
    reverse = SHOPS[["east", "north"]].posterior
    assert_close(pc.prob_greater(SHOPS.posterior, reverse), [0.5, 0.5])
    assert np.abs(pc.simulate(np.subtract, SHOPS.posterior, reverse, draws=999).mean()).max() < 0.03
    found = pc.model_probabilities({"a": 0.0, "b": 0.0}, prior_odds={"b": 3, "a": 1})
    assert found == pytest.approx({"a": 0.25, "b": 0.75})


def test_categories_taken_by_name_are_still_shares_of_one_whole():
    poll = ABC.update(counts={"C": 80, "B": 440, "A": 480})
    wanted = pc.prob_best(pc.Dirichlet([481, 441, 81]))
    assert_close(list(pc.prob_best(poll).values()), wanted)
    assert_close(list(pc.prob_best({name: poll[name] for name in poll}).values()), wanted)
    assert_close(pc.prob_greater(poll.posterior["A"], poll.posterior["B"]), wanted[0])
    assert pc.prob_greater(poll["A"].decay(1), poll["B"].decay(1)) > 0.96


def test_whole_numbers_index_a_posterior_where_they_can_mean_only_one_thing():
    arms = FLAT.update(successes=[1, 0], by=[1, 0])
    either = pc.MixtureModel(pc.BinomialModel, [0.5, pc.Beta(1, 1)]).update(successes=1, by=[1, 0])
    for posterior in arms.posterior, either.posterior:
        for index in 1, [0, 1]:
            with pytest.raises(pc.InputError, match="name or a position"):
                posterior[index]
        assert len(list(posterior)) == 2
    assert list(arms.posterior) == [arms[1].posterior, arms[0].posterior]
    assert arms.with_prior(pc.Beta({0: 5, 1: 7}, 1))[1].posterior == pc.Beta(8, 1)
    assert arms[[0, 1]].posterior[1] == pc.Beta(2, 1)
    assert FLAT.update(successes=[1, 0], by=[2024, 2025]).posterior[0] == pc.Beta(2, 1)


def test_a_mixture_of_distributions_matches_its_parts():
    parts = {"one": pc.Beta({"a": 1, "b": 3}, 1), "other": pc.Beta({"b": 9, "a": 4}, 1)}
    mixture = pc.Mixture(parts, np.log(pd.Series({"other": 0.8, "one": 0.2})))
    assert_close(mixture.mean(), [0.2 * 1 / 2 + 0.8 * 4 / 5, 0.2 * 3 / 4 + 0.8 * 9 / 10])
    assert_close(mixture["b"].summary()["P(other)"], [0.8])


def test_the_points_of_a_curve_are_paired_by_label():
    found = pc.fit_polynomials(POINTS.x, (3 * POINTS.x + POINTS.y / 99)[::-1], 1)
    assert found.coefficients(1)[1] == pytest.approx(3, abs=0.1)


def test_a_model_stands_for_its_posterior_in_a_simulation():
    gap = pc.simulate(np.subtract, SHOPS["east"], SHOPS["north"], draws=4000)
    assert gap.mean() == pytest.approx(9 / 12 - 4 / 22, abs=0.01)


PRIOR = {"c": 20, "a": 1, "b": 10}


@pytest.mark.parametrize("prior", [PRIOR, pd.Series(PRIOR), pc.Dirichlet(PRIOR), "c=20,a=1,b=10"])
def test_the_prior_of_a_command_goes_by_label(prior):
    table = pc.rates({"b": 3, "c": 1, "a": 5}, prior=prior)
    found = dict(zip(table["group"], table["mean"], strict=True))
    assert found == pytest.approx({"a": 6 / 40, "b": 13 / 40, "c": 21 / 40})


A_B, B_A = pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ABC.update(counts={"A": 1, "D": 2}), "'D', which is not one of the 3 categories"),
        (lambda: ABC.update(counts=pd.Series([1, 2], ["A", "A"])), "'A' twice"),
        (lambda: ABC.update(counts={"x": {"A": 1}}), "rows or columns"),
        (lambda: pc.MultinomialModel(pc.Dirichlet([1, 2])).update(counts=A_B), "'a'"),
        (lambda: pc.MultinomialModel(pc.Dirichlet(A_B), ["a", "c"]), "'b'"),
        (lambda: ABC.merge(pc.MultinomialModel(pc.Dirichlet(1), [*"ABD"])), "'C'"),
        (lambda: ABC.predictive().pmf("D"), "no category 'D'"),
        (lambda: OPEN.update(categories=[6, 1]).predictive().pmf(1), "name or a position"),
        (lambda: FLAT.update(successes=A_B, trials=B_A, weights=[1, 2]), "weights could follow"),
        (lambda: FLAT.update(successes=A_B, trials=2, by=["b", "A"]), "'a'"),
        (lambda: FLAT.update(successes=pd.Series([1, 0]), trials=pd.Series([1, 1], [1, 2])), "2"),
        (lambda: SHOPS.with_prior(pc.Beta({"north": 1}, 1)), "no 'east'"),
        (lambda: pc.rates({"a": 3, "b": 5, "d": 1}, prior=PRIOR), "'c'"),
        (lambda: pc.rates("3/4", prior=B_A), "prior= takes"),
        (lambda: SHOPS["west"], "no group 'west'"),
        (lambda: SHOPS[0], "no group 0"),
        (lambda: pc.Beta(A_B, {"a": 1, "c": 1}), "'c'"),
        (lambda: pc.prob_greater(SHOPS, {"north": pc.Beta(1, 1)}), "no 'east'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(pc.InputError, match=message):
        mistake()


def test_the_groups_may_be_an_index_of_several_levels():
    sales = pd.Series({("north", 1): 3, ("north", 2): 5, ("east", 1): 8})
    for by in sales.index, sales.index[::-1], list(sales.index)[::-1]:
        model = FLAT.update(successes=sales, trials=10, by=by)
        assert model["east", 1].posterior == pc.Beta(9, 3)


def test_a_model_is_not_compared_with_a_distribution_of_other_groups():
    with pytest.raises(pc.InputError, match="'west'"):
        pc.prob_greater(SHOPS, pc.Beta({"north": 1, "east": 2, "west": 3}, 1))
