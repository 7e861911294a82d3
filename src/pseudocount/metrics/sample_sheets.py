"""Communities from tables that have a column for each sample, or for each category."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from scipy.sparse import csr_array

from pseudocount.errors import InputError, noted, warn
from pseudocount.formats import counted, listed, shortened
from pseudocount.io.batch import Batch
from pseudocount.io.feature_tables import FeatureTable, without_totals
from pseudocount.io.frames import frame_batch
from pseudocount.io.options import Form, Wanted, plain_name
from pseudocount.io.source import Source
from pseudocount.metrics import cells
from pseudocount.metrics.clusters.candidates import Unit, kinds_of, label_keys
from pseudocount.metrics.clusters.sample import DECISIVE, ValueSample
from pseudocount.metrics.clusters.search import FEW_VALUES
from pseudocount.metrics.communities import Community, Readings
from pseudocount.metrics.grouped import numbered
from pseudocount.numerics.arrays import Indices

_SIZES = {"trials", "visitors", "visits", "users", "sessions", "views", "impressions", "exposure"}
"""A column of such a name holds the other columns' trials, and is no category beside them."""
_SUGGESTIVE = 2.0
"""In nats. Four people who each gave two samples, and kept to one of two groups, give 2.6."""


def with_sample_sheet(
    table: FeatureTable, sheet: Source, by: str, unit: str | None, *, independent: bool
) -> Readings:
    """The sheet has a row for each sample. The table's samples may be its columns or its rows."""
    rows = _as_text(sheet, Wanted({by: "by"} | ({unit: "unit"} if unit else {}), rest=True))
    key, table = _matched(table, rows)
    names = rows.labels(key).fill_null("").to_pylist()
    rows, names = rows.take(kept := np.flatnonzero(names)), [names[at] for at in kept]
    for each, where in (names, "`samples=`"), (table.samples, "the table"):
        if twice := [name for name, times in Counter(each).items() if times > 1]:
            raise InputError(f"Sample {shortened(twice[0])!r} stands twice in {where}.")
    _check_counts(table)
    column = {name: at for at, name in enumerate(table.samples)}
    depths, has_group = table.counts.sum(axis=0), np.asarray(rows.labels(by).is_valid())
    is_counted = np.array([name in column and depths[column[name]] > 0 for name in names])
    _note_left_out(
        sorted(column.keys() - set(names)), "that the chosen rows of the sample sheet do not list"
    )
    _note_left_out([names[at] for at in np.flatnonzero(~is_counted)], "with no counts in the table")
    _note_left_out([names[at] for at in np.flatnonzero(is_counted & ~has_group)], f"with no {by!r}")
    if not len(used := np.flatnonzero(is_counted & has_group)):
        raise InputError(f"No sample has both counts and a {by!r}.")
    rows, counts = rows.take(used), csr_array(table.counts.T)[[column[names[at]] for at in used]]

    def by_column(name: str) -> Community:
        found = _community(counts, table.features, rows.labels(by), Unit(name).labels(rows))
        left_out = len(column.keys() | set(names)) - len(used)
        return replace(found, unit=name, has_units=not independent, left_out=left_out)

    if unit or independent:
        return Readings(by_column(unit or key))
    sure, possible = _units_in(rows, by, key)
    return Readings(by_column(sure or key), by_column(possible) if possible else None)


def from_crosstab(source: Source, by: str, unit: str | None, *, independent: bool) -> Readings:
    """A row for each group, or for each `unit`. Every other column counts a category."""
    labels = {by: "by"} | ({unit: "unit"} if unit else {})
    whole = replace(source, options=replace(source.options, all_rows=True))
    batches = list(whole.batches(Wanted(labels, rest=True, form=Form.COUNTS)))
    names = [name for name in batches[0].columns if name not in labels]
    groups = pa.concat_arrays([each.labels(by).cast(pa.large_string()) for each in batches])
    units = pa.concat_arrays([Unit(unit or by).labels(each) for each in batches])
    counts = np.hstack([[cells.whole_counts(each, name) for name in names] for each in batches]).T
    if blanks := int(np.isnan(counts[np.asarray(groups.is_valid())]).sum()):
        warn(f"{counted(blanks, 'missing cell')} counted as 0.")
    if not len(used := np.flatnonzero(groups.is_valid())):
        raise InputError(f"Column {by!r} is empty, so there are no groups.")
    table = FeatureTable(
        groups.take(used).to_pylist(), names, csr_array(np.nan_to_num(counts[used]))
    )
    if not source.options.all_rows:
        table = without_totals(table, "the table")
    used = used[np.isin(groups.take(used).to_pylist(), table.features)]
    found = _community(table.counts, table.samples, groups.take(used), units.take(used))
    has_units = bool(unit) and not independent
    return Readings(replace(found, unit=unit, has_units=has_units, left_out=groups.null_count))


