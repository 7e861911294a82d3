"""Arms of conversions, events or categories."""

import math

import numpy as np

from pseudocount.analysis import priors
from pseudocount.analysis.answers import count_fields
from pseudocount.analysis.columns import Kind
from pseudocount.analysis.families import Counts, Events, Successes
from pseudocount.analysis.priors import GIVEN, PriorChoice
from pseudocount.analysis.standings import Findings, Rules, independent
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.dirichlet import Dirichlet
from pseudocount.errors import InputError
from pseudocount.models.multinomial import MultinomialModel
from pseudocount.numerics.arrays import Floats

_WEAKER, _STRONGER = 0.5, 10


def compare_rates(
    kind: Kind, hits: Floats, size: Floats, choice: PriorChoice, rules: Rules
) -> Findings:
    counts = (Events if kind is Kind.EVENTS else Successes)(hits, size, np.ones(len(hits)))
    method, remark = _method(choice, "pooled" if kind is Kind.EVENTS else "uniform"), ""
    if method == "pooled":
        # The Bayes factor needs a proper prior, and only the data know the units of exposure.
        first, second, remark = 1.0, 1 / counts.pooled, "worth one event at the pooled rate"
    else:
        first, second = priors.fixed_pair(counts, choice, method)
    tried = {
        "weaker": (first * _WEAKER, second * _WEAKER),
        "chosen": (first, second),
        "stronger": _stronger_pair(counts, first, second),
    }
    bayes_factors = {
        name: (
            priors.pair_prior(counts, *pair, method if name == "chosen" else GIVEN, remark),
            counts.model(*pair).log_bayes_factor_pooled() if second else math.nan,
        )
        for name, pair in tried.items()
    }
    posterior = counts.distribution(first + hits, second + counts.rest)
    return Findings(
        count_fields(kind, hits, size),
        posterior,
        independent(posterior, rules, relative=True),
        bayes_factors,
    )


def compare_shares(
    grid: Floats, categories: list[str], choice: PriorChoice, rules: Rules
) -> Findings:
    """Each category's share is compared across the arms; the Bayes factor takes all at once."""
    method = _method(choice, "uniform")
    alpha = priors.fixed_pseudocounts(categories, choice, method)
    tried = {
        "weaker": alpha * _WEAKER,
        "chosen": alpha,
        "stronger": _stronger(alpha, grid.sum(axis=0)),
    }
    model = MultinomialModel(Dirichlet(alpha)).update(counts=grid, by=np.arange(len(grid)))
    bayes_factors = {
        name: (
            priors.dirichlet_prior(categories, each, method if name == "chosen" else GIVEN),
            model.with_prior(Dirichlet(each)).log_bayes_factor_pooled(),
        )
        for name, each in tried.items()
    }
    own = alpha + grid
    others = own.sum(axis=1, keepdims=True) - own
    each = [
        independent(Beta(a, b), rules, relative=True) for a, b in zip(own.T, others.T, strict=True)
    ]
    return Findings(
        count_fields(Kind.CATEGORIES, grid.ravel(), grid.sum(axis=1).repeat(len(categories))),
        Beta(own.ravel(), others.ravel()),
        {name: np.transpose([part[name] for part in each]).ravel() for name in each[0]},
        bayes_factors,
    )


def _method(choice: PriorChoice, default: str) -> str:
    method = priors.method_of(choice, default)
    if method in priors.LEARNED:
        raise InputError(
            f"--prior {method} learns from many groups, which is what `rates` does. To compare "
            "arms, give uniform, jeffreys or the prior's numbers."
        )
    return method


def _stronger(alpha: Floats, seen: Floats) -> Floats:
    """Ten times the pseudocounts of the rarest outcome, in the proportions of all arms together.

    Merely multiplying a flat prior would insist on a rate of one half, and test only that.
    """
    shares = seen + alpha
    return np.asarray(_STRONGER * alpha.min() * shares / shares.min())


def _stronger_pair(counts: Counts, first: float, second: float) -> tuple[float, float]:
    if isinstance(counts, Events):
        return _STRONGER * first, _STRONGER * first / counts.pooled
    a, b = _stronger(np.array([first, second]), np.array([counts.hits.sum(), counts.rest.sum()]))
    return a, b
