"""How honest `rates` is with a handful of groups, under the default and under `prior="bda"`."""

import numpy as np
from scipy.special import expit, logit

import pseudocount as pc


def outcomes(rng, rate, runs, priors=("auto", "bda")):
    """For each prior, the share of intervals that cover and the squared error over the rate's."""
    covered, errors = np.zeros((2, len(priors), runs))
    for run in range(runs):
        groups = rng.integers(3, 11)
        truth = expit(logit(rate) + rng.uniform(0.1, 1) * rng.normal(size=groups))
        trials = np.ceil(np.exp(rng.uniform(np.log(0.3), np.log(100), groups)) / rate).astype(int)
        frame = {"g": range(groups), "k": rng.binomial(trials, truth), "n": trials}
        for at, prior in enumerate(priors):
            found = pc.rates(frame, by="g", successes="k", trials="n", prior=prior, sort="input")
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
