"""Learning one row at a time.

Each row goes at once into counts that can grow in place. It is also kept, and now and then the rows
are counted into the model itself, which is how saving and the batch methods come to see them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.data.inputs import one_row
from pseudocount.classify.data.kinds import Examples
from pseudocount.classify.data.labels import Label
from pseudocount.classify.features.base import Live, Rows
from pseudocount.classify.features.columns.live import LiveColumns
from pseudocount.classify.fitting.tuning import FIRST_LABELS
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.prediction.settings import MAX_COLUMNS
from pseudocount.classify.prediction.widening import widened
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError
from pseudocount.scorer import SIGNS

GROWTH = 2
"""The model is tuned again each time that its rows grow by this factor."""
_FIRST_TUNING = 16
"""The rows at which a stream is first tuned on schedule."""
_TUNINGS_A_HALF_LIFE = 2
"""The tuned weights hold part of the rule, so they too must follow it."""
_LATE_SHARE = 1 / 8
"""A tuning that is soon out of date is renewed once the rows have grown by this share."""
_QUICK_UNTIL = 20_000
"""Tuning in full would be most of the work of a shorter stream."""
_MOST_WAITING = 50_000
"""The rows that are kept before they are counted into the model."""


class Online:
    """`examples` makes a batch of rows and their labels as they were given."""

    def __init__(
        self, model: BlockClassifier, examples: Callable[[list[Any], list[Any]], Examples]
    ) -> None:
        self._model = model
        self._examples = examples
        self._waiting: list[tuple[Any, Any]] = []
        self.inputs = dict.fromkeys(model.origin.inputs)
        """With those that only the waiting rows have."""
        self._signs_met: set[tuple[str, str]] = set()
        self._quick = model.rows < _FIRST_TUNING
        self._restart(model, tuned=True)

    def flush(self) -> BlockClassifier:
        """The model with every row so far, as `partial_fit` would have left it."""
        if self._waiting:
            rows, labels = map(list, zip(*self._waiting, strict=True))
            model = self._model
            if late := [name for name in self.inputs if name not in model.origin.inputs]:
                model = widened(model, late)
            self._model = model.learning(self._examples(rows, labels))
            self._waiting = []
        return self._model

    def _restart(self, model: BlockClassifier, tuned: bool) -> None:
        self.scoring = model
        self.rows: Counts = model.stats.rows.copy()
        self._places = {label: at for at, label in enumerate(model.classes)}
        self._live = [f.live(s) for f, s in zip(model.features, model.scorer, strict=True)]
        self._last: tuple[Any, list[Rows]] = None, []
        self._count = model.stats.seen or model.rows
        if tuned:
            self._next_tuning = max(GROWTH * self._count, _FIRST_TUNING)
            if half_life := model.settings.half_life:
                self._tune_within(half_life / _TUNINGS_A_HALF_LIFE)
            if self._rests_on_processes:
                self._next_tuning = min(self._next_tuning, self._count + _LATE_SHARE * model.rows)

    @property
    def _rests_on_processes(self) -> bool:
        return not self._quick and self.scoring.rows < FIRST_LABELS * len(self._places)

    def _tune_within(self, rows: float) -> None:
        self._next_tuning = min(self._next_tuning, self._count + max(rows, _FIRST_TUNING))

    def _admit(self, names: list[str]) -> None:
        """Columns that are new. They give evidence from the next tuning on."""
        if len(self.inputs) + len(names) > MAX_COLUMNS:
            raise InputError(f"A table classifier takes up to {MAX_COLUMNS:,} columns.")
        self.inputs |= dict.fromkeys(names)
        self._tune_within(_LATE_SHARE * self._count)

    def _read(self, row: Any) -> list[Rows]:
        """A row is often learned just after it is scored."""
        if row is not self._last[0]:
            self._last = row, [each.read(_as_read_by(each, row)) for each in self._live]
        return self._last[1]

    def usual_keys(self) -> set[str]:
        """Those that a table's row is expected to have."""
        rows = self.rows[: 1 if self.scoring.several else None].sum()
        tables = (each for each in self._live if isinstance(each, LiveColumns))
        texts = getattr(self.scoring.settings, "text", ())
        return {*texts, *(key for each in tables for key in each.usual_keys(rows))}

    def scores(self, row: Any) -> Floats:
        model = self.scoring
        evidence = np.zeros((1, len(self.rows)))
        pairs = zip(self._live, self._read(row), strict=True)
        evidence += sum(live.add_to(own, evidence) for live, own in pairs) * model.bias
        return model.scores_from_evidence(
            evidence[0], np.log(self.rows + model.settings.class_alpha)
        )

    def learn(self, row: Any, classes: Sequence[Label], given: tuple[Any, Any]) -> None:
        """`given` is the row and its label for `examples`."""
        self._model.require_learnable()
        read = self._read(row)
        inputs = self.inputs
        if isinstance(row, dict) and not row.keys() <= inputs.keys():
            inputs = inputs.copy()
            self._admit([name for name in row if name not in inputs])
        due = self._count + 1 >= self._next_tuning
        self._waiting.append(given)
        rebuilds = due or not all(label in self._places for label in classes)
        # A second currency must be refused with its own row, or no waiting row could be counted.
        signs = _signs_in(row)
        if rebuilds or not signs <= self._signs_met:
            try:
                model = self.flush()
            except Exception:
                self._waiting.pop()
                self.inputs = inputs
                raise
            self._signs_met |= signs
        if rebuilds:
            # A tuning from so few rows says nothing of a new class, and none does of a new column.
            few_rows = self._count < _FIRST_TUNING or self._rests_on_processes
            self._rebuild(model, due or few_rows or model.settings != self.scoring.settings)
            return
        self._count += 1
        for place in map(self._places.__getitem__, classes):
            self.rows[place] += 1
            for live, own in zip(self._live, read, strict=True):
                live.learn(own, place)
        if len(self._waiting) >= _MOST_WAITING:
            self.flush()

    def _rebuild(self, model: BlockClassifier, due: bool) -> None:
        if due and model.cutoff:
            quick = self._quick and model.rows < _QUICK_UNTIL
            model = model.retuned(model.stats.parts["sample"].without_reserve(), quick)
        elif model.cutoff:
            model = replace(model, inherited=self.scoring.tuning)
        self._restart(model, due)


def _signs_in(row: str | dict[str, Any]) -> set[tuple[str, str]]:
    """Each key whose cell has a currency sign, with that sign."""
    cells = row.items() if isinstance(row, dict) else ()
    return {(key, s) for key, cell in cells if isinstance(cell, str) for s in SIGNS if s in cell}


def _as_read_by(live: Live, row: str | dict[str, Any]) -> Any:
    return row if isinstance(row, str) or isinstance(live, LiveColumns) else one_row(row)
