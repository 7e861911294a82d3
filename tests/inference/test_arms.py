import numpy as np
import pytest
from oracles import assert_close, beta_log_tails, exact, extreme, log_beta, mp
from scipy import integrate, stats

import pseudocount as pc


def beta_greater(a, b, c, d):
    """P(Beta(a, b) > Beta(c, d)) as a finite sum, for whole a."""
    return sum(
        mp.exp(log_beta(c + i, b + d) - log_beta(1 + i, b) - log_beta(c, d)) / (b + i)
        for i in range(int(a))
    )


@pytest.mark.slow
def test_two_betas_of_any_size():
    rng = np.random.default_rng(0)
    for _ in range(40):
        parameters = [rng.integers(1, 30), *extreme(rng, 3)]
        x, y = pc.Beta(*parameters[:2]), pc.Beta(*parameters[2:])
        a, b, c, d = exact(*parameters)
        assert_close(pc.prob_greater(x, y), beta_greater(a, b, c, d), atol=1e-290)
        loss = a / (a + b) * beta_greater(a + 1, b, c, d) - c / (c + d) * beta_greater(
            a, b, c + 1, d
        )
        assert_close(pc.expected_loss([x, y])[1], loss, atol=1e-290)


def test_a_narrow_arm_far_out_in_a_wide_arms_tail():
    parameters = [27, 1055, 8e11, 9e11]
    found = pc.prob_greater(pc.Beta(*parameters[:2]), pc.Beta(*parameters[2:]))
    assert_close(found, beta_greater(*exact(*parameters)))


def test_many_powers_of_a_uniform():
    rng = np.random.default_rng(1)
    for size in [40, *rng.integers(2, 7, 20)]:
        arms = pc.Beta(extreme(rng, size), 1)
        powers = np.array(exact(*arms.a))
        assert_close(pc.prob_best(arms), powers / powers.sum(), atol=1e-22 * (size > 30))
        assert_close(pc.expected_loss(arms), 1 / (powers + 1) - 1 / (powers.sum() + 1))


@pytest.mark.parametrize(("a", "b"), [(0.002, 0.01), (3, 40), (1e12, 1e12 + 9e6), (1e6, 1e6 + 4e4)])
def test_two_gammas(a, b):
    arms = [pc.Gamma(a, 7), pc.Gamma(b, 7)]
    behind, ahead = map(mp.exp, beta_log_tails(a, b, 0.5))
    assert_close(pc.prob_best(arms), [ahead, behind])
    larger, smaller = (
        mp.exp(beta_log_tails(*shapes, 0.5)[1]) for shapes in [(a + 1, b), (a, b + 1)]
    )
    assert_close(pc.expected_loss(arms)[1], (a * larger - b * smaller) / 7)


@pytest.mark.parametrize(("gap", "sd"), [(0.5, 2), (-20, 1e-6), (3e5, 1e6)])
def test_two_normals_far_from_zero(gap, sd):
    x, y, spread = pc.Normal(1e9 + gap, sd), pc.Normal(1e9, 1), mp.hypot(sd, 1)
    assert_close(pc.prob_greater(x, y), mp.ncdf(gap / spread))
    loss = spread * mp.npdf(gap / spread) + gap * mp.ncdf(gap / spread)
    assert_close(pc.expected_loss([x, y])[1], loss)
    assert_close(pc.difference_interval(x, y), stats.norm(gap, float(spread)).interval(0.95), 1e-7)


def test_heavy_tails():
    x, y = pc.StudentT(1, 3, 2), pc.StudentT(1, 0, 0.5)
    assert_close(pc.prob_greater(x, y), stats.cauchy(3, 2.5).sf(0))
    assert_close(pc.difference_interval(x, y), stats.cauchy(3, 2.5).interval(0.95), 1e-8)
    half_mean_distance = mp.sqrt(1.5 / mp.pi) * mp.gamma(1.25) / mp.gamma(0.75) / 0.5
    assert_close(pc.expected_loss([pc.StudentT(1.5), pc.Normal(0, 1e-9)]), half_mean_distance)


def test_worked_numbers():
    arms = pc.BinomialModel(pc.Beta(1, 1)).update(
        successes=[100, 120, 135], trials=1000, by=[*"abc"]
    )
    assert_close(pc.prob_best(arms.posterior), [0.00377895, 0.15661607, 0.83960498], 0, 5e-9)
    assert_close(pc.prob_best([pc.Beta(0.001, 0.001)] * 2), 0.5)
    assert_close(pc.prob_greater(pc.Beta([1, 2, 3], 1), pc.Beta(1, 1)), [1 / 2, 2 / 3, 3 / 4])
    assert (pc.prob_best([pc.Beta(2, 3)]), pc.expected_loss([pc.Beta(2, 3)])) == (1, 0)


def test_intervals_with_closed_forms():
    flat = pc.Beta(1, 1)
    assert_close(pc.difference_interval(flat, flat), np.array([-1, 1]) * (1 - 0.05**0.5))
    assert_close(pc.ratio_interval(flat, flat), (0.05, 20))
    normal = pc.Normal(0, 1)
    assert_close(pc.ratio_interval(normal, normal), stats.cauchy.interval(0.95), 1e-8)
    for a, b in [(3, 5), (0.05, 2e6), (4e7, 0.5)]:
        found = pc.ratio_interval(pc.Gamma(a, a), pc.Gamma(b, b), 0.9)
        assert_close(found, stats.f(2 * a, 2 * b).interval(0.9), 1e-8)


def test_the_interval_of_a_lift_holds_its_mass():
    x, y = stats.beta(130, 870), stats.beta(3, 20)
    ends = pc.ratio_interval(pc.Beta(130, 870), pc.Beta(3, 20))
    below = [integrate.quad(lambda v, r=r: x.pdf(v) * y.sf(v / r), 0.03, 0.3)[0] for r in ends]
    assert_close(below, [0.025, 0.975], 1e-8)


def test_a_ratio_beyond_the_doubles_is_unbounded():
    assert pc.ratio_interval(pc.Beta(0.001, 10), pc.Beta(0.001, 10)) == (0, np.inf)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pc.prob_best([]), "no arms"),
        (lambda: pc.prob_best(pc.Beta(1, 1)), "list of distributions"),
        (lambda: pc.prob_best([pc.Beta(1, 1), 0.5]), "row 1"),
        (lambda: pc.prob_greater(pc.Beta(1, 1), pc.Gamma(1, 1)), "Beta and Gamma"),
        (lambda: pc.expected_loss([pc.StudentT(1), pc.StudentT(5)]), "infinite"),
        (lambda: pc.prob_best([pc.StudentT(0.002), pc.StudentT(5)]), "too diffuse"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(pc.InputError, match=message):
        mistake()
