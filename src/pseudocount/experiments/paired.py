"""Arms measured on the same things. Each pair has a level of its own."""

import numpy as np
from scipy import special

from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.errors import InputError
from pseudocount.experiments.posteriors import Posteriors
from pseudocount.experiments.standings import Fields, Findings, LiftBounds, Rules, Standing, contest
from pseudocount.formats import counted, shortened
from pseudocount.metrics import jzs
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.means import require_noise
from pseudocount.metrics.priors import Prior
from pseudocount.metrics.variance.dispersion import LEAST
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats


def compare_paired(
    metric: Estimand[Moments], grouped: Grouped, priors: dict[str, Prior], rules: Rules
) -> Findings:
    grid, width = grouped.as_full_table()
    rows = grid.stats[METRIC].count.reshape(-1, width)
    complete = rows.all(axis=0)
    values = grid.stats[METRIC].mean.reshape(-1, width)[:, complete]
    arms, pairs = values.shape
    if pairs < LEAST:
        sizes = zip(rules.arms[:10], np.count_nonzero(rows, axis=1), strict=False)
        raise InputError(
            f"{counted(pairs, 'pair')} had a value in every arm, and it takes {LEAST}. The arms "
            f"are {', '.join(f'{shortened(arm)!r} (in {size:,})' for arm, size in sizes)}. Is one "
            "mistyped? `paired_by=` names the column that rows of one pair share."
        )
    changes = values - values[rules.control]
    effects = changes.mean(axis=1)
    residuals = changes - effects[:, None]
    within, df = np.sum((residuals - residuals.mean(axis=0)) ** 2), (arms - 1) * (pairs - 1)
    require_noise(within, df, values, "Every pair differs by the same amount.")
    differences = StudentT(df, effects, np.sqrt(2 * within / df / pairs))
    moved = differences[rules.variants]
    ends = np.array(moved.interval(1 - rules.risk))
    count, none = np.full(arms, float(pairs)), np.zeros(arms)
    own = Moments(count, values.mean(axis=1), none, pairs * values.var(axis=1), none)
    posterior = metric.posterior(own, priors["chosen"])
    control = posterior[rules.control]
    level = control.mean() if control.cdf(0) < (1 - rules.mass) / 4 else np.nan
    base, bounds = np.full(arms - 1, control.mean()), LiftBounds(ends / level, ends)
    standing = Standing.of(base + moved.mean(), base, bounds, moved.cdf(0))
    lifts = standing.fields(rules, lift_is_relative=False)
    notes = []
    if not complete.all():
        notes.append(f"{counted(width - pairs, 'pair')} lacked an arm, and could not be used.")
    if rows[:, complete].max() > 1:
        notes.append("Repeated values of one pair in one arm were averaged.")

    def log_factor(prior: Prior) -> float:
        # The effect is measured against the spread of differences, which is √2 times the noise.
        scale = prior.fields["scale"] * np.sqrt(2)
        return jzs.log_bayes_factor_same(count, effects, within, df, scale)

    return Findings(
        metric.totals(own),
        Posteriors(posterior),
        own.mean,
        _shared_noise(effects, within / pairs, df, rules) | rules.with_control(lifts),
        {name: (prior, log_factor(prior)) for name, prior in priors.items()},
        differences,
        notes,
        rows_unused=int(rows[:, ~complete].sum()),
    )


def _shared_noise(effects: Floats, squares: float, df: float, rules: Rules) -> Fields:
    """Given the noise, the arms are independent normals. This averages their contest over it."""
    belief = Gamma(df / 2, squares / 2)
    precisions = np.geomspace(belief.ppf(1e-13), belief.isf(1e-13), 80)
    weights = special.softmax(belief.logpdf(precisions) + np.log(precisions))
    results = [contest(Normal(effects, each**-0.5), rules.lower_is_better) for each in precisions]
    return {name: weights @ [each[name] for each in results] for name in results[0]}
