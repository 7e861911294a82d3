"""Laws that every registered family obeys. A new family needs only an entry in EXAMPLES."""

import inspect
import pickle
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from oracles import assert_close
from scipy import stats

import pseudocount as pc
from pseudocount.io import container
from pseudocount.models.base import Model
from pseudocount.models.registry import FAMILIES

ROWS = 12
RNG = np.random.default_rng(0)
VALUES = RNG.normal(3, 2, ROWS)
DESIGN = {"features": RNG.normal(size=(ROWS, 2)), "values": VALUES}
GROUPS = np.array(list("abcabcabcaab"))
WEIGHTS = np.arange(1.0, ROWS + 1)


class Example(NamedTuple):
    blank: Model
    data: dict
    log_likelihood: Callable
    """Of a parameter and the data, by SciPy."""
    log_predictive: Callable
    """Of a model and one row."""


def log_density(belief, parameter):
    if isinstance(belief, pc.NormalInverseGamma):
        return belief.logpdf(*parameter)
    if isinstance(belief, pc.NormalInverseWishart):
        return belief.logpdf(parameter[0], parameter[1:])
    return belief.logpdf(parameter).sum()


def next_value(model, values):
    return model.predictive().logpdf(values)


EXAMPLES = {
    "binomial": Example(
        pc.BinomialModel(pc.Beta(0.5, 2)),
        {"successes": RNG.integers(2, size=ROWS)},
        lambda p, successes: stats.bernoulli.logpmf(successes, p),
        lambda model, successes: model.predictive().logpmf(successes),
    ),
    "multinomial": Example(
        pc.MultinomialModel(pc.Dirichlet([1, 0.5, 3])),
        {"categories": RNG.integers(3, size=ROWS)},
        lambda p, categories: np.log(p[categories]),
        lambda model, categories: model.predictive().logpmf(categories),
    ),
    "poisson": Example(
        pc.PoissonModel(pc.Gamma(2, 0.5)),
        {"events": RNG.poisson(2, ROWS), "exposure": RNG.uniform(0.1, 3, ROWS)},
        lambda rate, events, exposure: stats.poisson.logpmf(events, rate * exposure),
        lambda model, events, exposure: model.predictive(exposure).logpmf(events),
    ),
    "exponential": Example(
        pc.ExponentialModel(pc.Gamma(2, 0.5)),
        {"values": RNG.exponential(2, ROWS)},
        lambda rate, values: stats.expon.logpdf(values, scale=1 / rate),
        lambda model, values: model.predictive().logpdf(values),
    ),
    "normal-mean": Example(
        pc.NormalMeanModel(pc.Normal(1, 3), noise_sd=2),
        {"values": VALUES},
        lambda mean, values: stats.norm.logpdf(values, mean, 2),
        lambda model, values: model.predictive().logpdf(values),
    ),
    "normal": Example(
        pc.NormalModel(pc.NormalInverseGamma(1, 0.5, 2, 3)),
        {"values": VALUES},
        lambda pair, values: stats.norm.logpdf(values, pair[0], np.sqrt(pair[1])),
        lambda model, values: model.predictive().logpdf(values),
    ),
    "geometric": Example(
        pc.GeometricModel(pc.Beta(2, 0.5)),
        {"failures": RNG.geometric(0.3, ROWS) - 1},
        lambda p, failures: stats.geom.logpmf(failures + 1, p),
        lambda model, failures: model.predictive().logpmf(failures),
    ),
    "negative-binomial": Example(
        pc.NegativeBinomialModel(pc.Beta(2, 0.5), successes=2.5),
        {"failures": RNG.poisson(4, ROWS)},
        lambda p, failures: stats.nbinom.logpmf(failures, 2.5, p),
        lambda model, failures: model.predictive().logpmf(failures),
    ),
    "gamma": Example(
        pc.GammaModel(pc.Gamma(2, 0.5), shape=3.5),
        {"values": RNG.gamma(3.5, 2, ROWS)},
        lambda rate, values: stats.gamma.logpdf(values, 3.5, scale=1 / rate),
        next_value,
    ),
    "pareto": Example(
        pc.ParetoModel(pc.Gamma(2, 0.5), minimum=3),
        {"values": 3 + RNG.pareto(2, ROWS)},
        lambda index, values: stats.pareto.logpdf(values, index, scale=3),
        next_value,
    ),
    "uniform": Example(
        pc.UniformModel(pc.Pareto(1.5, 2)),
        {"values": np.sort(RNG.uniform(0, 7, ROWS))},
        lambda end, values: stats.uniform.logpdf(values, 0, end),
        next_value,
    ),
    "lognormal": Example(
        pc.LognormalModel(pc.NormalInverseGamma(1, 0.5, 2, 3)),
        {"values": np.exp(VALUES)},
        lambda pair, values: stats.lognorm.logpdf(values, pair[1] ** 0.5, scale=np.exp(pair[0])),
        next_value,
    ),
    "normal-precision": Example(
        pc.NormalPrecisionModel(pc.Gamma(2, 0.5), mean=2),
        {"values": VALUES},
        lambda precision, values: stats.norm.logpdf(values, 2, precision**-0.5),
        next_value,
    ),
    "multivariate-normal": Example(
        pc.MultivariateNormalModel(pc.NormalInverseWishart([1, 0], 0.5, 3, [[2, 1], [1, 3]])),
        {"values": DESIGN["features"] @ [[1, 2], [0, 1]] + 5},
        lambda both, values: stats.multivariate_normal.logpdf(values, both[0], both[1:]),
        next_value,
    ),
    "linear": Example(
        pc.LinearModel(pc.Normal([1, 0], [2, 0.5]), noise_sd=1.5),
        DESIGN,
        lambda weights, features, values: stats.norm.logpdf(values, features @ weights, 1.5),
        lambda model, features, values: model.predictive(features).logpdf(values),
    ),
}


