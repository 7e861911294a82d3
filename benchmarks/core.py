"""The conjugate core against the tools people use now. Each figure is the best of several, warm."""

import timeit

import numpy as np

import pseudocount as pc


def _best_seconds(task, repeats, calls=1):
    task()
    return min(timeit.repeat(task, repeat=repeats, number=calls)) / calls


def grouped_update(rows=10_000_000, groups=1_000_000, repeats=3):
    """Posterior means and evidence by integer key, against pandas merely summing the same rows."""
    import pandas as pd

    rng = np.random.default_rng(0)
    key, trials = rng.integers(groups, size=rows), rng.integers(1, 20, size=rows)
    successes = rng.binomial(trials, rng.beta(2, 8, size=groups)[key])
    frame = pd.DataFrame({"key": key, "successes": successes, "trials": trials})

    def ours():
        model = pc.BinomialModel(pc.Beta(1, 1)).update(successes=successes, trials=trials, by=key)
        return model.posterior.mean(), model.log_evidence()

    return {
        "pseudocount": _best_seconds(ours, repeats),
        "pandas": _best_seconds(lambda: frame.groupby("key").sum(), repeats),
    }


def two_arms(repeats=5):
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

    return {
        "pseudocount": _best_seconds(ours, repeats, calls=20),
        "bayesian-testing": _best_seconds(simulation, repeats, calls=20),
    }
