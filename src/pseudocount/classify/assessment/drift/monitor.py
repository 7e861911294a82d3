"""One pass over new rows, and all that it finds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pseudocount.classify.assessment.drift.columns import ColumnsMonitor
from pseudocount.classify.assessment.drift.findings import ColumnDrift, Histogram, WordDrift
from pseudocount.classify.assessment.drift.shares import SharesMonitor, at_new_mix
from pseudocount.classify.assessment.drift.two_samples import Criteria
from pseudocount.classify.assessment.drift.units import UnitsMonitor
from pseudocount.classify.assessment.drift.words import WordsMonitor
from pseudocount.classify.data.labels import Label
from pseudocount.classify.features.columns.block import ColumnFeatures
from pseudocount.classify.features.text.block import TextFeatures
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError, warn
from pseudocount.formats import listed
from pseudocount.io.batch import Batch


class DriftFindings(NamedTuple):
    columns: list[ColumnDrift]
    """Those that drifted come first, and the furthest first among them."""
    words: list[WordDrift]
    histograms: list[Histogram]
    """Of the drifted columns that are not texts, in that order."""
    labels: tuple[Label, ...]
    trained_shares: Floats
    shares: Floats | None
    """None if no mix of the classes, each as it was in training, accounts for the drift."""
    rows: int
    trained_rows: float
    criteria: Criteria


def find_drift(model: BlockClassifier, batches: Iterable[Batch], least: float) -> DriftFindings:
    """`least` is the smallest distance that matters."""
    model.require_classes()
    classes = slice(1 if model.several else None)
    tables = [
        ColumnsMonitor(each, classes, model.rows)
        for each in model.features
        if isinstance(each, ColumnFeatures)
    ]
    texts = [WordsMonitor(model, each) for each in model.features if isinstance(each, TextFeatures)]
    shares, units, rows = SharesMonitor(model), UnitsMonitor(model), 0
    monitors: list[ColumnsMonitor | WordsMonitor | SharesMonitor] = [*tables, *texts, shares]
    for batch in filter(len, batches):
        rows += len(batch)
        units.add(batch)
        for monitor in monitors:
            monitor.add(batch)
    if not rows:
        raise InputError("The data have no rows.")
    if not (comparisons := sum(each.width for each in tables) + len(texts)):
        raise InputError("There is no column of numbers, categories, dates or words to compare.")
    if vectors := getattr(model.settings, "vector", ()):
        warn(f"Vectors are not compared, so nothing is said of {listed(list(map(repr, vectors)))}.")
    if model.origin.weight or (model.stats.rows.dtype.kind == "f" and not model.settings.half_life):
        warn(
            "The model counts each training row as often as its weight, and here each row counts "
            "once. Unless the weights were counts of rows, that alone can look like drift."
        )
    criteria = Criteria(comparisons, least, units.design_effects())
    columns = [column for each in tables for column in each.findings(criteria)]
    words = []
    for each in texts:
        column, moved = each.findings(criteria)
        columns.append(column)
        words += moved
    columns.sort(key=lambda column: (not column.drifted, -column.distance))
    words.sort(key=lambda word: -word.distance)
    drifted = [each.column for each in columns if each.drifted]
    histograms = [each for table in tables for each in table.histograms(drifted)]
    histograms.sort(key=lambda each: drifted.index(each.column))
    estimated = shares.shares()
    holds = not drifted or _mix_explains(model, estimated, tables, texts, criteria)
    mix = estimated if holds else None
    trained = model.label_rows / model.rows
    return DriftFindings(
        columns, words, histograms, model.labels, trained, mix, rows, model.rows, criteria
    )


def _mix_explains(
    model: BlockClassifier,
    shares: Floats,
    tables: list[ColumnsMonitor],
    texts: list[WordsMonitor],
    criteria: Criteria,
) -> bool:
    """Whether the drift is gone once the training rows are weighted to the new shares."""
    if model.several:  # labels overlap, so no weights by class give their shares
        return False
    weights, rows = at_new_mix(np.asarray(model.label_rows, np.float64), shares)
    monitors: list[ColumnsMonitor | WordsMonitor] = [*tables, *texts]
    for monitor in monitors:
        monitor.reweigh(weights, rows)
    columns = [column for each in tables for column in each.findings(criteria)]
    columns += [each.findings(criteria)[0] for each in texts]
    return not any(each.drifted for each in columns)
