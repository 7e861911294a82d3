"""The conjugate core against the tools people use now."""

import numpy as np
import pandas as pd
from scipy import stats

import pseudocount as pc
from benchmarks.measure import median_seconds, race


def run(bench):
    yield _grouped_update()
    yield _forecast_intervals()
    if bench.has("bayesian_testing"):
        yield _two_arms()


def _grouped_update(rows=10_000_000, groups=1_000_000):
    """Posterior means and evidence by integer key, against pandas merely summing the same rows."""
    rng = np.random.default_rng(0)
    key, trials = rng.integers(groups, size=rows), rng.integers(1, 20, size=rows)
    successes = rng.binomial(trials, rng.beta(2, 8, size=groups)[key])
    frame = pd.DataFrame({"key": key, "successes": successes, "trials": trials})

    def ours():
        model = pc.BinomialModel(pc.Beta(1, 1)).update(successes=successes, trials=trials, by=key)
        return model.posterior.mean(), model.log_evidence()

    theirs = median_seconds(lambda: frame.groupby("key").sum())
    task = "Ten million rows to a million posteriors"
    return race(task, median_seconds(ours), "pandas, only summing them", theirs)


def _forecast_intervals(groups=600, trials=100):
    """Each group's 95% interval for its successes in further trials."""
    a, b = np.random.default_rng(0).uniform(1, 200, (2, groups))
    ours = median_seconds(lambda: pc.BetaBinomial(trials, a, b).interval(0.95))
    theirs = median_seconds(lambda: stats.betabinom(trials, a, b).interval(0.95))
    return race(f"Intervals of {groups} beta-binomials", ours, "SciPy", theirs)


def _two_arms():
    """From counts to each arm's probability of being best, against a 20,000-draw simulation."""
    from bayesian_testing.metrics import eval_bernoulli_agg

    successes, trials = [8502, 8279], [44700, 45489]

    def ours():
        model = pc.BinomialModel(pc.Beta(1, 1)).update(
            successes=successes, trials=trials, by=[0, 1]
        )
        return pc.prob_best(model.posterior)

    def simulation():
        return eval_bernoulli_agg(trials, successes, [1, 1], [1, 1], sim_count=20_000, seed=0)

    seconds, theirs = median_seconds(ours, calls=20), median_seconds(simulation, calls=20)
    return race("`prob_best` of two arms", seconds, "bayesian-testing", theirs)
