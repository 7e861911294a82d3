"""From a source's batches to what each kind of classifier takes."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.classify.data.copies import weighted
from pseudocount.classify.data.kinds import DNA, JOINED, TABLE, TEXT, Examples
from pseudocount.classify.data.label_sets import holds_lists, label_lists, labels_from_indicators
from pseudocount.classify.data.labels import Label
from pseudocount.classify.data.origin import Origin
from pseudocount.classify.data.places import placed
from pseudocount.classify.data.redating import Redating
from pseudocount.classify.data.roles import Roles
from pseudocount.compat import format_1, format_2
from pseudocount.errors import InputError, command_line, warn
from pseudocount.formats import listed
from pseudocount.io import archives
from pseudocount.io.atomic import StrPath
from pseudocount.io.batch import Batch
from pseudocount.io.dates import Floats, form_for
from pseudocount.io.frames import SOURCE, as_column, is_column
from pseudocount.io.lineages import ranks
from pseudocount.io.options import Form, Wanted
from pseudocount.io.readers.documents import Documents
from pseudocount.io.readers.sequences import IDENTIFIER, SEQUENCE, SequenceBatch
from pseudocount.io.source import Source, names_a_file
from pseudocount.io.spelling import label_of, respelled, spelling
from pseudocount.io.taxonomy import Taxonomy, read_taxonomy

_IDENTIFIERS = IDENTIFIER, "Feature ID", "#OTU ID", "asv", "otu", "name"


class Trained(Protocol):
    """What a classifier tells of the inputs that it takes."""

    @property
    def kind(self) -> str: ...

    @property
    def origin(self) -> Origin: ...

    @property
    def settings(self) -> Any: ...

    @property
    def several(self) -> bool: ...

    @property
    def needed(self) -> tuple[str, ...]: ...

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]: ...


@dataclass(frozen=True)
class Inputs:
    """Where a classifier's inputs are. With no `kind`, a file's content decides."""

    kind: str | None
    origin: Origin
    keep: Mapping[str, str] = field(default_factory=dict)
    """Further columns, with the options that name them."""
    taxonomy: Taxonomy | None = None
    relabel: Mapping[str, Label] = field(default_factory=dict)
    typed: bool = False
    """Whether labels that are numbers or booleans stay so, as they do from a frame."""
    spare: tuple[str, ...] = ()
    """The inputs that a query may leave out."""
    several: bool = False
    vectors: tuple[str, ...] = ()
    weight_is_optional: bool = False
    redating: Redating | None = None
    date_format: str | None = None
    """Of the column that gives the rows' times."""

    @classmethod
    def of(cls, model: Trained, source: Source, roles: Roles) -> tuple[Self, Source]:
        """The columns that the model remembers, unless `roles` name others, and their source."""
        text, label = roles.text, roles.label
        origin = model.origin.labelled_by(label)
        if origin.indicators and not model.several:
            raise InputError("The model has one label a row, so `label=` takes one column.")
        if model.kind != TEXT and (text or roles.lines):
            raise InputError(
                f"`text=` and `lines=` are for text models, and this is a {model.kind} model."
            )
        if sequence := roles.sequence:
            if model.kind != DNA:
                raise InputError(f"`sequence=` has no use in a {model.kind} model.")
            text = [sequence]
        elif model.kind == DNA and label and not origin.inputs:
            raise InputError("`label=` has no use in FASTA. See `taxonomy=` and `sequence=`.")
        renamed = any(
            not name.isdecimal() for name in [*text, *(origin.label_columns if label else ())]
        )
        header = not source.options.no_header and (origin.header or renamed)
        if model.kind == DNA and (roles.unit or roles.over):
            raise InputError("`unit=` and `over=` are not for sequences.")
        if roles.label_sep and not model.several:
            raise InputError("`label_sep=` is for a model with several labels a row.")
        origin = replace(
            origin,
            inputs=tuple(text or origin.inputs),
            header=header,
            weight=roles.weight or origin.weight,
            label_sep=roles.label_sep or origin.label_sep,
            unit=roles.unit or origin.unit,
            over=roles.over or origin.over,
        )
        source = replace(source, options=replace(source.options, no_header=not header))
        keep = dict.fromkeys(roles.keep, "keep")
        keep |= {name: flag for name, flag in ((roles.unit, "unit"), (roles.over, "over")) if name}
        spare = tuple(set(origin.inputs) - set(model.needed)) if model.kind == TABLE else ()
        found = cls(model.kind, origin, keep, spare=spare, several=model.several)
        found = replace(
            found,
            weight_is_optional=not roles.weight,
            vectors=getattr(model.settings, "vector", ()),
        )
        date_format = source.options.date_format
        if origin.over:
            learned_format = getattr(model.settings, "date_format", None)
            found = replace(found, date_format=date_format or learned_format)
        if date_format and (model.kind == TABLE or not origin.over):
            if model.kind != TABLE:
                raise InputError(f"`date_format=` has no use in a {model.kind} model.")
            found = replace(found, redating=Redating(form_for(date_format), model.date_readers()))
        return found.with_taxonomy(source, roles.taxonomy), source

    def with_taxonomy(self, source: Source, given: StrPath | None) -> Self:
        packed = next(filter(archives.has_taxonomy, source.paths[:1]), None)
        if not (path := given or packed):
            return self
        if self.kind not in (None, DNA):
            raise InputError(
                "`taxonomy=` gives the lineages of FASTA sequences, and has no use here."
            )
        checked = not format_2.takes_references_as_given(self.origin)
        reading = replace(source.options, header_rows=0)
        return replace(self, taxonomy=read_taxonomy(path, reading, checked=checked))

    def relabelling(self, pairs: Sequence[str] | None, classes: Sequence[Label]) -> Self:
        """From ``OLD=NEW``. Labels may hold ``=`` themselves, so NEW must be a class."""
        names = respelled(pa.array(map(spelling, classes), pa.string())).to_pylist()
        found = dict(zip(names, classes, strict=True))
        # A model may have learned both "1" and "1.0". Their one spelling is the first's.
        found |= {name: name for name in found.keys() & set(classes)}
        known = found | {str(label): label for label in classes}
        for pair in pairs or ():
            cuts = [at for at, mark in enumerate(pair) if mark == "=" and pair[at + 1 :] in known]
            if not cuts:
                raise InputError(
                    f"`relabel={pair!r}` must be OLD=NEW, where NEW is one of the model's labels."
                )
            found[label_of(pair[: cuts[0]])] = known[pair[cuts[0] + 1 :]]
        return replace(self, relabel=found)

    def wanted(self, *, labelled: bool = True, lines: bool = False) -> Wanted:
        """Without a header, a table of just the inputs has them in order, whatever its numbers."""
        advice = "text" if self.kind == TEXT else "that these are the columns it was trained on"
        inputs = self.origin.inputs
        identifiers: tuple[str, ...] = ()
        if self.kind == DNA:
            inputs = inputs or (SEQUENCE,)
            identifiers = _IDENTIFIERS
            advice = "sequence"
        label = dict.fromkeys(self.origin.label_columns, "label") if labelled else {}
        forms = {None: Form.TABLE_OR_SEQUENCES, DNA: Form.SEQUENCES_OR_TABLE}
        spare = () if labelled or not self.origin.header else self.spare
        if labelled and (weight := self.origin.weight):
            if self.weight_is_optional:
                spare = (weight,)
            else:
                label[weight] = "weight"
        places = filter(None, (self.origin.unit, self.origin.over) if labelled else ())
        spare = (*spare, *(name for name in places if name not in (*inputs, *self.keep)))
        return Wanted(
            {**label, **self.keep, **{name: advice for name in inputs if name not in spare}},
            optional=(*spare, *identifiers),
            rest=not inputs,
            in_order=() if labelled else inputs,
            form=Form.LINES if lines else forms.get(self.kind, Form.TABLE),
            taxonomy=self.taxonomy.lineages if self.taxonomy else None,
            undecoded=labelled and format_1.applies_to(self.origin),
        )

    def bare(self, source: Source) -> Source:
        """Texts or reads may come as a list or a column of their own, and one row as a dict."""
        data = source.data
        if is_one_row(data, self.vectors):
            return replace(source, data=self._mentioned(data))
        strings = isinstance(data, list | tuple) and all(isinstance(each, str) for each in data)
        if strings and not (command_line or any(map(names_a_file, data)) or _are_folders(data)):
            column = pa.array(data, pa.large_string())
        elif is_column(data):
            column = as_column(data)
        else:
            return source
        return source if self.kind == TABLE else replace(source, data=self._alone(column))

    def _alone(self, column: pa.Array) -> dict[str, pa.Array]:
        """One text stands for all the columns that the model joins."""
        others = range(2, len(self.origin.inputs) + 1)
        return {"1": column} | {str(n): pa.nulls(len(column), pa.string()) for n in others}

    def one_row(self, source: Source, row: int) -> Batch:
        """A row of a file or frame, or one that is written out as words, pairs or a dict."""
        data = source.data
        words = source.paths
        passed = 0
        if words and not (len(words) == 1 and names_a_file(words[0])):
            if self.kind == TABLE and (stray := [each for each in words if "=" not in each]):
                raise InputError(f"{stray[0]!r} is neither a file nor COLUMN=VALUE.")
            pairs = (each.split("=", 1) for each in words)
            data = dict(pairs) if self.kind == TABLE else self._alone(pa.array([" ".join(words)]))
        if is_one_row(data, self.vectors):
            data = self._mentioned(data)
        for batch in replace(source, data=data).batches(self.wanted(labelled=False)):
            if row <= passed + len(batch):
                return self.prepared(batch[row - passed - 1 : row - passed])
            passed += len(batch)
        raise InputError(f"`row={row}`: there are only {passed:,} rows.")

    def _mentioned(self, cells: Mapping[Any, Any]) -> Batch:
        row = mentioned(cells, [*self.origin.inputs, *self.keep])
        if self.kind != TEXT:
            return row
        absent = [name for name in self.origin.inputs if name not in row.columns]
        return replace(row, columns=row.columns | dict.fromkeys(absent, pa.array([""])))

    def prepared(self, batch: Batch) -> Batch:
        if isinstance(batch, SequenceBatch) and self.kind == TABLE:
            raise InputError(f"{batch.source} is not the same kind of file as the first.")
        if self.kind == DNA and not isinstance(batch, SequenceBatch):
            reads = {SEQUENCE: batch.text(next(iter(self.origin.inputs), SEQUENCE)).fill_null("")}
            names = [batch.text(name) for name in _IDENTIFIERS if name in batch.columns]
            reads |= {IDENTIFIER: names[0]} if names else {}
            return replace(batch, columns=batch.columns | reads)
        if self.kind != TEXT:
            return self.redating.applied(batch) if self.redating else batch
        # Plain lines come as just the first column.
        texts = [batch.text(name) for name in self.origin.inputs if name in batch.columns]
        if len(texts) > 1:
            filled = (column.cast(pa.string()).fill_null("") for column in texts)
            texts = [arrow.binary_join_element_wise(*filled, "\n")]
        return batch.with_column(JOINED, texts[0])

    def examples(self, batches: Iterable[Batch]) -> Examples:
        """Each batch with its labels, less any rows that have none."""
        blank = 0
        for batch in placed(batches, self.origin.unit, self.origin.over, self.date_format):
            batch = self._weighted(batch)
            labels = self._label_sets(batch) if self.several else self._labels(batch)
            blank += labels.null_count
            if labels.null_count < len(labels):
                rows = self.prepared(batch.filter(np.asarray(labels.is_valid())))
                yield rows, self._as_learned(rows, labels.drop_null())
        if blank:
            names = listed(list(map(repr, self.origin.label_columns)), "or")
            warn(f"Left out {blank:,} row(s) with nothing in the column {names}.")

    def _weighted(self, batch: Batch) -> Batch:
        if not (name := self.origin.weight):
            return batch
        if name not in batch.columns:
            warn(f"{batch.source} has no column {name!r} of weights, so each row counts once.")
            return batch
        return weighted(batch, weights := batch.numbers(name)).filter(weights > 0)

    def _labels(self, batch: Batch) -> pa.Array:
        cells = batch.columns[self.origin.label]
        if not format_1.applies_to(self.origin) and holds_lists(cells):
            raise InputError(
                f"{batch.source} has lists of labels, and the model has one label a row. "
                "Train it with `multi_label=True`."
            )
        return batch.labels(self.origin.label).cast(pa.string())

    def _label_sets(self, batch: Batch) -> pa.Array:
        """An empty cell is a row with no labels. A missing list is left out."""
        if self.origin.indicators:
            return labels_from_indicators(batch, self.origin.indicators)
        cells = batch.columns[self.origin.label]
        separator = self.origin.label_sep
        if not hasattr(cells.type, "value_type"):
            cells = batch.text(self.origin.label).fill_null("")
        return label_lists(cells.to_pylist(), "\n" if isinstance(batch, Documents) else separator)

    def _as_learned(self, rows: Batch, labels: pa.Array) -> pa.Array:
        if self.kind == DNA and not isinstance(rows, SequenceBatch):
            labels = pa.array(";".join(ranks(each)) or each for each in labels.to_pylist())
        if self.several:
            lists = labels.to_pylist()
            return label_lists([self.relabel.get(name, name) for name in each] for each in lists)
        if not self.relabel:
            given = rows.columns[self.origin.label]
            plain = pa.types.is_integer(given.type) or pa.types.is_boolean(given.type)
            return given if self.typed and plain and self.kind != DNA else labels
        encoded = arrow.dictionary_encode(labels)
        names = [self.relabel.get(name, name) for name in encoded.dictionary.to_pylist()]
        try:
            return pa.array(names).take(encoded.indices)
        except pa.ArrowException:
            raise InputError(
                "The model's labels are numbers or booleans, and the file has one that it lacks. "
                "Add new classes to such a model with partial_fit."
            ) from None


def is_one_row(data: Any, vectors: Collection[str] = ()) -> bool:
    """A cell of the columns of `vectors` is a list itself."""
    return isinstance(data, Mapping) and not any(
        _has_cells(cell)
        and (name not in vectors or any(each is None or _has_cells(each) for each in cell))
        for name, cell in data.items()
    )


def _are_folders(words: Sequence[str]) -> bool:
    return bool(words) and all(map(os.path.isdir, words))


def _has_cells(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def mentioned(cells: Mapping[Any, Any], names: Sequence[str]) -> Batch:
    """One row of just the columns that it mentions. The others give no evidence.

    A stray name may be a misspelling, so it is an error unless every column is there.
    """
    values = {str(name): value for name, value in cells.items()}
    names = list(dict.fromkeys(names))
    found = Wanted(optional=list(values)).locate(names, "The model")
    if len(found) < len(names):
        Wanted(dict.fromkeys(values, "the spelling")).locate(names, "The model")
    return one_row({names[at]: values[name] for name, at in found.items()})


def one_row(cells: Mapping[str, Any]) -> Batch:
    columns = {name: as_column([value]) for name, value in cells.items()}
    return Batch(SOURCE, columns, np.ones(1, np.int64))