@pytest.fixture(params=FAMILIES)
def example(request):
    return EXAMPLES[request.param]


@pytest.fixture(params=["one group", "groups"])
def data(request, example):
    return example.data | ({"by": GROUPS} if request.param == "groups" else {})


def rows(data, index):
    return {name: values[index] for name, values in data.items()}


def assert_same(found, wanted):
    assert np.array_equal(found.groups, wanted.groups)
    assert_close(found.log_evidence(), wanted.log_evidence(), atol=1e-12)
    for name, value in wanted.posterior.parameters.items():
        assert_close(found.posterior.parameters[name], value, atol=1e-12)


def test_rows_batches_and_shards_agree(example, data):
    blank = streamed = example.blank
    for row in range(ROWS):
        streamed = streamed.update(**rows(data, [row]))
    assert_same(streamed, blank.update(**data))
    first, second = (blank.update(**rows(data, part)) for part in (slice(2), slice(2, None)))
    assert_same(blank.merge(first).merge(second).merge(blank), streamed)


def test_no_data_change_nothing(example, data):
    assert example.blank.log_evidence() == 0
    model = example.blank.update(**data)
    assert_same(model.update(**rows(data, slice(0))), model)


@pytest.mark.parametrize("kept", [1, 2, 7])
def test_forgetting_equals_never_having_seen(example, data, kept):
    forgotten = example.blank.update(**data).forget(**rows(data, slice(kept, None)))
    assert_same(forgotten, example.blank.update(**rows(data, slice(kept))))


def test_forgetting_everything_piecemeal_leaves_the_prior(example):
    weights = np.linspace(0.1, 1.3, ROWS)
    model = example.blank.update(**example.data, weights=weights)
    for row in range(ROWS):
        model = model.forget(**rows(example.data, [row]), weights=weights[row])
    assert_same(model, example.blank)


