"""Estimates whose standard errors are known, such as those of studies or past tests."""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from pseudocount.errors import warn
from pseudocount.formats import compact
from pseudocount.io.batch import Batch
from pseudocount.io.total_labels import Word, word_of
from pseudocount.metrics import cells
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.means import Measurements
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import divide

_LEAST, _MOST = 1e-75, 1e75
"""Errors whose fourth powers a float can hold."""
_POOLED = re.compile(r"(?i)\b(pooled|summary|(random|fixed|common)[- ]effects?|[rf]e model)\b")
"""What a meta-analysis calls its last row, beside the words for a total."""
_SLACK, _NAMED_SLACK = 0.02, 0.35
"""In standard errors, beyond rounding: for the others' own rounding, and for another estimator."""
_FEWEST_POOLED = 4
"""Among fewer others, an ordinary study is too often as precise as all of them together."""


@dataclass(frozen=True)
class Studies(Measurements):
    """A row counts as 1/se² values whose noise is 1, so a group's rows combine by precision."""

    KIND, TOTALS = "estimates", ("se",)
    AMOUNTS: ClassVar = {}
    IS_SUMMARY, HAS_SINGLE_VALUES = True, False

    se: str
    mean: str

    @property
    def subject(self) -> str:
        return self.mean

    @property
    def filled_column(self) -> str:
        return self.mean

    @property
    def known_noise(self) -> float:
        return 1.0

    def described(self, unit: str | None = None) -> str:
        return f"the true {self.mean}"

    def stats(self, batch: Batch) -> Moments:
        errors = cells.finite_numbers(batch, self.se)
        cells.refuse(
            batch,
            (errors < _LEAST) | (errors > _MOST),
            lambda at: f"{compact(errors[at])} in column {self.se!r} is no standard error.",
        )
        return replace(Moments.each(cells.finite_numbers(batch, self.mean)), count=errors**-2.0)

    def validated(self, grouped: Grouped) -> Grouped:
        """Without a row, among the first two and last two, that is the pool of the others."""
        names, stats, count = grouped.keys[GROUP], grouped.stats[METRIC], len(grouped)
        ends = {at: names[at].as_py() for at in (0, 1, count - 2, count - 1) if count > 2}
        named = [at for at, n in ends.items() if word_of(n) >= Word.HINT or _POOLED.search(n)]
        pools = []
        for at in named or ([0, count - 1] if count > _FEWEST_POOLED else []):
            others = stats[np.delete(np.arange(count), named or at)]
            if len(others.count) > 1 and _is_pool(stats[at], others, is_named=bool(named)):
                warn(f"{ends[at]!r} is the pool of the other studies, so it is left out.")
                pools.append(at)
            elif named:
                warn(f"{ends[at]!r} is counted as a study. If it sums up others, remove its row.")
        if not pools:
            return grouped
        kept = grouped.take(np.delete(np.arange(count), pools))
        return replace(kept, rows=kept.rows - len(pools))

    def totals(self, stats: Moments) -> dict[str, Any]:
        return {"se": 1 / np.sqrt(stats.count), "raw": stats.mean}


def _is_pool(row: Moments, others: Moments, *, is_named: bool) -> bool:
    """Whether its estimate and error are those of a fixed or a random effect, to within rounding.

    The variance between studies is DerSimonian and Laird's. A row with the name of a pool may have
    used another, so it need only be near.
    """
    weights, error = others.count, float(row.count**-0.5)
    fixed = np.average(others.mean, weights=weights)
    excess = weights @ (others.mean - fixed) ** 2 - (len(weights) - 1)
    between = divide(excess, weights.sum() - weights @ weights / weights.sum()).clip(0)
    rounding = next((10.0**-d for d in range(1, 7) if np.isclose(round(error, d), error)), 0) / 2
    slack = (_NAMED_SLACK if is_named else _SLACK) * error + min(rounding, error / 8)
    return any(
        abs(np.average(others.mean, weights=each) - row.mean) <= slack
        and abs(each.sum() ** -0.5 - error) <= slack
        for each in (weights, 1 / (1 / weights + between))
    )
