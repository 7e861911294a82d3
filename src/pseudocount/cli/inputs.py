"""From files to what each kind of classifier takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.classify.labels import Label
from pseudocount.classify.model import Examples, Model, Origin
from pseudocount.classify.sequence.model import SequenceModel
from pseudocount.classify.table.model import TableModel
from pseudocount.classify.text.model import TextModel
from pseudocount.cli import terminal
from pseudocount.counting.compiler import on_first_compile
from pseudocount.errors import InputError, warn
from pseudocount.files.batch import Batch
from pseudocount.files.folders import expand
from pseudocount.files.options import ReadOptions, Wanted
from pseudocount.files.sequences import Records, holds_sequences, read_sequences
from pseudocount.files.streams import Progress, open_bytes, source_name
from pseudocount.files.tables import read_lines, read_stream, read_table
from pseudocount.files.taxonomy import Lineages, read_taxonomy

TEXT, TABLE, SEQUENCE = TextModel.KIND, TableModel.KIND, SequenceModel.KIND

Rows = Batch | Records

on_first_compile(
    lambda: terminal.say("Compiling. This takes a few seconds, on the first run only.")
)


@dataclass(frozen=True)
class Source:
    """How to read files for one classifier. With no `kind`, a file's content decides."""

    kind: str | None
    origin: Origin
    reading: ReadOptions
    labelled: bool = True
    keep: Mapping[str, str] = field(default_factory=dict)
    """Further columns, with the flags that name them."""
    lines: bool = False
    taxonomy: Mapping[str, str] | None = None
    relabel: Mapping[str, Label] = field(default_factory=dict)

    @classmethod
    def for_model(
        cls,
        model: Model[Any],
        reading: ReadOptions,
        text: Sequence[str] | None = None,
        label: str | None = None,
        **rest: Any,
    ) -> "Source":
        """The columns that the model remembers, unless others are named."""
        if model.KIND != TEXT and (text or rest.get("lines")):
            raise InputError(
                f"--text and --lines are for text models, and this is a {model.KIND} model."
            )
        origin = model.origin
        renamed = any(not name.isdecimal() for name in [*(text or ()), *([label] if label else [])])
        header = reading.header and (origin.header or renamed)
        origin = Origin(label or origin.label, tuple(text or origin.inputs), header)
        return cls(model.KIND, origin, replace(reading, header=header), **rest)

    def with_taxonomy(self, path: Path | None) -> "Source":
        if path and self.kind not in (None, SEQUENCE):
            raise InputError(
                "--taxonomy gives the lineages of FASTA sequences, and has no use here."
            )
        return replace(self, taxonomy=read_taxonomy(str(path), self.reading)) if path else self

    def rows(self, paths: Sequence[str], progress: Progress | None = None) -> Iterator[Rows]:
        """The rows of all the files. To find none is an error."""
        found = False
        for path in expand(paths):
            for rows in self.rows_in(path, progress):
                found = True
                yield rows
        if not found:
            raise InputError(f"{', '.join(map(source_name, paths))} has no rows.")

    def rows_in(self, path: str, progress: Progress | None = None) -> Iterator[Rows]:
        encoding, source = self.reading.encoding, source_name(path)
        if Path(path).is_dir() and self.kind != SEQUENCE:
            reading = replace(self, reading=replace(self.reading, header=True))
            yield from read_table(path, reading._wanted(), self.reading, progress)
            return
        with open_bytes(path, progress) as stream:
            if self.kind == SEQUENCE or (self.kind is None and holds_sequences(stream, encoding)):
                yield from read_sequences(stream, source, encoding)
            elif self.lines:
                yield from read_lines(stream, source, self.origin.inputs[0], encoding)
            else:
                yield from map(self._named, read_stream(stream, path, self._wanted(), self.reading))

    def _wanted(self) -> Wanted:
        flag = "--text" if self.kind == TEXT else "that these are the columns it was trained on"
        inputs = dict.fromkeys(self.origin.inputs, flag)
        if not self.labelled and not self.reading.header:
            return Wanted(rest=True)
        label = {self.origin.label: "--label"} if self.labelled else {}
        return Wanted({**label, **self.keep, **inputs}, rest=not self.origin.inputs)

    def _named(self, batch: Batch) -> Batch:
        """Without a header, a file of just the inputs has them in order, whatever their numbers."""
        if self.labelled or self.reading.header:
            return batch
        names, columns = list(batch.columns), list(batch.columns.values())
        bare = len(names) == len(self.origin.inputs)
        wanted = replace(self, reading=replace(self.reading, header=True))._wanted()
        found = Wanted(self.keep if bare else wanted.required).locate(names, batch.source)
        found |= {name: at for at, name in enumerate(self.origin.inputs) if bare}
        return replace(batch, columns={name: columns[at] for name, at in found.items()})

    def inputs(self, rows: Rows) -> Any:
        if isinstance(rows, Records) != (self.kind == SEQUENCE):
            raise InputError(f"{rows.source} is not the same kind of file as the first.")
        if isinstance(rows, Records) or self.kind == TABLE:
            return rows
        first, *others = (rows.text(name) for name in self.origin.inputs)
        if not others:
            return first
        texts = (column.cast(pa.string()).fill_null("") for column in (first, *others))
        return arrow.binary_join_element_wise(*texts, "\n")

    def labelled_rows(self, batches: Iterable[Rows]) -> Iterator[tuple[Rows, pa.Array]]:
        """Each batch with its labels as text, less any rows that have no label."""
        lineages, blank = Lineages(self.taxonomy), 0
        for rows in batches:
            if isinstance(rows, Records):
                yield rows, lineages.of(rows)
                continue
            labels = rows.labels(self.origin.label).cast(pa.string())
            blank += labels.null_count
            if labels.null_count < len(labels):
                yield (
                    rows.filter(np.asarray(labels.is_valid())),
                    self._relabelled(labels.drop_null()),
                )
        if blank:
            warn(f"Left out {blank:,} row(s) with nothing in the column {self.origin.label!r}.")

    def examples(self, batches: Iterable[Rows]) -> Examples:
        return ((self.inputs(rows), labels) for rows, labels in self.labelled_rows(batches))

    def _relabelled(self, labels: pa.Array) -> pa.Array:
        if not self.relabel:
            return labels
        encoded = arrow.dictionary_encode(labels)
        names = [self.relabel.get(name, name) for name in encoded.dictionary.to_pylist()]
        try:
            return pa.array(names).take(encoded.indices)
        except pa.ArrowException:
            raise InputError(
                "The model's labels are numbers or booleans, and the file has one that it lacks. "
                "Add new classes to such a model in Python."
            ) from None


def renamings(pairs: Sequence[str] | None, classes: Sequence[Label]) -> dict[str, Label]:
    """From ``OLD=NEW`` flags. Labels may hold ``=`` themselves, so NEW must be a class."""
    names, found = set(map(str, classes)), {}
    for pair in pairs or ():
        cuts = [at for at, mark in enumerate(pair) if mark == "=" and pair[at + 1 :] in names]
        if not cuts:
            raise InputError(
                f"--relabel {pair!r} must be OLD=NEW, where NEW is one of the model's labels."
            )
        found[pair[: cuts[0]]] = pair[cuts[0] + 1 :]
    return dict(found)


def in_slices(rows: Rows, classes: int) -> list[slice]:
    """Few enough rows at a time that their scores for every class fit easily in memory."""
    size = max(2**22 // max(classes, 1), 1)
    return [slice(start, start + size) for start in range(0, len(rows), size)]
