"""A table's columns as the predictor has them.

Categories are known only by their keys. A column that gives no evidence of its own, such as an
identifier, keeps its name and type, and nothing of its cells.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from pseudocount.classify.features.base import Evidence, Frozen
from pseudocount.classify.features.columns.cells import (
    ColumnEncoder,
    Encoded,
    missing,
    text_keys,
    text_terms,
    texts_of,
)
from pseudocount.classify.features.columns.columns import VIEWS, ColumnType, LearnedColumn
from pseudocount.classify.features.columns.dates import Dates
from pseudocount.classify.features.columns.derived import Derived
from pseudocount.classify.features.columns.diagnostics import scoring_warnings
from pseudocount.classify.features.columns.levels import ColumnLevels, Tables
from pseudocount.classify.features.columns.plain import TextbookColumns
from pseudocount.classify.features.columns.power_sums import Standardiser
from pseudocount.classify.features.columns.quantities import UnitForm
from pseudocount.classify.features.columns.queries import read_query
from pseudocount.classify.features.columns.tuned import BlendedColumns
from pseudocount.classify.statistics.gaussian import ClassMoments
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats
from pseudocount.compat import format_3
from pseudocount.compat.format_2 import OldDateForm
from pseudocount.counting.hashed import HashedTerms, keys_of
from pseudocount.counting.spans import Spans
from pseudocount.counting.vocabulary import Words64
from pseudocount.errors import warn
from pseudocount.io.batch import Batch
from pseudocount.io.container import Arrays, Saved, require
from pseudocount.io.dates import ISO, DateForm
from pseudocount.io.lookalikes import likeness
from pseudocount.io.packing import finite, pack_cells, unpack_cells
from pseudocount.scorer import sealed

_FORMS: dict[str, Any] = {"date": DateForm, "unit": UnitForm, "old date": OldDateForm}
_NONE = np.zeros(0)


@dataclass(frozen=True)
class FrozenColumns(Frozen):
    encoder: ColumnEncoder
    terms: HashedTerms
    """Column by column: a numeric column's bins in order, and then the others in order of key."""
    likenesses: Words64
    """The keys of what each category has in common with its other spellings."""
    scorer: BlendedColumns | TextbookColumns

    @classmethod
    def of(
        cls, encoder: ColumnEncoder, values: TermCounts, scorer: BlendedColumns | TextbookColumns
    ) -> Self:
        given = scorer.columns[: len(encoder.columns)]
        kept, keys, likenesses = [], [], [np.zeros(0, np.uint64)]
        for at, column in enumerate(given):
            ids = column.terms if column.view_count else column.terms[:0]
            strings = _as_spelled_now(values.terms.strings(ids), encoder.aliases)
            own = keys_of(strings)
            bins = len(column.bins) if column.kind is ColumnType.NUMERIC else 0
            order = np.append(np.arange(bins), bins + np.argsort(own[bins:]))
            kept.append(ids[order])
            keys.append(own[order])
            if column.kind is ColumnType.CATEGORICAL:
                likenesses.append(_likenesses(at, texts_of(strings[len(column.bins) :])))

        cells = values.cells[np.concatenate(kept)].sorted_indices()
        ends = np.cumsum([0, *map(len, kept)])
        columns = [
            _redacted(column, cells, np.arange(ends[at], ends[at + 1]))
            for at, column in enumerate(given)
        ]
        scorer = replace(scorer, columns=[*columns, *scorer.columns[len(given) :]])
        if isinstance(scorer, BlendedColumns) and scorer.tables:
            used = {column.name for column in scorer.columns if column.view_count}
            levels = [_sealed(each, used, encoder.aliases) for each in scorer.tables.levels]
            scorer = replace(scorer, tables=replace(scorer.tables, levels=levels))
        terms = HashedTerms(np.concatenate(keys))
        encoder = replace(encoder, aliases={})
        return cls(encoder, terms, np.unique(np.concatenate(likenesses)), scorer)

    @property
    def columns(self) -> Sequence[LearnedColumn]:
        """Without those that are derived."""
        return self.scorer.columns[: len(self.encoder.columns)]

    def read(self, batch: Batch) -> Encoded:
        is_tuned = isinstance(self.scorer, BlendedColumns)
        encoded = read_query(self.encoder, self.columns, self, batch, within_range=is_tuned)
        names = cache(lambda: self.encoder.find(batch))

        def respelled(at: int, chosen: NDArray[np.bool_]) -> bool:
            own = _likenesses(at, batch.labels(names()[at]).filter(chosen).drop_null().unique())
            first, last = (np.searchsorted(self.likenesses, own, end) for end in ("left", "right"))
            return bool(np.any(first < last))

        for message in scoring_warnings(self.columns, encoded, respelled):
            warn(message)
        return encoded

    def evidence(self, rows: Encoded) -> Evidence:
        return self.scorer.evidence(rows)

    def known_cells(self, rows: Encoded) -> Floats:
        found = np.zeros((2, rows.ids.shape[1]))
        for at, column in enumerate(self.columns):
            if column.view_count or column.dates:
                number = rows.seconds[at] if column.dates else rows.numbers[at]
                counts = bool(column.dates) or column.kind is ColumnType.NUMERIC
                known = (rows.ids[at] >= 0) | (counts & ~np.isnan(number))
                if at in rows.beyond and rows.beyond[at].any():
                    known &= ~rows.beyond[at]
                    warn(
                        f"Column {column.name!r} has numbers outside its training range, which do "
                        "not count as known. The drift command says how many."
                    )
                found += known, ~missing(rows.numbers[at])
        return found

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]:
        return {c.name: c.dates.form.seconds for c in self.columns if c.dates and c.is_dated}

    def packed(self) -> tuple[dict[str, Any], Arrays]:
        scorer, columns = self.scorer, self.scorer.columns
        header: dict[str, Any] = {
            "type": "columns",
            "encoder": {
                each.name: getattr(self.encoder, each.name) for each in fields(ColumnEncoder)
            },
            "columns": list(map(_described, columns)),
            "iso": ISO.pattern,
            "unread": format_3.unread_pattern(self.encoder),
        }
        derived = [column.cells for column in columns[len(self.columns) :]]
        cells = vstack([columns[0].cells, *derived], format="csr")
        moments = [column.spread[1] for column in columns if column.spread]
        arrays = pack_cells("cells", cells) | {
            "keys": self.terms.keys,
            "likenesses": self.likenesses,
            "bins": np.concatenate([column.bins for column in columns]),
            "moments": np.reshape(moments, (len(moments), 3, cells.shape[1])),
        }
        if isinstance(scorer, TextbookColumns):
            return header | {"alpha": float(scorer.alpha)}, arrays
        header["repeats"] = scorer.repeats
        header["derived"] = [
            {"source": each.source, "shown_as": each.shown_as, "part": each.part}
            for each in scorer.derived
        ]
        arrays |= {"weights": scorer.weights, "regression": scorer.regression}
        if tables := scorer.tables:
            header["levels"] = [(each.name, each.ranked, len(each.marks)) for each in tables.levels]
            header["pairs"] = tables.pairs
            arrays["marks"] = np.concatenate([each.marks for each in tables.levels])
            arrays["tables"] = tables.scores.astype(np.float32)
        return header, arrays

    @classmethod
    def from_saved(cls, encoder: ColumnEncoder, saved: Saved, classes: int) -> Self:
        header, given = saved.header, len(encoder.columns)
        encoder = replace(encoder, signs=dict(header["encoder"].get("signs", {})))
        columns = _read_columns(saved, given, classes)
        require(
            tuple(each.name for each in columns[:given]) == encoder.columns, "its columns differ"
        )
        keys = saved.array("keys", np.uint64, columns[0].cells.shape[0])
        known = encoder, HashedTerms(keys), saved.array("likenesses", np.uint64, None)
        if "alpha" in header:
            return cls(*known, TextbookColumns(columns, float(header["alpha"])))
        derived = []
        for entry, column in zip(header["derived"], columns[given:], strict=True):
            source, part = int(entry["source"]), entry["part"] and tuple(entry["part"])
            is_sound = (
                0 <= source < given and len(column.bins) and (not part or columns[source].dates)
            )
            require(is_sound, "its columns are wrong")
            derived.append(Derived(source, column, str(entry["shown_as"]), part))
        blended = BlendedColumns(
            columns,
            derived,
            finite(saved, "weights", np.float64, len(columns), VIEWS),
            float(header["repeats"]),
            finite(saved, "regression", np.float64, len(columns), classes),
            _read_tables(saved, classes) if "levels" in header else None,
        )
        return cls(*known, blended)


