"""Groups' means, shrunk towards each other under the likelihood that fits their values."""

from dataclasses import replace

import numpy as np

from pseudocount.distributions.normal import StudentT
from pseudocount.errors import InputError
from pseudocount.formats import parameter
from pseudocount.metrics import priors
from pseudocount.metrics.extremes import EXTREMES
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.grouping import Grouping
from pseudocount.metrics.means import Measurements
from pseudocount.metrics.priors import AVERAGED, Prior
from pseudocount.metrics.variance.dispersion import Dispersion, moderated
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Indices, distinct, divide, floats
from pseudocount.ranking.amounts import fit_amounts
from pseudocount.ranking.blend import blended
from pseudocount.ranking.fits import REMARKS, Asked, Fit
from pseudocount.ranking.likelihoods import NORMAL, Values
from pseudocount.ranking.mixture import Estimates
from pseudocount.ranking.normal import KNOWN_DF, NormalPriors, Shrunk, nested_priors

_WIDE, _FLAT = 5.0, 1000.0
"""Multiples of the usual scale of the spread's half-normal. The first is for estimates, which have
no single values to bound their spread. The second is as good as uniform, as `bda` asks."""


def fit_means(metric: Measurements, grouped: Grouped, grouping: Grouping, asked: Asked) -> Fit:
    stats: Moments = grouped.stats[METRIC]
    method = asked.method(stats.count, "uniform")
    kinds = [] if asked.kind is None else [floats(asked.kind)]
    (count, raw, squares, *kinds), entry = distinct(stats.count, stats.mean, stats.squares, *kinds)
    values = Values(count, raw, squares, floats(np.bincount(entry)))
    kind = kinds[0].astype(np.intp) if kinds else None
    if not metric.known_noise and (values.df @ values.copies < 2 or not squares.any()):
        raise InputError(
            f"{metric.subject!r} does not vary within the groups, so its noise cannot be measured. "
            "Give a row for each value; or for averages, `mean=` with `se=` or `sd=`, or "
            "`noise_sd=`."
        )
    weights = {NORMAL: 1.0}
    if method == "auto" and not (metric.known_noise or asked.independent):
        lowest = grouped.stats[EXTREMES].lowest.min() if EXTREMES in grouped.stats else None
        weights = values.likelihoods(lowest)
    fits = [
        replace(_fit_normal(metric, values, entry, kind, method, asked), likelihood=NORMAL)
        if likelihood == NORMAL
        else fit_amounts(values, likelihood, entry, kind, asked.tail)
        for likelihood in weights
    ]
    if len(fits) == 1:
        return fits[0]
    shares = floats(list(weights.values()))
    return replace(fits[shares.argmax()], estimates=blended([x.estimates for x in fits], shares))


def _fit_normal(
    metric: Measurements,
    values: Values,
    entry: Indices,
    kind: Indices | None,
    method: str,
    asked: Asked,
) -> Fit:
    raw, copies, (noise, variances) = values.mean, values.copies, _variances(metric, values)
    errors, df = divide(variances.value, values.count, np.inf), variances.df
    fields = {"family": "normal", "method": method}
    of_noise = {"noise_sd": noise**0.5} if metric.HAS_SINGLE_VALUES else {}
    if method == "uniform":
        if not values.count.all():
            raise InputError("A group has no values, so it needs `prior=MEAN,SD`.")
        prior = Prior("Flat", fields | of_noise, "so nothing is shrunk")
        posterior = StudentT(df, raw, np.sqrt(errors))
        return Fit(prior, Estimates(raw, np.zeros(len(raw)), posterior), entry)
    if method not in AVERAGED:
        centre, sd = priors.given_numbers(
            asked.prior, "normal", [2], "auto, bda, uniform or MEAN,SD"
        )
        priors.positive("The SD of `prior=`", sd, least=1e-100, most=1e100)
        estimates = Shrunk(raw, errors, df, NormalPriors.given(centre, sd)).estimates()
        return Fit(_stated(centre, sd, fields | of_noise), estimates, entry)
    between = float(np.cov(raw, aweights=copies * np.isfinite(errors), ddof=0))
    if metric.HAS_SINGLE_VALUES:
        scale = np.sqrt(noise + between)
    else:
        scale = _WIDE * np.sqrt(np.median(errors) + between)
    scale *= _FLAT if method == "bda" else 1
    if kind is None:
        learned, kinds = NormalPriors.learned(raw, errors, copies, scale), None
    else:
        learned = nested_priors(raw, errors, copies, kind, scale)
        variance = learned.centre_variances + learned.spreads[:, None]
        kinds = learned.mixed(learned.centres[:, :-1], variance[:, :-1])
    shrunk = Shrunk(raw, errors, df, learned, kind)
    estimates, population = shrunk.estimates(), learned.population(kind=-1)
    centre, sd = float(population.new_group.mean[0]), shrunk.sd_for(estimates.shrinkage, copies)
    if kind is not None:  # the doubt about a new kind's centre is not that about the mean of all
        population = replace(population, centre=None)
    prior = _stated(centre, sd, fields | of_noise)
    return Fit(prior, estimates, entry, population=population, kinds=kinds)


def _variances(metric: Measurements, values: Values) -> tuple[float, Dispersion]:
    """The pooled variance of one value, and each group's."""
    if metric.known_noise:
        known, groups = metric.known_noise**2, len(values.count)
        return known, Dispersion(np.full(groups, known), np.full(groups, KNOWN_DF))
    return values.noise, moderated(values.squares, values.df, values.copies)


def _stated(centre: float, sd: float, fields: dict[str, object]) -> Prior:
    name = f"Normal(mean {parameter(centre)}, sd {parameter(sd)})"
    remark = REMARKS["auto"] if fields["method"] in AVERAGED else ""
    return Prior(name, fields | {"mean": centre, "sd": sd}, remark)