def is_crosstab(source: Source, by: str, unit: str | None, *, has_categories: bool) -> bool:
    """Whether the other columns are counts, and no group has two rows unless they are units.

    `has_categories` says that the columns are known to be the values of one variable.
    """
    labels = {by: "by"} | ({unit: "unit"} if unit else {})
    whole = replace(source, options=replace(source.options, all_rows=True))
    if (head := whole.head(Wanted(labels, form=Form.COUNTS))) is None:
        return False
    names = [name for name in head.columns if name not in labels]
    keys = label_keys(head, list(labels))[np.asarray(head.labels(by).is_valid())]
    if len(names) < 2 or len(np.unique(keys)) < len(keys):
        return False
    if _SIZES & set(map(plain_name, names)) and not has_categories:
        return False
    with noted([]):
        return not any(head.numbers_and_others(name, counts=True)[1].all() for name in names)


def _as_text(source: Source, wanted: Wanted) -> Batch:
    """All the rows of a small table. QIIME 2's line of column types is not one."""
    batches = list(source.batches(wanted))
    columns = {
        name: pa.concat_arrays([each.labels(name).cast(pa.large_string()) for each in batches])
        for name in batches[0].columns
    }
    types = [arrow.starts_with(each, "#q2:").fill_null(False) for each in columns.values()]
    return frame_batch(columns, Wanted(rest=True)).take(np.flatnonzero(~np.any(types, axis=0)))


def _matched(table: FeatureTable, rows: Batch) -> tuple[str, FeatureTable]:
    """The sheet's column that names most of the samples, and the table with those as columns."""
    labels = {name: set(rows.labels(name).to_pylist()) for name in rows.columns}
    options = [(name, each) for each in (table, table.transposed()) for name in labels]
    name, table = max(options, key=lambda pair: len(labels[pair[0]] & set(pair[1].samples)))
    if not labels[name] & set(table.samples):
        raise InputError(
            f"No column of `samples=` names the table's samples, such as "
            f"{shortened(table.samples[0])!r}."
        )
    return name, table


def _check_counts(table: FeatureTable) -> None:
    """Fractions may be estimated counts, but not if every sample's add up to 1 or to 100."""
    depths = table.counts.sum(axis=0)
    are_shares = np.all(depths < 1.01) or np.allclose(depths[depths > 0], 100, rtol=0.01)
    if are_shares and cells.are_fractions(table.counts.data).any():
        raise InputError(
            "The table holds shares, which do not say how many reads stand behind them. "
            "Give the counts."
        )


def _note_left_out(names: list[str], why: str) -> None:
    if names:
        shown = listed([repr(shortened(name, 30)) for name in names])
        warn(f"Left out {counted(len(names), 'sample')} {why}: {shown}.")


def _units_in(rows: Batch, by: str, key: str) -> tuple[str | None, str | None]:
    """The coarsest column whose values surely keep to one group, and one whose values may."""
    labels, clocks = kinds_of(rows, [name for name in rows.columns if name not in (by, key)], None)
    group, ones = label_keys(rows, [by]), np.ones(len(rows))
    names = [*labels, *(each.column for each in clocks)]
    samples = {name: ValueSample.of(Unit(name).keys(rows), group, ones) for name in names}
    sure, possible = None, None
    for name, each in sorted(samples.items(), key=lambda pair: -pair[1].units):
        if each.is_mixed or each.evidence < _SUGGESTIVE or each.spare_values < 2:
            continue
        if each.evidence >= DECISIVE and each.spare_values >= FEW_VALUES:
            sure, possible = name, None
        else:
            possible = name
    return sure, possible


def _community(
    counts: csr_array, categories: list[str], groups: pa.Array, units: pa.Array
) -> Community:
    """Rows of one unit and group are added up, and so are columns of one name."""
    codes, names = arrow.dictionary_encode(groups), pa.array(categories, pa.large_string())
    if len(names.unique()) < 2:
        raise InputError("The table has one category, so there are no shares to compare.")
    group, unit = np.asarray(codes.indices, np.intp), arrow.rank(units, tiebreaker="dense")
    cell = group * (len(units) + 1) + np.asarray(unit, np.intp)
    _, first, row = np.unique(cell, return_index=True, return_inverse=True)
    summed = csr_array(_summing_matrix(row) @ counts @ _summing_matrix(numbered(names)).T)
    labels = codes.dictionary.cast(pa.large_string())
    return Community(labels, names.unique(), summed, group[first], rows=len(units))


def _summing_matrix(places: Indices) -> csr_array:
    return csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
