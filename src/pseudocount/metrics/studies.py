"""Estimates whose standard errors are known, such as those of studies or past tests."""

import re
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from pseudocount.errors import warn
from pseudocount.formats import compact
from pseudocount.io.batch import Batch
from pseudocount.io.total_labels import Says, says
from pseudocount.metrics import cells
from pseudocount.metrics.grouped import GROUP, Grouped
from pseudocount.metrics.means import Measurements
from pseudocount.models.moments import Moments

_LEAST, _MOST = 1e-75, 1e75
"""Errors whose fourth powers a float can hold."""
_POOLED = re.compile(r"(?i)\b(pooled|summary|(random|fixed|common)[- ]effects?|[rf]e model)\b")
"""What a meta-analysis calls its last row, beside the words for a total."""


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

    def reviewed(self, grouped: Grouped) -> Grouped:
        """A pooled row is no sum, so its numbers cannot prove it one. It stays, and is named."""
        names = grouped.keys[GROUP]
        for name in dict.fromkeys([names[0].as_py(), names[-1].as_py()] * (len(names) > 2)):
            if says(name) >= Says.HINT or _POOLED.search(name):
                warn(f"{name!r} is counted as a study. If it sums up the others, remove its row.")
        return grouped

    def totals(self, stats: Moments) -> dict[str, Any]:
        return {"se": 1 / np.sqrt(stats.count), "raw": stats.mean}
