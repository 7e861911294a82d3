"""What a classifier has counted. The counts add and subtract exactly."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from pseudocount.classify.data.copies import Counts, tidy
from pseudocount.classify.data.labels import Label, LabelCodes, in_order
from pseudocount.classify.statistics.priors import log_shares
from pseudocount.classify.statistics.weights import Floats
from pseudocount.compat import format_3
from pseudocount.counting.spans import Ints
from pseudocount.errors import InputError
from pseudocount.io.container import Arrays, Saved, require


class StatsPart(Protocol):
    """One kind of count, kept for each class."""

    def moved(self, places: Ints, classes: int) -> Self:
        """With class `c` as class ``places[c]``. A class at −1 is dropped, and must be empty."""

    def combined(self, other: Self, sign: int) -> Self:
        """With the other part added (+1) or taken away (−1)."""

    def arrays(self, name: str) -> Arrays: ...

    @classmethod
    def from_saved(cls, saved: Saved, name: str, classes: int) -> Self: ...


def never_learned(evidence: str) -> InputError:
    return InputError(f"These rows cannot be forgotten, as they were not all learned: {evidence}.")


def check_sign(learned: Mapping[str, str], name: str, sign: str) -> None:
    if learned.get(name, sign) != sign:
        raise InputError(
            f"The model learned column {name!r} in {learned[name]}, and these amounts are in "
            f"{sign}. Convert them first."
        )


@dataclass(frozen=True)
class ClassStats:
    """The sorted classes, the rows seen of each, and the named parts."""

    classes: tuple[Label, ...]
    rows: Counts
    parts: Mapping[str, Any]
    seen: int = 0
    """With a half-life, how many rows there have been. Such stats neither add nor subtract."""
    heaviest: float = 1.0
    """No row has had a larger weight."""
    signs: tuple[tuple[str, str], ...] = ()
    """Each column that has had a currency sign, and that sign. Forgetting keeps it."""

    @classmethod
    def of(cls, labels: LabelCodes, parts: Mapping[str, StatsPart]) -> "ClassStats":
        """From parts whose classes are numbered in order of arrival."""
        return cls(tuple(labels.codes), labels.rows, parts, heaviest=labels.heaviest).with_classes(
            ()
        )

    def with_classes(self, classes: Iterable[Label]) -> "ClassStats":
        """With these classes too, though they may have no rows."""
        return self.over(in_order([*self.classes, *classes]))

    def __add__(self, other: "ClassStats") -> "ClassStats":
        self._require_ageless(other)
        return self.with_classes(other.classes)._combined(other, 1)

    def __sub__(self, other: "ClassStats") -> "ClassStats":
        self._require_ageless(other)
        had = dict(zip(self.classes, self.rows.tolist(), strict=True))
        gone = set()
        for label, rows in zip(other.classes, other.rows.tolist(), strict=True):
            if rows > had.get(label, -1):
                raise never_learned(f"{rows} are {label!r}, of which it has {had.get(label, 0)}")
            if rows == had[label]:
                gone.add(label)
        left = self._combined(other, -1)
        return left.over([label for label in self.classes if label not in gone])

    def _require_ageless(self, other: "ClassStats") -> None:
        if self.seen or other.seen:
            raise InputError(
                "With `half_life=`, a row's weight depends on its place in one stream. So the "
                "model cannot merge, forget, or be trained in parts. "
                "Update it with the rows in order, or train it without `half_life=`."
            )

    def log_shares(self, alpha: float) -> Floats:
        return log_shares(self.rows, alpha)

    def _combined(self, other: "ClassStats", sign: int) -> "ClassStats":
        for name, theirs in other.signs:
            check_sign(dict(self.signs), name, theirs)
        signs = tuple(sorted({*self.signs, *other.signs}))
        other = other.over(self.classes)
        parts = {name: part.combined(other.parts[name], sign) for name, part in self.parts.items()}
        rows, heaviest = tidy(self.rows + sign * other.rows), max(self.heaviest, other.heaviest)
        return ClassStats(self.classes, rows, parts, heaviest=heaviest, signs=signs)

    def over(self, classes: Sequence[Label]) -> "ClassStats":
        """With just these classes. Any other must have no counts."""
        if tuple(classes) == self.classes:
            return self
        places = positions(self.classes, classes)
        rows = np.zeros(len(classes), self.rows.dtype)
        rows[places[places >= 0]] = self.rows[places >= 0]
        parts = {name: part.moved(places, len(classes)) for name, part in self.parts.items()}
        return replace(self, classes=tuple(classes), rows=rows, parts=parts)

    def arrays(self) -> Arrays:
        arrays: Arrays = {"rows": self.rows}
        if self.seen:
            arrays["seen"] = np.array(self.seen, np.int64)
        for name, part in self.parts.items():
            arrays |= part.arrays(name)
        return arrays

    @classmethod
    def from_saved(cls, saved: Saved, kinds: Mapping[str, type[StatsPart]]) -> "ClassStats":
        classes = tuple(saved.header["classes"])
        rows = saved.counts("rows", len(classes))
        require(classes == in_order(classes) and np.all(rows >= 0), "its classes are wrong")
        parts = {name: kind.from_saved(saved, name, len(classes)) for name, kind in kinds.items()}
        seen = saved.array("seen", np.int64).item() if "seen" in saved.arrays else 0
        require(seen >= 0, "its count of rows is wrong")
        heaviest = float(saved.header.get("heaviest") or format_3.heaviest_row(saved, rows))
        signs = tuple((str(name), str(sign)) for name, sign in saved.header.get("signs", ()))
        return cls(classes, rows, parts, seen, heaviest, signs)


def positions(labels: Sequence[Any], among: Sequence[Any]) -> Ints:
    """Where each label stands among the others, or −1."""
    places = {label: place for place, label in enumerate(among)}
    return np.array([places.get(label, -1) for label in labels], np.int64)
