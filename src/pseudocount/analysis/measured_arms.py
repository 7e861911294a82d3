"""Arms of measurements: unpaired, paired, or with known noise."""

import numpy as np
from scipy import special

from pseudocount.analysis import jzs, priors
from pseudocount.analysis.answers import count_column
from pseudocount.analysis.priors import GIVEN, Prior, PriorChoice
from pseudocount.analysis.standings import Fields, Findings, Rules, contest, independent, standings
from pseudocount.analysis.wording import counted, parameter
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.errors import InputError
from pseudocount.models.moments import Moments
from pseudocount.models.normal_mean import NormalMeanModel
from pseudocount.numerics.arrays import Floats, divide

_WIDTHS = {"weaker": 2.0, "chosen": 1.0, "stronger": 0.5}
_LEAST = 3  # with fewer values, the expected loss under an arm's own spread is infinite


def compare_unpaired(stats: Moments, choice: PriorChoice, rules: Rules) -> Findings:
    """Each mean has its own arm's spread, as in Welch's test. The Bayes factor pools them."""
    within, df = stats.squares.sum(), stats.count.sum() - len(stats.count)
    _require_noise(within, df, stats.mean, "Give more values, or the noise with --noise-sd.")
    posterior, borrowed = _own_means(stats.count, stats.mean, stats.squares)
    means = stats.mean_above(stats.origin[0])
    note = f"{counted(borrowed, 'arm')} had too little spread to measure, and took the pooled one."
    return Findings(
        _counts(stats.count, stats.mean),
        posterior,
        independent(posterior, rules, relative=False),
        _jzs(stats.count, means, within, df, choice, paired=False),
        notes=[note] if borrowed else [],
    )


def compare_paired(values: Floats, rows: Floats, choice: PriorChoice, rules: Rules) -> Findings:
    """`values` are means of `rows` rows, by arm and pair. Each pair has a level of its own."""
    complete = rows.all(axis=0)
    values, (arms, pairs) = values[:, complete], (len(values), int(complete.sum()))
    if pairs < _LEAST:
        raise InputError(
            f"{counted(pairs, 'pair')} had a value in every arm, and it takes {_LEAST}. "
            "--paired-by names the column that is the same for rows that belong together."
        )
    changes = values - values[rules.control]
    effects = changes.mean(axis=1)
    residuals = changes - effects[:, None]
    within, df = np.sum((residuals - residuals.mean(axis=0)) ** 2), (arms - 1) * (pairs - 1)
    _require_noise(within, df, values, "Every pair differs by the same amount.")
    differences = StudentT(df, effects, np.sqrt(2 * within / df / pairs))
    moved = np.arange(arms) != rules.control
    lift = effects, *(end * moved + 0.0 for end in differences.interval(rules.mass))
    count, mean = np.full(arms, float(pairs)), values.mean(axis=1)
    best, loss = _shared_noise(effects, within / pairs, df, rules)
    notes = []
    if not complete.all():
        notes.append(f"{counted(rows.shape[1] - pairs, 'pair')} lacked an arm, and had no part.")
    if rows[:, complete].max() > 1:
        notes.append("Repeated values of one pair in one arm were averaged.")
    return Findings(
        _counts(count, mean),
        _own_means(count, mean, pairs * values.var(axis=1))[0],
        standings(best, loss, lift, lift),
        _jzs(count, effects, within, df, choice, paired=True),
        differences,
        notes,
        rows_unused=int(rows[:, ~complete].sum()),
    )


def compare_known_noise(
    stats: Moments, noise_sd: float, choice: PriorChoice, rules: Rules
) -> Findings:
    priors.positive("--noise-sd", noise_sd, least=1e-100, most=1e100)
    if choice is None:
        centre = float(np.average(stats.mean, weights=stats.count))
        sd = max(noise_sd, float(np.ptp(stats.mean)))
        method, remark = "pooled", "centred on the data and at least as wide as the noise"
    else:
        centre, sd = priors.given_numbers(choice, "normal", [2], "MEAN,SD")
        priors.positive("The SD of --prior", sd, least=1e-100, most=1e100)
        method, remark = GIVEN, ""
    model = NormalMeanModel(Normal(centre, sd), noise_sd).update(
        values=stats.mean, weights=stats.count, by=np.arange(len(stats.count))
    )
    bayes_factors = {}
    for name, width in _WIDTHS.items():
        fields = {"family": "normal", "method": method, "mean": centre, "sd": sd * width}
        form = f"Normal(mean {parameter(centre)}, sd {parameter(sd * width)})"
        log_factor = model.with_prior(Normal(centre, sd * width)).log_bayes_factor_pooled()
        bayes_factors[name] = Prior(form, fields | {"noise_sd": noise_sd}, remark), log_factor
    return Findings(
        _counts(stats.count, stats.mean),
        model.posterior,
        independent(model.posterior, rules, relative=False),
        bayes_factors,
    )


def _counts(count: Floats, mean: Floats) -> Fields:
    return {"count": count_column(count), "raw": mean}


def _require_noise(within: float, df: float, values: Floats, advice: str) -> None:
    if df < _LEAST - 1 or within <= df * (1e-15 * np.abs(values).max()) ** 2:
        raise InputError(f"The values are too few or too alike to measure their noise. {advice}")


def _own_means(count: Floats, mean: Floats, squares: Floats) -> tuple[StudentT, int]:
    """The means' posteriors under flat priors, and how many arms had to borrow a spread."""
    own = (count >= _LEAST) & (squares > (1e-15 * mean) ** 2 * count)
    df = np.where(own, count - 1, np.sum(count - 1))
    variance = divide(np.where(own, squares, squares.sum()), df)
    return StudentT(df, mean, np.sqrt(variance / count)), int(np.sum(~own))


def _shared_noise(effects: Floats, squares: float, df: float, rules: Rules) -> Floats:
    """Given the noise, the arms are independent normals. This averages their contest over it."""
    belief = Gamma(df / 2, squares / 2)
    precisions = np.geomspace(belief.ppf(1e-13), belief.isf(1e-13), 80)
    weights = special.softmax(belief.logpdf(precisions) + np.log(precisions))
    results = [contest(Normal(effects, each**-0.5), rules.lower_is_better) for each in precisions]
    return np.tensordot(weights, results, 1)


def _jzs(
    count: Floats, means: Floats, within: float, df: float, choice: PriorChoice, *, paired: bool
) -> dict[str, tuple[Prior, float]]:
    scale, method = jzs.DEFAULT_SCALE, "jzs"
    if choice is not None:
        (scale,) = priors.given_numbers(choice, "cauchy", [1], "the Cauchy scale of the effect")
        priors.positive("--prior", scale)
        method = GIVEN
    # A paired effect is measured against the spread of differences, which is √2 times the noise.
    unit = np.sqrt(2) if paired else 1
    remark = "on the standardised effect, for the Bayes factor (JZS); flat for the estimates"
    found = {}
    for name, width in _WIDTHS.items():
        fields = {"family": "cauchy", "method": method, "scale": float(scale * width)}
        prior = Prior(f"Cauchy(scale {parameter(scale * width)})", fields, remark)
        found[name] = (
            prior,
            jzs.log_bayes_factor_same(count, means, within, df, scale * width * unit),
        )
    return found