@pytest.mark.parametrize("kind", ["exponential", "normal", "linear"])
def test_rounding_never_makes_honest_forgetting_look_impossible(kind):
    rng, blank = np.random.default_rng(1), EXAMPLES[kind].blank
    for _ in range(40):
        data = {"values": rng.choice([0, 0.1, 0.1, 1 / 3, 70.7], 6)}
        data |= {"features": rng.choice([0, 0, 1, 0.3], (6, 2))} if kind == "linear" else {}
        model = blank.update(**data)
        for row in range(6):
            model = model.forget(**rows(data, [row]))
        assert_same(model, blank)


def test_forgetting_too_much_is_refused(example, data):
    with pytest.raises(pc.InputError, match="never seen"):
        example.blank.update(**rows(data, slice(5))).forget(**data)


def test_weights_repeat_rows_and_decay_scales_them(example, data):
    model = example.blank.update(**data)
    twice = model.update(**data)
    assert_same(example.blank.update(**data, weights=2), twice)
    assert_same(twice.decay(0.5), model)
    assert_same(model.decay(0).pooled(), example.blank)


def test_bayes_rule_holds_at_any_parameter(example):
    model = example.blank.update(**example.data)
    for parameter in model.posterior.sample(3, rng=0):
        likelihood = example.log_likelihood(parameter, **example.data).sum()
        joint = log_density(model.prior, parameter) + likelihood
        assert_close(log_density(model.posterior, parameter) + model.log_evidence(), joint)


def test_estimates_are_maxima(example):
    model = example.blank.update(**example.data)
    for estimate, height in [
        (model.mle(), lambda at: example.log_likelihood(at, **example.data).sum()),
        (model.map_estimate(), lambda at: log_density(model.posterior, at)),
    ]:
        best = np.vstack(estimate) if model.kind == "multivariate-normal" else np.array(estimate)
        for other in model.posterior.sample(20, rng=0):
            assert height(best + 1e-3 * (other - best)) < height(best)


def test_predictions_multiply_to_the_evidence(example):
    model, steps = example.blank, []
    for row in range(ROWS):
        steps.append(example.log_predictive(model, **rows(example.data, row)))
        model = model.update(**rows(example.data, [row]))
    assert_close(model.log_evidence(), sum(steps))
    assert_close(pc.evidence_trace(example.blank, **example.data), steps)


def test_groups_equal_a_loop(example):
    grouped = example.blank.update(**example.data, by=GROUPS)
    for position, key in enumerate(grouped.groups):
        alone = example.blank.update(**rows(example.data, key == GROUPS))
        assert_close(grouped.log_evidence()[position], alone.log_evidence())
        for name, value in alone.posterior.parameters.items():
            assert_close(grouped.posterior[position].parameters[name], value)
    pooled = example.blank.update(**example.data).log_evidence()
    assert_close(grouped.log_bayes_factor_pooled(), pooled - grouped.log_evidence().sum())


def load(path):
    with container.opened(path) as saved:
        return FAMILIES[saved.kind].from_saved(saved)


def test_saving_and_pickling_change_nothing(example, data, tmp_path):
    for model in (example.blank, example.blank.update(**data)):
        model.save(tmp_path / "model")
        for restored in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert (restored.prior, restored.stats) == (model.prior, model.stats)
            assert_same(restored.update(**data), model.update(**data))


def test_damage_to_any_array_is_noticed(example, data, tmp_path):
    example.blank.update(**data).save(tmp_path / "model")
    with container.opened(tmp_path / "model") as saved:
        pass
    for name, array in saved.arrays.items():
        damages = [array.astype("U3"), np.resize(array, (7, 5, 2, 2))]
        damages += [array * np.nan] if array.dtype == float else []
        for damaged in damages:
            container.save(
                tmp_path / "bad", saved.kind, saved.header, saved.arrays | {name: damaged}
            )
            with pytest.raises(pc.ModelFileError):
                load(tmp_path / "bad")


