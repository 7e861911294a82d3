"""Arms measured on the same things. Each pair has a level of its own."""

import numpy as np
from scipy import special

from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.errors import InputError
from pseudocount.experiments.standings import Findings, Rules, contest, standings
from pseudocount.formats import counted
from pseudocount.metrics import jzs
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.means import LEAST, Means, require_noise
from pseudocount.metrics.priors import Prior
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats


def compare_paired(
    metric: Means, grouped: Grouped, priors: dict[str, Prior], rules: Rules
) -> Findings:
    grid, width = grouped.crossed()
    rows = grid.stats[METRIC].count.reshape(-1, width)
    complete = rows.all(axis=0)
    values = grid.stats[METRIC].mean.reshape(-1, width)[:, complete]
    arms, pairs = values.shape
    if pairs < LEAST:
        raise InputError(
            f"{counted(pairs, 'pair')} had a value in every arm, and it takes {LEAST}. "
            "`paired_by=` names the column that is the same for rows that belong together."
        )
    changes = values - values[rules.control]
    effects = changes.mean(axis=1)
    residuals = changes - effects[:, None]
    within, df = np.sum((residuals - residuals.mean(axis=0)) ** 2), (arms - 1) * (pairs - 1)
    require_noise(within, df, values, "Every pair differs by the same amount.")
    differences = StudentT(df, effects, np.sqrt(2 * within / df / pairs))
    moved = np.arange(arms) != rules.control
    lift = effects, *(end * moved + 0.0 for end in differences.interval(rules.mass))
    count, none = np.full(arms, float(pairs)), np.zeros(arms)
    own = Moments(count, values.mean(axis=1), none, pairs * values.var(axis=1), none)
    best, loss = _shared_noise(effects, within / pairs, df, rules)
    notes = []
    if not complete.all():
        notes.append(f"{counted(width - pairs, 'pair')} lacked an arm, and had no part.")
    if rows[:, complete].max() > 1:
        notes.append("Repeated values of one pair in one arm were averaged.")

    def log_factor(prior: Prior) -> float:
        # The effect is measured against the spread of differences, which is √2 times the noise.
        scale = prior.fields["scale"] * np.sqrt(2)
        return jzs.log_bayes_factor_same(count, effects, within, df, scale)

    return Findings(
        metric.totals(own),
        metric.posterior(own, priors["chosen"]),
        standings(best, loss, lift, lift),
        {name: (prior, log_factor(prior)) for name, prior in priors.items()},
        differences,
        notes,
        rows_unused=int(rows[:, ~complete].sum()),
    )


def _shared_noise(effects: Floats, squares: float, df: float, rules: Rules) -> Floats:
    """Given the noise, the arms are independent normals. This averages their contest over it."""
    belief = Gamma(df / 2, squares / 2)
    precisions = np.geomspace(belief.ppf(1e-13), belief.isf(1e-13), 80)
    weights = special.softmax(belief.logpdf(precisions) + np.log(precisions))
    results = [contest(Normal(effects, each**-0.5), rules.lower_is_better) for each in precisions]
    return np.tensordot(weights, results, 1)
