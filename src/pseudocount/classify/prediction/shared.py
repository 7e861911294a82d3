"""A classifier as NAME alone holds it: the frozen blocks, and what `inspect` says of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pseudocount.classify.data.origin import Origin
from pseudocount.classify.features.base import Frozen
from pseudocount.classify.prediction.blocks import LISTED_TERMS, BlockClassifier, BlockSettings
from pseudocount.classify.prediction.costs import Costs
from pseudocount.classify.prediction.multi_label import MultiLabelClassifier
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.classify.statistics.weights import Floats
from pseudocount.io.container import Saved, opened_bytes


@dataclass(frozen=True, eq=False)
class SharedClassifier(BlockClassifier):
    """Its stats are only the rows of each class. What needs more is refused by `features`."""

    blocks: tuple[Frozen, ...] = ()
    described: dict[str, Any] = field(default_factory=dict)
    terms: pa.Table = None

    @classmethod
    def from_saved(cls, settings: BlockSettings, saved: Saved) -> Self:
        stats = ClassStats.from_saved(saved, {})
        model = cls(
            settings, stats, Origin.from_saved(saved), costs=Costs.of(saved.header.get("costs"))
        )
        headers = saved.header["blocks"] if stats.classes else []
        blocks = tuple(
            block.read_frozen(saved.part(f"{at}.", headers[at]), len(stats.classes))
            for at, block in enumerate(model._blocks() if stats.classes else ())
        )
        tuning = model._read_tuning(saved) if settings.tuned and stats.classes else None
        found = saved.header["described"]
        described = {
            "alpha": found["alpha"] and float(found["alpha"]),
            "sample_rows": int(found["sample_rows"]),
            "size": {str(name): int(count) for name, count in found["size"].items()},
            "needed": tuple(map(str, found["needed"])),
            "types": {str(n): (str(kind), int(gaps)) for n, (kind, gaps) in found["types"].items()},
        }
        terms = _read_terms(saved, stats)
        return replace(model, inherited=tuning, blocks=blocks, described=described, terms=terms)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), self.settings, self.to_bytes(), self.alone)

    @property
    def tuning(self) -> Any:
        return self.inherited

    @property
    def frozen(self) -> list[Frozen]:
        self.require_classes()
        return list(self.blocks)

    @property
    def alpha(self) -> float | None:
        return self.described["alpha"]  # type: ignore[no-any-return]

    @property
    def sample_rows(self) -> int:
        return int(self.described["sample_rows"])

    @property
    def needed(self) -> tuple[str, ...]:
        return tuple(self.described["needed"])

    def size(self) -> dict[str, int]:
        return dict(self.described["size"])

    def column_types(self) -> dict[str, tuple[str, int]]:
        return dict(self.described["types"])

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]:
        return {name: read for each in self.blocks for name, read in each.date_readers().items()}

    def _ranked_terms(self, top: int) -> pa.Table:
        """NAME lists up to `LISTED_TERMS` for each class and block."""
        return self.terms.filter(np.asarray(self.terms["rank"]) < top)


class SharedMultiLabelClassifier(SharedClassifier, MultiLabelClassifier):
    pass


def _rebuilt(kind: type[SharedClassifier], settings: Any, content: bytes, alone: Any) -> Any:
    with opened_bytes(content, "The model") as saved:
        return replace(kind.from_saved(settings, saved), alone=alone)


def _read_terms(saved: Saved, stats: ClassStats) -> pa.Table:
    names = saved.strings("listed.terms")
    labels = saved.indices("listed.labels", len(stats.classes), len(names))
    return pa.table(
        {
            "label": pa.array(stats.classes, None if stats.classes else pa.string()).take(labels),
            "term": pa.array(names, pa.string()),
            "rows": saved.counts("listed.rows", len(names)),
            "log_odds": saved.array("listed.log_odds", np.float64, len(names)),
            "lower": saved.array("listed.lower", np.float64, len(names)),
            "rank": saved.indices("listed.ranks", LISTED_TERMS, len(names)),
        }
    )
