"""What a classifier learned from its sample. It is saved, so that loading need not tune again."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.classify.data.labels import Label
from pseudocount.classify.statistics.class_stats import positions
from pseudocount.classify.statistics.term_counts import pack_terms, unpack_terms
from pseudocount.classify.statistics.weights import Floats
from pseudocount.io.container import Arrays, Saved, require

FIRST_LABELS = 10
"""With fewer rows a class, text rests mostly on Gaussian processes, which learn only when tuned."""
LEFT_OUT = "left_out"
"""The tuning's array of leading and true probabilities."""
LEFT_OUT_ROWS = 2_000
"""The most rows that it has."""
LEFT_OUT_BY_CLASS = "left_out_by_class"
"""Its array of the trials' classes and true probabilities."""
_CLASS_ROWS = 200
"""A class may have this many rows in it, or its equal share of `LEFT_OUT_ROWS`."""


def left_out_arrays(log_probabilities: Floats, targets: Floats) -> dict[str, Floats]:
    """What prediction sets are made from."""
    most = max(LEFT_OUT_ROWS // targets.shape[1], _CLASS_ROWS)
    by_class = []
    for label, (logs, own) in enumerate(zip(log_probabilities.T, targets.T, strict=True)):
        truths = np.exp(logs[_quantile_places(logs, own, most)])
        by_class.append(np.column_stack([np.full(len(truths), label), truths]))
    return {
        LEFT_OUT: left_out_probabilities(log_probabilities, targets),
        LEFT_OUT_BY_CLASS: np.concatenate(by_class),
    }


def _quantile_places(values: Floats, weights: Floats, most: int) -> NDArray[np.intp]:
    """Where evenly spaced quantiles are, in rising order: one for each unit of weight."""
    order = np.argsort(values, kind="stable")
    count = min(round(weights.sum()), most)
    middles = (np.arange(count) + 0.5) * weights.sum() / (count or 1)
    return np.asarray(order[np.searchsorted(np.cumsum(weights[order]), middles)])


def left_out_probabilities(log_probabilities: Floats, targets: Floats) -> Floats:
    """Some equally weighted trials × 2: the probabilities of the leading class and of the truth."""
    rows, labels = np.nonzero(targets)
    chosen = _quantile_places(log_probabilities[rows, labels], targets[rows, labels], LEFT_OUT_ROWS)
    logs = log_probabilities[rows[chosen]]
    found = np.column_stack([logs.max(axis=1), logs[np.arange(len(chosen)), labels[chosen]]])
    return np.asarray(np.exp(found))


@dataclass(frozen=True)
class LeaveOneOut:
    """How the classifier did on sampled training rows, each scored as if it were never seen."""

    rows: int
    accuracy: float
    log_loss: float

    @classmethod
    def of(cls, log_probabilities: Floats, targets: Floats) -> Self | None:
        if not len(targets):
            return None
        right = np.take_along_axis(targets, log_probabilities.argmax(axis=1)[:, None], axis=1)
        total = targets.sum()
        loss = -(targets * log_probabilities).sum() / total
        return cls(round(total), float(right.sum() / total), float(loss))

    @classmethod
    def of_labels(cls, logits: Floats, targets: Floats) -> Self | None:
        """For several labels: the rows that have them all right, and the loss summed over them."""
        if not len(targets):
            return None
        rows, present = targets[:, :1], targets[:, 1:]
        right = np.where(logits > 0, present, rows - present).min(axis=1, initial=np.inf)
        loss = np.sum(rows * np.logaddexp(0, logits) - present * logits)
        total = rows.sum()
        return cls(
            round(total), float(np.minimum(right, rows.T).sum() / total), float(loss / total)
        )


LEAK, UNIT = "leak", "unit"


class Finding(NamedTuple):
    """A column that gives the label away (a `leak`), or that groups related rows (a `unit`)."""

    kind: str
    column: str
    accuracy: float
    """Without the columns that leak, and for a unit, on new values of it."""


class Folded(NamedTuple):
    """What a view came to, so that scoring needs no sample. Its block knows what the parts mean."""

    name: str
    keys: pa.Array
    numbers: Floats
    scores: NDArray[np.float32]
    """With a column for each class."""

    def only(self, kept: NDArray[np.bool_]) -> "Folded":
        """For one whose parts have an entry for each key."""
        return Folded(self.name, self.keys.filter(kept), self.numbers[kept], self.scores[kept])

    def arrays(self, name: str) -> Arrays:
        numbers: Arrays = {f"{name}.numbers": self.numbers, f"{name}.scores": self.scores}
        return pack_terms(f"{name}.keys", self.keys) | numbers

    @classmethod
    def from_saved(cls, saved: Saved, name: str, entry: list[Any], classes: int) -> Self:
        title, *sizes = entry
        numbers = saved.array(f"{name}.numbers", np.float64, int(sizes[0]))
        scores = saved.array(f"{name}.scores", np.float32, int(sizes[1]), classes)
        require(
            np.isfinite(numbers).all() and np.isfinite(scores).all(), "its tuning is not finite"
        )
        keys = unpack_terms(saved, f"{name}.keys")
        if "tried_characters" in str(title):  # the one view whose keys are its own vocabulary
            require(len(keys.unique()) == len(keys), "its tuning repeats a term")
        return cls(str(title), keys, numbers, scores)


@dataclass(frozen=True)
class Tuning:
    """Named arrays of numbers. Those in `by_class` have the `classes` as their last axis."""

    classes: tuple[Label, ...]
    shared: dict[str, Floats]
    by_class: dict[str, Floats]
    features: tuple[str, ...]
    """What the rows of the regression's coefficients stand for."""
    leave_one_out: LeaveOneOut | None
    folded: tuple[Folded, ...] = ()
    held_out: str | None = None
    """What was held out to score rows, if not one row at a time."""
    findings: tuple[Finding, ...] = ()

    def for_classes(self, name: str, classes: tuple[Label, ...]) -> Floats:
        """An array in the order of other classes, with zeros for any that it does not know."""
        return self._reordered(self.by_class[name], classes)

    def folded_for(self, classes: tuple[Label, ...]) -> dict[str, Folded]:
        """The same of the folded views, by name."""
        return {f.name: f._replace(scores=self._reordered(f.scores, classes)) for f in self.folded}

    def _reordered(self, values: NDArray[Any], classes: tuple[Label, ...]) -> NDArray[Any]:
        if classes == self.classes:
            return values
        padded = np.concatenate([values, np.zeros((*values.shape[:-1], 1), values.dtype)], axis=-1)
        return np.ascontiguousarray(padded[..., positions(classes, self.classes)])

    def header(self) -> dict[str, Any]:
        scores = self.leave_one_out and asdict(self.leave_one_out)
        return {
            "classes": self.classes,
            "features": self.features,
            "leave_one_out": scores,
            "findings": self.findings,
            "folded": [(each.name, len(each.numbers), len(each.scores)) for each in self.folded],
        } | ({"held_out": self.held_out} if self.held_out else {})

    def arrays(self) -> Arrays:
        arrays = {f"tuning.{name}": each for name, each in (self.shared | self.by_class).items()}
        for at, each in enumerate(self.folded):
            arrays |= each.arrays(f"folded.{at}")
        return arrays

    @classmethod
    def from_saved(
        cls, saved: Saved, shared: Mapping[str, tuple[int | None, ...]], by_class: Sequence[str]
    ) -> Self:
        """`shared` has the shapes to expect, and `by_class` the names of the other arrays."""
        header = saved.header["tuning"]
        classes = tuple(header["classes"])
        features = tuple(header["features"])
        require(all(isinstance(name, str) for name in features), "its tuning is wrong")
        require(
            len(set(features)) == len(features) and len(set(classes)) == len(classes),
            "its tuning is wrong",
        )

        def read(shapes: Mapping[str, tuple[int | None, ...]]) -> dict[str, Floats]:
            found = {
                name: saved.array(f"tuning.{name}", np.float64, *shape)
                for name, shape in shapes.items()
            }
            require(
                all(np.isfinite(each).all() for each in found.values()), "its tuning is not finite"
            )
            return found

        shapes = {
            name: (len(features), len(classes)) if name == "regression" else (len(classes),)
            for name in by_class
        }
        scores = header["leave_one_out"]
        scores = scores and LeaveOneOut(
            int(scores["rows"]), float(scores["accuracy"]), float(scores["log_loss"])
        )
        folded = tuple(
            Folded.from_saved(saved, f"folded.{at}", entry, len(classes))
            for at, entry in enumerate(header.get("folded", ()))
        )
        held_out = str(header["held_out"]) if "held_out" in header else None
        findings = tuple(
            Finding(str(kind), str(column), float(accuracy))
            for kind, column, accuracy in header.get("findings", ())
        )
        require(all(each.kind in (LEAK, UNIT) for each in findings), "its findings are wrong")
        arrays = read(shared), read(shapes)
        return cls(classes, *arrays, features, scores, folded, held_out, findings)
