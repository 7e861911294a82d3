"""What conversions, events and shares have in common as metrics."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from pseudocount.distributions.beta import Beta
from pseudocount.distributions.gamma import Gamma
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.metrics import priors
from pseudocount.metrics.base import Estimand, count_column
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.priors import NAMED, Prior, PriorChoice
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.replicates import REPLICATES, Replicates
from pseudocount.models.stats import Stats
from pseudocount.numerics.arrays import Floats, divide

WEAKER, STRONGER = 0.5, 10
"""What a prior's pseudocounts are multiplied by, to show how much a Bayes factor depends on it."""


class Counted(Estimand[Sums]):
    STATS = Sums

    def totals(self, stats: Sums) -> dict[str, Any]:
        counts = dict(zip(self.TOTALS, map(count_column, (stats.hits, stats.size)), strict=True))
        return counts | {"raw": pa.array(divide(stats.hits, stats.size), mask=stats.size == 0)}


class Rate(Counted):
    """A metric whose prior has two parameters. The hits add to the first."""

    FAMILY: ClassVar[ConjugateFamily]
    UNINFORMATIVE: ClassVar[str]
    """The name of the prior for groups that are too few to learn one from."""

    @staticmethod
    @abstractmethod
    def model(stats: Sums, prior: Any) -> Any:
        """The library's model, with each cell as a group."""

    def observations(self, batch: Batch) -> Observations:
        stats = self.stats(batch)
        return Observations(stats.hits, stats.size)

    def further_stats(self, stats: Sums) -> dict[str, Stats]:
        return {REPLICATES: Replicates.of_rows(stats)}

    def of_totals(self, total: Floats, size: Floats, rows: Floats) -> Sums:
        return Sums(total, size)

    def prior(self, first: Any, second: Any, method: str, remark: str = "") -> Prior:
        return self.FAMILY.prior(first, second, method, remark)

    def fixed(self, choice: PriorChoice, method: str) -> tuple[float, float]:
        """The parameters of a named or given prior. A named gamma has rate 0, and no units."""
        kind = self.FAMILY.PRIOR
        if method in NAMED:
            return NAMED[method], NAMED[method] if kind is Beta else 0.0
        hint = f"{','.join(kind.domains).upper()} or a name such as uniform or jeffreys"
        first, second = priors.given_numbers(choice, kind.__name__.lower(), [2], hint)
        priors.positive("`prior=`", first, second)
        return first, second

    def posterior(self, stats: Sums, prior: Prior) -> Beta | Gamma:
        return self.FAMILY.posterior(stats, prior)

    def chance_alone(self, mean: float, sizes: Floats, prior: Prior) -> Beta | Gamma:
        return self.FAMILY.updated(Sums(mean * sizes, sizes), 1e-9, 1e-9)

    def log_bayes_factor_same(self, stats: Sums, prior: Prior) -> float:
        kind = self.FAMILY.PRIOR
        first, second = (prior.fields[name] for name in kind.domains)
        if not second:
            return np.nan
        return float(self.model(stats, kind(first, second)).log_bayes_factor_pooled())


def unlearned_method(choice: PriorChoice, default: str) -> str:
    method = priors.method_of(choice, default)
    if method in priors.LEARNED:
        raise InputError(
            f"`prior={method}` learns from many groups, which is what `rates` does. To compare "
            "arms, give uniform, jeffreys or the prior's numbers."
        )
    return method


def stronger(alpha: Floats, seen: Floats) -> Floats:
    """Ten times the pseudocounts of the rarest outcome, in the proportions of all arms together.

    Merely multiplying a flat prior would insist on a rate of one half, and test only that.
    """
    shares = seen + alpha
    return np.asarray(STRONGER * alpha.min() * shares / shares.min())
