"""Events per exposure, with gamma rates."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pseudocount.distributions.gamma import Gamma
from pseudocount.formats import compact
from pseudocount.io.batch import Batch
from pseudocount.metrics import cells
from pseudocount.metrics.co_moments import SIZE, VALUE, CoMoments, Observations
from pseudocount.metrics.counted import STRONGER, WEAKER, Rate, unlearned_method
from pseudocount.metrics.families import POISSON
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.priors import GIVEN, Prior, PriorChoice
from pseudocount.metrics.sums import Sums
from pseudocount.models.poisson import PoissonModel
from pseudocount.numerics.arrays import Floats, Indices


@dataclass(frozen=True)
class Events(Rate):
    KIND, TOTALS = "events", ("events", "exposure")
    AMOUNTS: ClassVar = {"events": True, "exposure": False}
    FAMILY, UNINFORMATIVE = POISSON, "jeffreys"
    CAN_BE_CAPPED = True

    events: str
    exposure: str | None = None

    @property
    def subject(self) -> str:
        return " per ".join(self.columns.values())

    def described(self, unit: str | None = None) -> str:
        if self.exposure:
            return f"the rate of {self.events} per unit of {self.exposure}"
        if unit:
            return f"{self.events}, summed per {unit},"
        return f"the rate of {self.events} per row"

    @property
    def is_ratio(self) -> bool:
        return self.exposure is not None

    @property
    def size_may_be_users(self) -> bool:
        return True

    @property
    def size_column(self) -> str | None:
        return self.exposure

    def stats(self, batch: Batch) -> Sums:
        hits = cells.hits(batch, self.events)
        size = cells.amounts(batch, self.exposure) if self.exposure else np.ones(len(batch))
        cells.refuse(
            batch,
            (hits > 0) & (size == 0),
            lambda at: f"{compact(hits[at])} event(s) with no exposure. Check `exposure=`.",
        )
        return Sums(hits, size)

    def observations(self, batch: Batch) -> Observations:
        if self.exposure:
            return super().observations(batch)
        return Observations(cells.hits(batch, self.events))

    def model_variance(self, observed: CoMoments, arm: Indices) -> tuple[Floats, Floats]:
        totals = observed.totals()
        return totals[:, SIZE], totals[:, VALUE]

    @staticmethod
    def model(stats: Sums, prior: Gamma) -> PoissonModel:
        groups = np.arange(len(stats.hits))
        return PoissonModel(prior).update(events=stats.hits, exposure=stats.size, by=groups)

    def priors(self, grouped: Grouped, choice: PriorChoice) -> dict[str, Prior]:
        # The Bayes factor needs a proper prior, and only the data know the units of exposure.
        method, stats = unlearned_method(choice, "pooled"), grouped.stats[METRIC]
        unit = stats.size.sum() / (stats.hits.sum() + 0.5)
        shape, rate = (1.0, unit) if method == "pooled" else self.fixed(choice, method)
        remark = "worth one event at the pooled rate" if method == "pooled" else ""
        return {
            "weaker": self.prior(WEAKER * shape, WEAKER * rate, GIVEN, remark),
            "chosen": self.prior(shape, rate, method, remark),
            "stronger": self.prior(STRONGER * shape, STRONGER * shape * unit, GIVEN, remark),
        }


@dataclass(frozen=True)
class MatchingRows(Events):
    """Each row is one event, as in a log. `events` is only their name."""

    @property
    def columns(self) -> dict[str, str]:
        return {}

    @property
    def subject(self) -> str:
        return self.events

    @property
    def size_may_be_users(self) -> bool:
        return False

    def observations(self, batch: Batch) -> Observations:
        return Observations(np.ones(len(batch)))
