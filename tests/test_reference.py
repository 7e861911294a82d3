"""Every case in the files of 20-digit reference values, through the public interface."""

import json
from pathlib import Path

import numpy as np
import pytest

import pseudocount as pc


def two_means(sigma, sigma_m, x1, x2):
    model = pc.NormalMeanModel(pc.Normal(0, sigma_m), noise_sd=sigma)
    by = [1] * len(x1) + [2] * len(x2)
    return model.update(values=x1 + x2, by=by).log_bayes_factor_pooled()


def coin(a, b):
    return pc.BinomialModel(pc.Beta(a, b))


def betas(arms):
    return [pc.Beta(*arm) for arm in arms]


ANSWERS = {
    "beta_log_evidence": lambda a, b, m, **rest: (
        coin(a, b).update(successes=m, trials=m + rest["l"]).log_evidence()
    ),
    "beta_binomial_logpmf": lambda a, b, k, n: coin(a, b).predictive(trials=n).logpmf(k),
    "dirichlet_log_evidence": lambda alpha, counts: (
        pc.MultinomialModel(pc.Dirichlet(alpha)).update(counts=counts).log_evidence()
    ),
    "normal_inverse_gamma_log_evidence": lambda m0, k0, a0, b0, data: (
        pc.NormalModel(pc.NormalInverseGamma(m0, k0, a0, b0)).update(values=data).log_evidence()
    ),
    "gamma_poisson_log_evidence": lambda shape, rate, counts, exposures: (
        pc.PoissonModel(pc.Gamma(shape, rate))
        .update(events=counts, exposure=exposures)
        .log_evidence()
    ),
    "two_means_log_bayes_factor": two_means,
    "beta_central_interval": lambda a, b, mass: [pc.Beta(a, b).interval(mass)],
    "beta_hdi": lambda a, b, mass: pc.Beta(a, b).hpd_region(mass),
    "gamma_hdi": lambda shape, rate, mass: pc.Gamma(shape, rate).hpd_region(mass),
    "prob_greater": lambda x, y: pc.prob_greater(*betas([x, y])),
    "prob_best": lambda arms: pc.prob_best(betas(arms)),
    "expected_loss": lambda arms: pc.expected_loss(betas(arms)),
}


@pytest.fixture(params=["own", "outside"])
def cases(request):
    path = Path(__file__).with_name("reference_values.json")
    if request.param == "outside":
        path = request.getfixturevalue("shared") / "reference" / "values.json"
    return json.loads(path.read_text())["cases"]


@pytest.mark.parametrize("kind", ANSWERS)
def test_reference_values(cases, kind):
    assert {case["kind"] for case in cases} == set(ANSWERS)
    for case in (case for case in cases if case["kind"] == kind):
        np.testing.assert_allclose(
            ANSWERS[kind](**case["inputs"]),
            np.array(case["reference"], float),
            rtol=1e-10,
            atol=1e-290,
            err_msg=case["id"],
        )
