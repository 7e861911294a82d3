"""Which training rows the rest of the data contradict."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.classify.assessment.cross_validation import LoadedExamples
from pseudocount.classify.assessment.evaluation import truth_of
from pseudocount.classify.data.copies import copies_of
from pseudocount.classify.data.inputs import Inputs
from pseudocount.classify.data.kinds import JOINED, Examples
from pseudocount.classify.data.label_sets import as_lists, membership
from pseudocount.classify.data.origin import Origin
from pseudocount.classify.data.slices import in_slices
from pseudocount.classify.data.splits import Horizon
from pseudocount.classify.fitting.folds import FOLDS
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.statistics.class_stats import positions
from pseudocount.classify.statistics.sample import joined
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch
from pseudocount.io.readers.sequences import IDENTIFIER

_FOLDS = np.uint64(3)
"""The parts of the sample. A row is judged under a tuning that left its part out."""
_PLACE = "\0row"
_MOST_UNASKED = 100
"""The suspects that are listed when `top` is not given."""
_EXCERPT = 200
"""The characters of a suspect's text that are shown."""


class Judged(NamedTuple):
    """For each row, as if it had never been seen."""

    log_probability: Floats
    """Of its label."""
    suggested: pa.Array
    log_suggested: Floats
    learned: NDArray[np.bool_]


Judge = Callable[[Batch, pa.Array], Judged]


class AuditFindings(NamedTuple):
    suspects: pa.Table
    rows: int
    disputed: int


def numbered(batches: Iterable[Batch]) -> Iterator[Batch]:
    passed = 0
    for batch in batches:
        yield batch.with_column(_PLACE, pa.array(passed + 1 + np.arange(len(batch))))
        passed += len(batch)


def audit(judge: Judge, inputs: Inputs, examples: Examples, top: int | None) -> AuditFindings:
    """Of `numbered` rows. Without `top`, the suspects are those with a likelier label."""
    worst: list[pa.Table] = []
    rows = disputed = unlearned = 0
    for batch, labels in examples:
        found = judge(batch, labels)
        table = {
            "row": batch.columns[_PLACE],
            "label": labels,
            "suggested": found.suggested,
            "probability": found.log_probability,
            "suggested_probability": found.log_suggested,
        }
        for name, column in (
            ("text", JOINED),
            (IDENTIFIER, IDENTIFIER if inputs.kind == "sequence" else None),
        ):
            if column in batch.columns:
                table[name] = arrow.utf8_slice_codeunits(batch.text(column), 0, _EXCERPT).cast(
                    pa.string()
                )
        outvoted = found.log_suggested > found.log_probability
        worst.append(pa.table(table).filter(outvoted | bool(top)))
        worst = [pa.concat_tables(worst).sort_by("probability")[: top or _MOST_UNASKED]]
        rows = rows + len(batch)
        disputed = disputed + int(outvoted.sum())
        unlearned += int(np.sum(~found.learned))
    if not rows:
        raise InputError("No row has a label. Check `label=`.")
    if unlearned:
        warn(f"The model has not learned {unlearned:,} of these rows, and scored them as new.")
    columns = dict(zip(worst[0].column_names, worst[0].columns, strict=True))
    columns |= {name: arrow.exp(each) for name, each in columns.items() if "probability" in name}
    return AuditFindings(pa.table(columns), rows, disputed)