def _as_spelled_now(terms: pa.Array, aliases: Mapping[bytes, bytes]) -> pa.Array:
    if not aliases:
        return terms
    now = {old: new for new, old in aliases.items()}
    return pa.array([now.get(term, term) for term in terms.to_pylist()], terms.type)


def _likenesses(column: int, texts: pa.Array) -> Words64:
    return keys_of(text_terms(column, likeness(texts)))


def _redacted(column: LearnedColumn, cells: csr_array, terms: NDArray[Any]) -> LearnedColumn:
    dates = column.dates and Dates(column.dates.form, _NONE)
    if column.kind is ColumnType.NUMERIC:
        return replace(column, cells=cells, terms=terms, dates=dates)
    return replace(column, cells=cells, terms=terms, bins=_NONE, spread=None, dates=dates)


def _sealed(levels: ColumnLevels, used: set[str], aliases: Mapping[bytes, bytes]) -> ColumnLevels:
    if levels.name not in used:  # it has become an identifier since a tuning that it cannot renew
        return levels._replace(marks=np.zeros_like(levels.marks))
    if levels.ranked:
        return levels
    marks = levels.marks.view(np.uint64).tolist()
    if aliases:
        sides = aliases.values(), aliases.keys()
        old, new = (text_keys(Spans.of(pa.array(list(each)))).tolist() for each in sides)
        marks = list(map(dict(zip(old, new, strict=True)).get, marks, marks))
    keys = np.array(list(map(sealed, marks)), np.uint64)
    return levels._replace(marks=keys.view(np.float64), is_sealed=True)


