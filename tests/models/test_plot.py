"""The figure of prior, likelihood and posterior."""

import sys

import numpy as np
import pytest
from scipy import stats

import pseudocount as pc
from pseudocount.errors import InputError, MissingExtraError

BETA, GAMMA, VALUES = pc.Beta(2, 3), pc.Gamma(2, 3), np.array([[1.5], [2.0], [4.0]])
COUNTS = np.array([[0], [3], [1]])
MODELS = [
    (pc.BinomialModel(BETA), "successes", COUNTS > 0, stats.bernoulli.pmf),
    (pc.GeometricModel(BETA), "failures", COUNTS, lambda k, p: p * (1 - p) ** k),
    (pc.NegativeBinomialModel(BETA, 2), "failures", COUNTS, lambda k, p: p**2 * (1 - p) ** k),
    (pc.PoissonModel(GAMMA), "events", COUNTS, stats.poisson.pmf),
    (pc.ExponentialModel(GAMMA), "values", VALUES, lambda v, r: r * np.exp(-r * v)),
    (pc.GammaModel(GAMMA, 3), "values", VALUES, lambda v, r: r**3 * np.exp(-r * v)),
    (pc.ParetoModel(GAMMA, 1), "values", VALUES, lambda v, index: index / v**index),
    (
        pc.NormalPrecisionModel(GAMMA, 0),
        "values",
        VALUES,
        lambda v, t: t**0.5 / np.exp(t * v**2 / 2),
    ),
    (
        pc.NormalMeanModel(pc.Normal(0, 1), 2),
        "values",
        VALUES,
        lambda v, m: stats.norm.pdf(v, m, 2),
    ),
    (pc.UniformModel(pc.Pareto(2, 1)), "values", VALUES, lambda v, end: (v <= end) / end.clip(1)),
]


def curves(panel):
    return {line.get_label(): line.get_data() for line in panel.lines}


@pytest.mark.parametrize(("model", "column", "data", "density"), MODELS)
def test_each_curve_is_what_its_label_says(model, column, data, density):
    model = model.update(**{column: data.ravel() * 1.0})
    drawn = curves(model.plot().axes[0])
    x, scaled = drawn["likelihood (scaled)"]
    likelihood = density(data * 1.0, x).prod(axis=0)
    np.testing.assert_allclose(scaled / scaled.max(), likelihood / likelihood.max(), atol=1e-9)
    np.testing.assert_allclose(drawn["posterior"][1], model.posterior.to_scipy().pdf(x), atol=1e-9)
    assert scaled.max() == pytest.approx(drawn["posterior"][1].max(), rel=0.01)


@pytest.mark.parametrize("prior", [pc.Beta(0.5, 0.5), pc.Beta(1e-9, 1e-9), pc.Beta(1, 1)])
def test_without_data_there_is_no_likelihood(prior):
    (panel,) = pc.BinomialModel(prior).plot().axes
    assert list(curves(panel)) == ["prior", "posterior"]
    assert panel.get_xlim() == (0, 1)
    assert prior.pdf(0.5) < panel.get_ylim()[1] < 100 * prior.pdf(0.5)


def test_a_sharp_posterior_fills_the_panel():
    (panel,) = pc.BinomialModel(BETA).update(successes=3e11, trials=1e12).plot().axes
    x, density = curves(panel)["posterior"]
    assert np.sum(np.diff(x) * density[1:]) == pytest.approx(1, abs=0.01)
    assert np.ptp(panel.get_xlim()) < 1e-4


def test_groups_have_panels():
    model = pc.BinomialModel(BETA).update(successes=range(5), trials=9, by=list("abcde"))
    assert model.plot().get_suptitle() == "The first 4 of 5 groups"
    (panel,) = model.plot(groups=["e"]).axes
    x, density = curves(panel)["posterior"]
    np.testing.assert_allclose(density, stats.beta.pdf(x, 6, 8))
    with pytest.raises(InputError, match="no group 'z'"):
        model.plot(groups=["z"])


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(MissingExtraError, match="plot"):
        pc.BinomialModel(BETA).plot()


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_distribution_draws_each_label_under_its_name():
    figure = pc.Dirichlet({"a": 2, "b": 5, "c": 3}).plot()
    assert legend_of(figure) == ["a", "b", "c", "95% interval"]
    assert figure.axes[0].get_xlabel() == "share"
    x, density = curves(figure.axes[0])["b"]
    np.testing.assert_allclose(density, stats.beta.pdf(x, 5, 5), atol=1e-12)
    counts, chances = pc.Binomial(10, 0.3).plot().axes[0].lines[0].get_data()
    np.testing.assert_allclose(chances, stats.binom.pmf(counts, 10, 0.3))


def test_many_distributions_are_drawn_as_intervals():
    figure = pc.Normal(np.arange(40), 1).plot()
    assert figure.get_suptitle() == "The first 30 of 40"
    np.testing.assert_allclose(curves(figure.axes[0])["median"][0], np.arange(30), atol=1e-12)


def test_a_point_mass_is_drawn_as_one():
    figure = pc.MixtureModel(pc.BinomialModel, [0.5, BETA], weights=[3, 1]).plot()
    assert "exactly 0.5, with probability 75.0%" in legend_of(figure)
    x, density = figure.axes[0].lines[-1].get_data()
    np.testing.assert_allclose(density, stats.beta.pdf(x, 2, 3) / 4, atol=1e-12)
