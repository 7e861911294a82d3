"""Successes in trials, with beta rates."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pseudocount.distributions.beta import Beta
from pseudocount.errors import Remark, warn
from pseudocount.formats import counted
from pseudocount.io.batch import Batch
from pseudocount.io.spelling import label_of
from pseudocount.metrics import cells
from pseudocount.metrics.co_moments import SIZE, VALUE, CoMoments, Observations
from pseudocount.metrics.counted import WEAKER, Rate, stronger, unlearned_method
from pseudocount.metrics.families import BINOMIAL
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.priors import GIVEN, Prior, PriorChoice
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.replicates import REPLICATES, Replicates
from pseudocount.models.binomial import BinomialModel, log_evidence_of
from pseudocount.models.stats import Stats
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide


class Conversions(Rate):
    KIND, TOTALS = "successes", ("successes", "trials")
    AMOUNTS: ClassVar = dict.fromkeys(["successes", "trials", "outcome", "count"], True)
    FAMILY, UNINFORMATIVE = BINOMIAL, "uniform"

    @property
    def is_ratio(self) -> bool:
        return True

    def impossible(self, stats: Sums) -> Mask:
        return stats.impossible() | (stats.hits > stats.size)

    def model_variance(self, observed: CoMoments, arm: Indices) -> tuple[Floats, Floats]:
        """Unbiased in each cell. One trial shows no variance, and takes that of its arm."""
        hits, size = observed.totals()[:, [VALUE, SIZE]].T
        of_arm = BINOMIAL.variance_function(np.bincount(arm, hits) / np.bincount(arm, size))
        own = BINOMIAL.variance_function(divide(hits, size)) * divide(size**2, size - 1)
        return size, np.where(size > 1, own, of_arm[arm])

    @staticmethod
    def model(stats: Sums, prior: Beta) -> BinomialModel:
        groups = np.arange(len(stats.hits))
        return BinomialModel(prior).update(successes=stats.hits, trials=stats.size, by=groups)

    def bayes_factors(
        self, stats: Sums, priors: dict[str, Prior]
    ) -> dict[str, tuple[Prior, float]]:
        """All in one call, since for a few arms the time goes on the calls."""
        a, b = (np.array([[prior.fields[name]] for prior in priors.values()]) for name in "ab")
        counts = (
            np.append(each, each.sum()) for each in (stats.hits, BINOMIAL.second_count(stats))
        )
        evidence = log_evidence_of(a, b, *counts)
        factors = (evidence[:, -1] - evidence[:, :-1].sum(axis=1)).tolist()
        return dict(zip(priors, zip(priors.values(), factors, strict=True), strict=True))

    def priors(self, grouped: Grouped, choice: PriorChoice) -> dict[str, Prior]:
        method, stats = unlearned_method(choice, "uniform"), grouped.stats[METRIC]
        a, b = self.fixed(choice, method)
        firm = stronger(
            np.array([a, b]), np.array([stats.hits.sum(), BINOMIAL.second_count(stats).sum()])
        )
        return {
            "weaker": self.prior(WEAKER * a, WEAKER * b, GIVEN),
            "chosen": self.prior(a, b, method),
            "stronger": self.prior(firm[0], firm[1], GIVEN),
        }


@dataclass(frozen=True)
class Successes(Conversions):
    """Rows of so many successes in so many trials."""

    successes: str
    trials: str

    @property
    def subject(self) -> str:
        return f"{self.successes} per {self.trials}"

    def described(self, unit: str | None = None) -> str:
        if self.columns == {"successes": "successes", "trials": "trials"}:
            return "the success rate"
        return f"the rate of {self.successes} out of {self.trials}"

    @property
    def size_may_be_users(self) -> bool:
        return True

    @property
    def size_column(self) -> str:
        return self.trials

    def stats(self, batch: Batch) -> Sums:
        size = cells.whole_counts(batch, self.trials)
        hits = cells.hits(batch, self.successes, size)
        cells.refuse(
            batch,
            hits > size,
            lambda at: (
                f"{counted(hits[at], 'success', 'successes')} but only "
                f"{counted(size[at], 'trial')}. "
                "Are `successes=` and `trials=` swapped?"
            ),
        )
        return Sums(hits, size)


@dataclass(frozen=True)
class Trials(Conversions):
    """Rows of one outcome each, seen `count` times. `success` is a value of `outcome`."""

    SETTINGS = ("success",)

    outcome: str
    success: object = None
    count: str | None = None

    @property
    def _success(self) -> str | None:
        return None if self.success is None else label_of(self.success)

    @property
    def subject(self) -> str:
        return self.outcome if self.success is None else f"{self.outcome} = {self.success}"

    def described(self, unit: str | None = None) -> str:
        rows = self.count or ("visits (rows)" if unit else "rows")
        return f"the share of {rows} with {self.subject}"

    @property
    def other_take(self) -> str:
        return "any"

    def has_zero(self, batch: Batch) -> bool:
        return bool(np.any(cells.outcomes(batch, self.outcome, self._success) == 0))

    def stats(self, batch: Batch) -> Sums:
        size = cells.whole_counts(batch, self.count) if self.count else np.ones(len(batch))
        return Sums(size * cells.outcomes(batch, self.outcome, self._success), size)

    def observations(self, batch: Batch) -> Observations:
        weights = cells.whole_counts(batch, self.count) if self.count else None
        return Observations(cells.outcomes(batch, self.outcome, self._success), weights=weights)

    def further_stats(self, stats: Sums) -> dict[str, Stats]:
        """A row that was seen many times is so many rows of one trial."""
        return {REPLICATES: Replicates(stats.hits, stats.hits, stats.size)}

    def validated(self, grouped: Grouped) -> Grouped:
        if self.success is not None and not grouped.stats[METRIC].hits.any():
            warn(
                Remark(
                    f"No row has {self.success!r} in column {self.outcome!r}.", "Check `success=`."
                )
            )
        return grouped