def _described(column: LearnedColumn) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": column.name, "kind": str(column.kind)}
    entry |= {"terms": len(column.terms), "bins": len(column.bins)}
    if column.spread:
        entry["scale"] = list(map(float, column.spread[0]))
        entry["range"] = column.within_range(np.array([-np.inf, np.inf])).tolist()
    if column.dates:
        form = column.dates.form
        (entry["form"],) = (name for name, kind in _FORMS.items() if isinstance(form, kind))
        entry["written"] = asdict(form)
    return entry


def _read_columns(saved: Saved, given: int, classes: int) -> list[LearnedColumn]:
    entries = saved.header["columns"]
    require(all(0 <= each["bins"] <= each["terms"] for each in entries), "its columns are wrong")
    ends, bin_ends = (np.cumsum([0, *(each[n] for each in entries)]) for n in ("terms", "bins"))
    cells = unpack_cells(saved, "cells", int(ends[-1]), classes)
    require(np.all(cells.data >= 0), "it holds impossible counts")
    shared = cells[: ends[given]]
    bins = finite(saved, "bins", np.float64, int(bin_ends[-1]))
    scaled = sum("scale" in each for each in entries)
    moments = iter(finite(saved, "moments", np.float64, scaled, 3, classes))
    columns = []
    for at, entry in enumerate(entries):
        own, terms = shared, np.arange(ends[at], ends[at + 1])
        if at >= given:
            own, terms = cells[terms], terms - ends[at]
        spread = dates = None
        if "scale" in entry:
            spread = Standardiser(*map(float, entry["scale"])), ClassMoments(*next(moments))
        if "form" in entry:
            dates = Dates(_FORMS[entry["form"]](**entry["written"]), _NONE)
        name, kind = str(entry["name"]), ColumnType(entry["kind"])
        require(spread or kind is not ColumnType.NUMERIC, "its columns are wrong")
        own_bins = bins[bin_ends[at] : bin_ends[at + 1]]
        columns.append(LearnedColumn(name, kind, own, terms, own_bins, spread, dates))
    return columns


def _read_tables(saved: Saved, classes: int) -> Tables:
    names, ranked, sizes = zip(*saved.header["levels"], strict=True)
    require(min(sizes) >= 0, "its tables are wrong")
    marks = np.split(saved.array("marks", np.float64, sum(sizes)), np.cumsum(sizes)[:-1])
    levels = [
        ColumnLevels(str(name), bool(is_ranked), own, is_sealed=not is_ranked)
        for name, is_ranked, own in zip(names, ranked, marks, strict=True)
    ]
    pairs = [(int(a), int(b)) for a, b in saved.header["pairs"]]
    require(all(0 <= at < len(levels) for pair in pairs for at in pair), "its tables are wrong")
    rows = sum(each.size for each in levels) + sum(
        levels[a].size * levels[b].size for a, b in pairs
    )
    scores = finite(saved, "tables", np.float32, rows, classes)
    return Tables(levels, pairs, scores.astype(np.float64))
