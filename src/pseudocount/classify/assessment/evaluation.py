"""How well a classifier does on labelled rows, gathered a batch at a time."""

import difflib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.classify.data.copies import Counts, copies_of, tidy
from pseudocount.classify.data.slices import in_slices
from pseudocount.classify.prediction.costs import Costs
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch
from pseudocount.numerics.arrays import log_softmax

BINS = 15
"""Of equal width in confidence, for the expected calibration error."""
LEAST_LOG = float(np.log(np.finfo(np.float64).eps))
"""One certain mistake would otherwise be the whole log loss. scikit-learn clips here too."""


class Outcomes(NamedTuple):
    """For each row: the leading class, the confidence in it, and the truth's log probability."""

    predicted: Ints
    confidence: Floats
    log_truth: Floats

    @classmethod
    def of(cls, scores: Floats, truth: Ints) -> "Outcomes":
        """A truth of −1 is a label that the model lacks, and has no probability."""
        logs = log_softmax(scores, axis=-1)
        rows = np.arange(len(truth))
        log_truth = np.where(truth >= 0, logs[rows, truth], np.nan)
        return cls(logs.argmax(axis=1), np.exp(logs.max(axis=1)), log_truth)


def truth_of(labels: pa.Array, classes: pa.Array) -> Ints:
    """The position of each label among the classes, or −1."""
    found = arrow.index_in(labels, classes)
    return np.asarray(found.fill_null(-1), np.int64)


def class_table(labels: list[str], rows: Counts, called: Counts, right: Counts) -> pa.Table:
    return pa.table(
        {
            "label": labels,
            "rows": tidy(rows),
            "precision": right / np.where(called, called, np.nan),
            "recall": right / np.where(rows, rows, np.nan),
            "f1": 2 * right / (rows + called),
        }
    )


class Measure(Protocol):
    """Further figures, from rows × labels of probabilities and of the truth."""

    def add(self, model: Any, shares: Floats, truth: NDArray[np.bool_], copies: Floats) -> None: ...

    def fields(self) -> dict[str, Any]: ...


