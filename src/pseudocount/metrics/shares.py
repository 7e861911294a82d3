"""Shares among categories, with Dirichlet priors. Each share has a beta posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
import pyarrow as pa

from pseudocount.distributions.beta import Beta
from pseudocount.distributions.dirichlet import Dirichlet
from pseudocount.distributions.keys import Keys
from pseudocount.distributions.labels import Axis, distinct_keys, is_labelled_vector, matched
from pseudocount.errors import InputError
from pseudocount.formats import parameter, shortened
from pseudocount.io.batch import Batch
from pseudocount.metrics import cells
from pseudocount.metrics.counted import WEAKER, Counted, stronger, unlearned_method
from pseudocount.metrics.families import BINOMIAL
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.priors import GIVEN, NAMED, Prior, PriorChoice, given_numbers, positive
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.replicates import Replicates
from pseudocount.models.multinomial import MultinomialModel
from pseudocount.numerics.arrays import Floats

CATEGORY = "category"

_SHOWN_CATEGORIES = 6
"""A prior over more categories than this is printed as its total."""


@dataclass(frozen=True)
class Shares(Counted):
    KIND, TOTALS, NOUN = "categories", ("count", "total"), "share"
    AMOUNTS: ClassVar = {"count": True}
    FAMILY = BINOMIAL

    category: str
    count: str | None = None

    def described(self, unit: str | None = None) -> str:
        return f"the share of each {self.category}"

    @property
    def own_model(self) -> str:
        return "category"

    @property
    def filled_column(self) -> None:
        """A count that is left out adds as little as one of 0."""
        return None

    def keys(self, batch: Batch) -> dict[str, pa.Array]:
        return {CATEGORY: batch.categories(self.category)}

    def stats(self, batch: Batch) -> Sums:
        counts = cells.whole_counts(batch, self.count) if self.count else np.ones(len(batch))
        return Sums(counts, counts)

    def validated(self, grouped: Grouped) -> Grouped:
        """Every category in every group, each out of its group's total."""
        grid, width = grouped.as_full_table()
        if width < 2:
            raise InputError(
                f"Column {self.category!r} has one category, so there are no shares to estimate. "
                "For the rate of one value, use `outcome=` with `success=`."
            )
        hits = grid.stats[METRIC].hits
        totals = hits.reshape(-1, width).sum(axis=1).repeat(width)
        return replace(grid, stats={**grid.stats, METRIC: Sums(hits, totals)})

    def priors(self, grouped: Grouped, choice: PriorChoice) -> dict[str, Prior]:
        method, names = unlearned_method(choice, "uniform"), categories_of(grouped)
        alpha = fixed_pseudocounts(names, choice, method)
        seen = grouped.stats[METRIC].hits.reshape(-1, len(names)).sum(axis=0)
        return {
            "weaker": dirichlet_prior(names, WEAKER * alpha, GIVEN),
            "chosen": dirichlet_prior(names, alpha, method),
            "stronger": dirichlet_prior(names, stronger(alpha, seen), GIVEN),
        }

    def posterior(self, stats: Sums, prior: Prior) -> Beta:
        own = np.resize(prior.fields["alpha"], len(stats.hits)) + stats.hits
        return Beta(own, sum(prior.fields["alpha"]) + stats.size - own)

    def log_bayes_factor_same(self, stats: Sums, prior: Prior) -> float:
        return shares_model(stats.hits, prior.fields["alpha"]).log_bayes_factor_pooled()


def single_draws(hits: Floats) -> Replicates:
    """Independent draws are units of one draw each.

    A group's squared sizes are the sum of its cells' `hits_by_sizes`, so shares keep none.
    """
    return Replicates(hits, hits, 0 * hits)


def categories_of(grouped: Grouped) -> list[str]:
    return list(grouped.keys[CATEGORY].unique().to_pylist())


def shares_model(counts: Floats, alpha: Sequence[float]) -> MultinomialModel:
    """The library's model of these cells."""
    grid = counts.reshape(-1, len(alpha))
    return MultinomialModel(Dirichlet(alpha)).update(counts=grid, by=np.arange(len(grid)))


def fixed_pseudocounts(categories: Sequence[str], choice: PriorChoice, method: str) -> Floats:
    """A named or given Dirichlet prior: one number for all, or one each, by label or in order."""
    if method in NAMED:
        return np.full(len(categories), NAMED[method])
    if named := _by_category(choice):
        axis = Axis("categories", distinct_keys("categories", sorted(categories)))
        choice = matched("`prior=`", named, axis).tolist()
    hint = (
        f"one pseudocount, one for each of the {len(categories)} categories by name or in sorted "
        "order, or a name such as uniform or jeffreys"
    )
    numbers = given_numbers(choice, "dirichlet", [1, len(categories)], hint)
    positive("`prior=`", *numbers)
    places = np.argsort(sorted(range(len(categories)), key=categories.__getitem__))
    return np.resize(numbers, len(categories))[places]


def _by_category(choice: Any) -> dict[str, Any]:
    """The pseudocounts of a dict, a Series, a labelled Dirichlet or ``NAME=X,NAME=X``."""
    pairs: list[Any] = []
    if isinstance(choice, Dirichlet) and choice.labels and not choice.batch_shape:
        pairs = list(zip(cast(Keys, choice.labels[0]), choice.alpha, strict=True))
    elif is_labelled_vector(choice):
        pairs = list(choice.items())
    elif isinstance(choice, str) and "=" in choice:
        pairs = [part.strip().rpartition("=")[::2] for part in choice.split(",")]
    distinct_keys("`prior=`", [str(name) for name, _ in pairs])
    return {str(name): number for name, number in pairs}


def dirichlet_prior(
    categories: Sequence[str], alpha: Floats, method: str, remark: str = ""
) -> Prior:
    if np.ptp(alpha) == 0:
        inside = f"{parameter(alpha[0])} each"
    elif len(alpha) > _SHOWN_CATEGORIES:
        inside = f"{parameter(alpha.sum())} in all"
    else:
        pairs = zip(categories, alpha, strict=True)
        inside = ", ".join(f"{shortened(name, 20)} {parameter(each)}" for name, each in pairs)
    fields = {"family": "dirichlet", "method": method, "categories": list(categories)}
    return Prior(f"Dirichlet({inside})", fields | {"alpha": alpha.tolist()}, remark)
