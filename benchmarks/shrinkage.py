"""The default prior of `rates` beside `prior="bda"`, on a handful of groups.

Each row is 150 simulated tables of 3 to 10 groups, whose true rates are logit-normal, not beta.
"Covered" is how often a 95% interval holds the true rate.
"""

import numpy as np

from calibration.commands.rates import few_groups


def outcomes(rng, rate, runs, priors=("auto", "bda")):
    """For each prior, the share of intervals that cover and the squared error over the rate's."""
    covered, errors = np.zeros((2, len(priors), runs))
    for run in range(runs):
        groups = few_groups(rng, rate)
        truth = groups.truth
        for at, prior in enumerate(priors):
            found = groups.rates(prior=prior)
            covered[at, run] = np.mean((found["lower"] < truth) & (truth < found["upper"]))
            errors[at, run] = np.mean((found["mean"] - truth) ** 2) / rate**2
    return covered.mean(axis=1), errors.mean(axis=1)


def run(bench, runs=150):
    for rate in 1e-4, 0.01, 0.1, 0.5:
        covered, errors = outcomes(np.random.default_rng(0), rate, runs)
        yield {
            "Rate": rate,
            "Covered": f"{covered[0]:.3f}",
            "Covered, bda": f"{covered[1]:.3f}",
            "Squared error, over bda's": f"{errors[0] / errors[1]:.2f}",
        }