class RowJudge:
    """A row's counts are subtracted. What was fitted to the sample is fitted without its third."""

    def __init__(self, model: BlockClassifier) -> None:
        model.require_classes()
        self._model = model
        self._sample = model.stats.parts.get("sample")
        self._folds = [model]
        if model.cutoff == 0:
            raise InputError(
                "An audit needs the training rows that the model was tuned on. "
                "Train it again to audit it."
            )
        if self._sample:
            sample = self._sample.without_reserve()
            others = (sample.only(sample.hashes % _FOLDS != fold) for fold in range(_FOLDS))
            self._folds = list(map(model.retuned, others))

    def _left_out(
        self, batch: Batch, member: NDArray[np.bool_]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        model = self._model
        classes = np.asarray(member.argmax(axis=1))
        learned = np.asarray(member.any(axis=1))
        folds = np.zeros(len(batch), np.uint64)
        for each in model.features:
            learned &= each.could_hold(each.read(batch), classes)
        if self._sample:
            counters = [each.block.counter() for each in model.features]
            hashes = self._sample.hashes_of(
                joined([c.count(c.read(batch), classes) for c in counters])
            )
            sampled = hashes < np.uint64(self._sample.cutoff)
            learned &= ~sampled | (self._sample.copies_of(hashes, classes) > 0)
            folds = hashes % _FOLDS
        copies = copies_of(batch)
        removed = member * (learned * (1 if copies is None else copies))[:, None]
        scores = np.empty((len(batch), len(model.labels)))
        for fold, tuned in enumerate(self._folds):
            if (own := folds == fold).any():
                scores[own] = tuned.scores(batch.filter(own), removed[own])
        return scores, learned

    def __call__(self, batch: Batch, labels: pa.Array) -> Judged:
        judge = self._label_sets if self._model.several else self._labels
        parts = [
            judge(batch[cut], labels[cut])
            for cut in in_slices(len(batch), len(self._model.classes))
        ]
        logs, suggested, *rest = zip(*parts, strict=True)
        return Judged(np.concatenate(logs), pa.concat_arrays(suggested), *map(np.concatenate, rest))

    def _labels(self, batch: Batch, labels: pa.Array) -> Judged:
        classes = pa.array(self._model.classes)
        member = truth_of(labels, classes.cast(labels.type))[:, None] == np.arange(len(classes))
        scores, learned = self._left_out(batch, member)
        logs = self._model.log_probabilities(scores)
        own = np.where(member, logs, -np.inf)
        others = np.where(member, -np.inf, logs)
        return Judged(
            own.max(axis=1), classes.take(others.argmax(axis=1)), others.max(axis=1), learned
        )

    def _label_sets(self, batch: Batch, lists: pa.Array) -> Judged:
        labels = pa.array(self._model.labels)
        logs = self._model.log_probabilities
        member = membership(lists, labels)
        scores, learned = self._left_out(
            batch, np.pad(member, ((0, 0), (1, 0)), constant_values=True)
        )
        own, best = (
            logs(each).sum(axis=1) for each in (np.where(member, scores, -scores), abs(scores))
        )
        return Judged(own, as_lists(labels, scores >= 0, scores), best, learned)


class FoldJudge(RowJudge):
    """For related rows: each is scored by a model trained without its unit or stretch of time."""

    def __init__(self, model: BlockClassifier, loaded: LoadedExamples) -> None:
        self._model = model
        relations = loaded.relations()
        if not relations and len(loaded) < FOLDS:
            raise InputError(f"An audit of related rows needs at least {FOLDS} of them.")
        splits = (
            relations.splits(FOLDS, Horizon.BOTH_SIDES) if relations else loaded.stratified(FOLDS)
        )
        self._numbers = np.concatenate([np.asarray(rows.columns[_PLACE]) for rows, _ in loaded])
        self._scores = np.zeros((len(loaded), len(model.labels)))
        for split in splits:
            stats = model.counting.count(loaded.chosen(split.learned)).with_classes(model.classes)
            fold = replace(model, stats=stats, inherited=None)
            scores = np.concatenate([fold.scores(rows) for rows, _ in loaded.chosen(split.scored)])
            self._scores[split.scored] = scores[:, positions(model.labels, fold.labels)]

    def _left_out(
        self, batch: Batch, member: NDArray[np.bool_]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        rows = np.searchsorted(self._numbers, np.asarray(batch.columns[_PLACE]))
        return self._scores[rows], np.asarray(member.any(axis=1))


def block_judge(
    model: BlockClassifier, origin: Origin, examples: Examples
) -> tuple[Judge, Examples]:
    """The judge that suits how the rows are related, and the examples, which it may have read."""
    model.require_classes()
    sample = model.stats.parts.get("sample")
    if not (origin.unit or origin.over):
        if sample and sample.places is not None:
            raise InputError(
                "The model's rows have units or times. Name them with `unit=` or `over=`."
            )
        if not (model.tuning and model.tuning.held_out):
            return RowJudge(model), examples
    loaded = LoadedExamples(examples, "An audit of related rows")
    return FoldJudge(model, loaded), loaded
