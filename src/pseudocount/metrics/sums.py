"""What conversions, events and shares have in common: so many hits in a size."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from pseudocount.distributions.beta import Beta
from pseudocount.distributions.gamma import Gamma
from pseudocount.errors import InputError
from pseudocount.formats import parameter
from pseudocount.io.batch import Batch
from pseudocount.metrics import priors
from pseudocount.metrics.base import Metric, count_column
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.priors import NAMED, Prior, PriorChoice
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics.arrays import Floats, Mask, divide

WEAKER, STRONGER = 0.5, 10


@dataclass(frozen=True, eq=False, repr=False)
class Sums(Stats):
    hits: Floats
    """Successes, events, or the count of a category."""
    size: Floats
    """Trials, exposure, or the count of all categories."""

    def total(self, tally: Tally) -> Self:
        return type(self)(tally.sum(self.hits), tally.sum(self.size))

    def weight(self) -> Floats:
        return self.size

    def impossible(self) -> Mask:
        return np.asarray(
            (np.minimum(self.hits, self.size) < 0) | (self.hits > 0) & (self.size == 0)
        )


class Counted(Metric[Sums]):
    def totals(self, stats: Sums) -> dict[str, Any]:
        counts = dict(zip(self.TOTALS, map(count_column, (stats.hits, stats.size)), strict=True))
        return counts | {"raw": pa.array(divide(stats.hits, stats.size), mask=stats.size == 0)}


class Rate(Counted):
    """A metric whose prior has two parameters. The hits add to the first."""

    FAMILY: ClassVar[type[Beta | Gamma]]
    FORM: ClassVar[str]
    HIGHEST: ClassVar[float]

    @staticmethod
    @abstractmethod
    def rest(stats: Sums) -> Floats:
        """What the data add to the prior's second parameter."""

    @staticmethod
    @abstractmethod
    def model(stats: Sums, prior: Any) -> Any:
        """The library's model, with each cell as a group."""

    def observations(self, batch: Batch) -> Observations:
        stats = self.stats(batch)
        return Observations(stats.hits, stats.size)

    def variance(self, rate: Floats) -> Floats:
        """Of one trial, or of the events in one unit of exposure."""
        return (rate * (1 - rate / self.HIGHEST)).clip(0)

    def prior(self, first: Any, second: Any, method: str, remark: str = "") -> Prior:
        parameters = dict(zip(self.FAMILY.domains, (float(first), float(second)), strict=True))
        fields = {"family": self.FAMILY.__name__.lower(), "method": method, **parameters}
        return Prior(self.FORM.format(parameter(first), parameter(second)), fields, remark)

    def fixed(self, choice: PriorChoice, method: str) -> tuple[float, float]:
        """The parameters of a named or given prior. A named gamma has rate 0, and no units."""
        if method in NAMED:
            return NAMED[method], NAMED[method] if self.FAMILY is Beta else 0.0
        hint = f"{','.join(self.FAMILY.domains).upper()} or a name such as uniform or jeffreys"
        first, second = priors.given_numbers(choice, self.FAMILY.__name__.lower(), [2], hint)
        priors.positive("`prior=`", first, second)
        return first, second

    def updated(self, stats: Sums, first: Any, second: Any) -> Beta | Gamma:
        return self.FAMILY(first + stats.hits, second + self.rest(stats))

    def posterior(self, stats: Sums, prior: Prior) -> Beta | Gamma:
        return self.updated(stats, *(prior.fields[name] for name in self.FAMILY.domains))

    def log_bayes_factor_same(self, stats: Sums, prior: Prior) -> float:
        first, second = (prior.fields[name] for name in self.FAMILY.domains)
        if not second:
            return np.nan
        return float(self.model(stats, self.FAMILY(first, second)).log_bayes_factor_pooled())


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