@dataclass
class Scores:
    measures: list[Measure] = field(default_factory=list)
    weighted: bool = False
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Rows by true and predicted label."""
    unseen: Counter[str] = field(default_factory=Counter)
    """Rows by true label, for the labels that the model lacks."""
    _bins: Floats = field(default_factory=lambda: np.zeros((3, BINS)))
    _loss: float = 0.0

    def add_batch(self, model: Any, batch: Batch, labels: pa.Array, /) -> None:
        classes = pa.array([str(label) for label in model.classes])
        for rows in in_slices(len(batch), len(classes)):
            scores = model.scores(batch[rows])
            truth = truth_of(labels[rows], classes)
            outcomes = Outcomes.of(scores, truth)
            copies = self._copies(batch[rows])
            called = classes.take(model.costs.choose(scores, model.classes))
            self.add(labels[rows], called, outcomes, copies, outcomes.predicted == truth)
            for each in self.measures:
                shares = np.exp(model.log_probabilities(scores))
                each.add(model, shares, truth[:, None] == np.arange(len(classes)), copies)

    def _copies(self, batch: Batch) -> Floats:
        copies = copies_of(batch) if self.weighted else None
        return np.ones(len(batch), np.int64) if copies is None else copies

    def check_unseen(self, model: Any) -> None:
        """Say when test labels are not the model's, since their rows can only be wrong."""
        if not self.pairs:
            raise InputError("No row has a label. Check `label=`.")
        if self.unseen:
            example, _ = self.unseen.most_common(1)[0]
            advice, fatal = self.advice_on_unseen(model)
            message = (
                f"{self.unseen.total():,} of {self.pairs.total():,} rows have labels that the "
                f"model has never seen, such as {example[:200]!r}, so they count as wrong, and are "
                f"left out of the log loss.{advice}"
            )
            if fatal:
                raise InputError(message)
            warn(message)

    def advice_on_unseen(self, model: Any) -> tuple[str, bool]:
        """What to try, and whether the evaluation is worthless without it."""
        known = {str(label).casefold(): str(label) for label in model.classes}
        close = " ".join(
            f"`relabel={f'{label}={known[match]}'!r}`"
            for label, _ in self.unseen.most_common(4)
            for match in difflib.get_close_matches(label.casefold()[:200], known, 1, 0.7)
        )
        fatal = self.unseen.total() == self.pairs.total()
        otherwise = " Check `label=`, or use `relabel=OLD=NEW`." if fatal else ""
        return f" If they are only spelled differently, pass {close}" if close else otherwise, fatal

    def add(
        self,
        labels: pa.Array,
        predicted: pa.Array,
        outcomes: Outcomes,
        copies: Floats,
        correct: Any = None,
    ) -> None:
        """`correct` says which confidences proved right, if not just those of equal labels."""
        lacking = np.isnan(outcomes.log_truth)
        rows = pa.table([labels, predicted, lacking, copies], list("abcd"))
        sums = rows.group_by(list("abc"), use_threads=False).aggregate([("d", "sum")]).to_pydict()
        for label, called, unseen, count in zip(*sums.values(), strict=True):
            self.pairs[label, called] += count
            if unseen:
                self.unseen[label] += count
        self._loss -= float(np.maximum(outcomes.log_truth[~lacking], LEAST_LOG) @ copies[~lacking])
        right = np.asarray(arrow.equal(labels, predicted) if correct is None else correct)
        self._bin(outcomes.confidence, right, copies)

    def _bin(self, confidence: Floats, right: NDArray[np.bool_], copies: Floats) -> None:
        bins = np.minimum(confidence * BINS, BINS - 1).astype(np.int64)
        self._bins += [np.bincount(bins, each * copies, BINS) for each in (1, confidence, right)]

    def figures(self) -> dict[str, float]:
        """Rows with an unseen label count as wrong, and are left out of the log loss."""
        rows = self.pairs.total()
        _, confidence, right = self._bins
        scored = rows - self.unseen.total()
        return {
            "rows": rows,
            "accuracy": sum(count for (a, b), count in self.pairs.items() if a == b) / rows,
            "macro_f1": float(np.mean(self.by_class()["f1"])),
            "log_loss": self._loss / scored if scored else np.nan,
            "ece": np.abs(confidence - right).sum() / rows,
            "unseen_rows": self.unseen.total(),
        }

    def cost(self, costs: Costs) -> dict[str, float]:
        """Of the mistakes: for each row, and in all."""
        wrong = [(true, rows) for (true, called), rows in self.pairs.items() if true != called]
        total = float(costs.of_labels(true for true, _ in wrong) @ [rows for _, rows in wrong])
        return {"cost": total / self.pairs.total(), "total_cost": total}

    def by_class(self) -> pa.Table:
        """For every label that is true of a row or predicted for one."""
        labels = sorted({label for pair in self.pairs for label in pair})
        places = {label: place for place, label in enumerate(labels)}
        rows, called = (
            np.bincount(
                [places[pair[side]] for pair in self.pairs], list(self.pairs.values()), len(labels)
            )
            for side in (0, 1)
        )
        return class_table(labels, rows, called, np.array([self.pairs[c, c] for c in labels]))

    def confusions(self) -> pa.Table:
        """The mistakes, commonest first."""
        wrong = sorted((-rows, *pair) for pair, rows in self.pairs.items() if pair[0] != pair[1])
        kind = pa.int64() if all(isinstance(row[0], int) for row in wrong) else pa.float64()
        schema = pa.schema({"label": pa.string(), "predicted": pa.string(), "rows": kind})
        rows = [{"label": a, "predicted": b, "rows": -count} for count, a, b in wrong]
        return pa.Table.from_pylist(rows, schema)

    def reliability(self) -> pa.Table:
        """For each bin of confidence that has rows, their mean confidence and their accuracy."""
        rows, confidence, right = self._bins[:, self._bins[0] > 0]
        return pa.table(
            {
                "confidence": confidence / rows,
                "accuracy": right / rows,
                "rows": tidy(rows),
            }
        )
