"""Testing each row on a model that was trained without it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.classify.assessment.evaluation import Scores
from pseudocount.classify.data.kinds import JOINED, Examples
from pseudocount.classify.data.labels import Label
from pseudocount.classify.data.near_copies import near_copies
from pseudocount.classify.data.places import nowhere, places_of
from pseudocount.classify.data.splits import Fold, Mask, Relations
from pseudocount.classify.prediction.model import Classifier
from pseudocount.errors import InputError, warn
from pseudocount.io import limits
from pseudocount.io.batch import Batch


class LoadedExamples:
    """All the labelled rows, in memory."""

    def __init__(self, examples: Examples, loader: str) -> None:
        self._batches: list[tuple[Batch, pa.Array]] = []
        size = 0
        for rows, labels in examples:
            self._batches.append((rows, labels))
            size += sum(each.nbytes for each in rows.columns.values())
            if size > limits.HELD_BYTES:
                limit = limits.HELD_BYTES >> 30
                raise InputError(
                    f"{loader} loads all the data, which exceed the limit of {limit} GB."
                )
        self._ends = np.cumsum([0, *(len(rows) for rows, _ in self._batches)])

    def __len__(self) -> int:
        return int(self._ends[-1])

    def __iter__(self) -> Iterator[tuple[Batch, pa.Array]]:
        return iter(self._batches)

    def classes(self) -> list[Label]:
        return sorted({label for _, labels in self for label in labels.unique().to_pylist()})

    def chosen(self, keep: Mask) -> Iterator[tuple[Batch, pa.Array]]:
        for (rows, labels), mask in zip(self, np.split(keep, self._ends[1:-1]), strict=True):
            if mask.any():
                yield rows.filter(mask), labels.filter(mask)

    def relations(self) -> Relations | None:
        if not len(self):
            return None
        batches = [rows for rows, _ in self]
        places = [nowhere(len(b)) if (own := places_of(b)) is None else own for b in batches]
        copies = None
        if JOINED in batches[0].columns:
            texts = [each.text(JOINED).cast(pa.large_string()).fill_null("") for each in batches]
            copies = near_copies(pa.concat_arrays(texts))
        return Relations.of(len(self), np.concatenate(places), copies)

    def stratified(self, folds: int) -> list[Fold]:
        """Each class's rows are dealt to the folds in turn."""
        everything = pa.concat_arrays([labels for _, labels in self])
        if pa.types.is_list(everything.type):
            everything = arrow.binary_join(everything, ",")
        dealt = np.empty(len(self), np.int64)
        dealt[np.asarray(arrow.sort_indices(everything))] = np.arange(len(self)) % folds
        return [Fold(dealt != fold, dealt == fold) for fold in range(folds)]


def cross_validate(
    scores: Scores, loaded: LoadedExamples, folds: int, train: Callable[[Examples], Classifier[Any]]
) -> Classifier[Any]:
    """Related rows are held out together, and others by class. Returns the last fold's model."""
    if folds > (total := len(loaded)):
        raise InputError(f"`folds={folds}` needs at least that many rows, and there are {total}.")
    relations = loaded.relations()
    splits = relations.splits(folds) if relations else loaded.stratified(folds)
    if not splits:
        raise InputError("No row has earlier rows of other units. Drop `unit=` or `over=`.")
    if relations:
        warn(f"The folds hold out {relations.held_out}.")
    for split in splits:
        model = train(loaded.chosen(split.learned))
        # A first stretch of time may well have a single class.
        if (split is splits[-1] or not relations) and (mistake := model.label_mistake()):
            raise InputError(mistake)
        for rows, labels in loaded.chosen(split.scored):
            scores.add_batch(model, rows, labels)
    return model
