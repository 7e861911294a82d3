"""What a model remembers of its training data's layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pseudocount.io import container


@dataclass(frozen=True)
class Origin:
    """Where a model's inputs were in its training data, so that it can find them again."""

    label: str = "label"
    inputs: tuple[str, ...] = ()
    header: bool = True
    version: int = container.VERSION
    """Of the format that it began in. It goes on counting as it did then."""
    weight: str | None = None
    label_sep: str | None = None
    indicators: tuple[str, ...] = ()
    """If each label has a column of 0 and 1, those columns. The first is also the `label`."""
    unit: str | None = None
    over: str | None = None
    matrix_columns: tuple[str, ...] = ()
    """If `fit` was given a matrix of indicators, its labels in order. Predictions are like it."""

    @classmethod
    def from_saved(cls, saved: container.Saved) -> Self:
        where = saved.header["origin"]
        weight, separator = (
            where.get(name) and str(where[name]) for name in ("weight", "label_sep")
        )
        return cls(
            str(where["label"]),
            tuple(map(str, where["inputs"])),
            bool(where["header"]),
            int(where.get("version", saved.version)),
            weight,
            separator,
            indicators=tuple(map(str, where.get("indicators", ()))),
            unit=where.get("unit") and str(where["unit"]),
            over=where.get("over") and str(where["over"]),
            matrix_columns=tuple(map(str, where.get("matrix_columns", ()))),
        )

    @property
    def label_columns(self) -> tuple[str, ...]:
        return self.indicators or (self.label,)

    def labelled_by(self, names: str | Sequence[str] | None) -> Self:
        """With the labels in this one column, or in these indicators."""
        if not names:
            return self
        distinct = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
        return replace(self, label=distinct[0], indicators=distinct if distinct[1:] else ())
