"""Events per exposure, with gamma rates."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pseudocount.distributions.gamma import Gamma
from pseudocount.formats import compact
from pseudocount.io.batch import Batch
from pseudocount.metrics import cells
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.priors import GIVEN, Prior, PriorChoice
from pseudocount.metrics.sums import STRONGER, WEAKER, Rate, Sums, unlearned_method
from pseudocount.models.poisson import PoissonModel
from pseudocount.numerics.arrays import Floats


@dataclass(frozen=True)
class Events(Rate):
    KIND, TOTALS = "events", ("events", "exposure")
    AMOUNTS: ClassVar = {"events": True, "exposure": False}
    FAMILY, FORM, HIGHEST = Gamma, "Gamma(shape {}, rate {})", np.inf

    events: str
    exposure: str | None = None

    @property
    def subject(self) -> str:
        return " per ".join(self.columns.values())

    def stats(self, batch: Batch) -> Sums:
        hits = cells.whole_counts(batch, self.events)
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
        return Observations(cells.whole_counts(batch, self.events))

    @staticmethod
    def rest(stats: Sums) -> Floats:
        return stats.size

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