def test_models_neither_change_nor_share_their_inputs(example, data):
    given = {name: values.copy() for name, values in data.items()}
    model = example.blank.update(**given)
    for name, values in given.items():
        assert np.array_equal(values, data[name])
        values[:] = values[0]
    assert_same(model, example.blank.update(**data))
    with pytest.raises(AttributeError):
        model.prior = None


def with_labels(example):
    """The example's model and columns, labelled wherever they can be."""
    blank, index = example.blank, [f"row {at}" for at in range(ROWS)]
    data = {
        name: pd.DataFrame(values, index, ["x", "y"])
        if values.ndim > 1
        else pd.Series(values, index)
        for name, values in example.data.items()
    }
    if blank.kind == "multinomial":
        blank = pc.MultinomialModel(blank.prior, ["x", "y", "z"])
        data = {"counts": pd.DataFrame(np.eye(3)[data["categories"]], index, ["x", "y", "z"])}
    elif blank.kind in ("linear", "multivariate-normal"):
        mean, *others = blank.prior.parameters.values()
        blank = blank.with_prior(type(blank.prior)(pd.Series(mean, ["x", "y"]), *others))
    return blank, data | {"by": pd.Series(GROUPS, index), "weights": pd.Series(WEIGHTS, index)}


def shuffled(data):
    return {
        name: values.sample(frac=1, random_state=seed)[values.columns[::-1]]
        if values.ndim > 1
        else values.sample(frac=1, random_state=seed)
        for seed, (name, values) in enumerate(data.items())
    }


def test_shuffled_labelled_input_is_matched_by_label(example):
    wanted = example.blank.update(**example.data, by=GROUPS, weights=WEIGHTS)
    blank, data = with_labels(example)
    found = blank.update(**shuffled(data))
    assert_same(found[list("abc")], wanted)
    assert_same(found.update(**data).forget(**shuffled(data))[list("abc")], wanted)


def test_a_label_that_does_not_fit_is_named(example):
    blank, data = with_labels(example)
    for name, values in data.items():
        with pytest.raises(pc.InputError, match=r"'(slip|row 3)'"):
            blank.update(**data | {name: values.rename({"row 3": "slip"})})
        if values.ndim > 1:
            with pytest.raises(pc.InputError, match="'slip'"):
                blank.update(**data | {name: values.rename(columns={"y": "slip"})})


def test_update_names_its_columns(example):
    names = inspect.signature(example.blank.update).parameters
    assert {*example.data, "by", "weights"} <= set(names)
    assert all(each.kind is each.KEYWORD_ONLY for each in names.values())


def test_a_group_taken_by_name_is_that_group_alone(example):
    grouped = example.blank.update(**example.data, by=GROUPS)
    assert list(grouped) == list("abc")
    alone = example.blank.update(**rows(example.data, GROUPS == "b"))
    assert_same(grouped["b"], alone)
    assert_close(grouped.posterior["b"].summary()["upper"], alone.summary()["upper"])


def test_the_summary_agrees_with_the_draws_of_the_same_name(example):
    blank, data = with_labels(example)
    model = blank.update(**data)
    table, draws = model.summary(0.5).to_pandas(), model.draws(2000, rng=0)
    assert len(draws) == len(table)
    for name, values in draws.items():
        row = table.loc[tuple(name.split(", ")) if ", " in name else name]
        shares = np.mean(values < row["lower"]), np.mean(values > row["upper"])
        assert shares == pytest.approx((0.25, 0.25), abs=0.02)


def test_labels_survive_saving_and_pickling(example, tmp_path):
    blank, data = with_labels(example)
    model = blank.update(**data)
    model.save(tmp_path / "model")
    for restored in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert repr(restored) == repr(model)
        assert_same(restored.update(**shuffled(data)), model.update(**data))


def test_displays_name_the_family_and_escape_keys(example):
    model = example.blank.update(**example.data, by="<b>")
    assert repr(model).startswith(type(model).__name__)
    assert "&lt;b&gt;" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
