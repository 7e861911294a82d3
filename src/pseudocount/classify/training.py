"""From what a user chose and the first rows, to a classifier's kind and settings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pseudocount.classify.choices import Choices, no_use
from pseudocount.classify.data.fingerprinted import fingerprinted
from pseudocount.classify.data.inputs import Inputs
from pseudocount.classify.data.kinds import DNA, TABLE, TEXT, Examples
from pseudocount.classify.data.label_sets import holds_lists
from pseudocount.classify.data.origin import Origin
from pseudocount.classify.data.roles import Roles
from pseudocount.classify.features.text.sentences import holds_sentences
from pseudocount.classify.features.vectors.cells import holds_vectors
from pseudocount.classify.prediction.model import Classifier, Settings
from pseudocount.classify.registry import classifier_of
from pseudocount.classify.shards import Shard
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.errors import InputError, warn
from pseudocount.formats import listed, shortened
from pseudocount.io.batch import Batch
from pseudocount.io.frames import coded_columns
from pseudocount.io.options import Wanted, plain_name
from pseudocount.io.parts import parts_of
from pseudocount.io.readers.documents import LABEL, Documents
from pseudocount.io.readers.documents import TEXT as DOCUMENT
from pseudocount.io.readers.sequences import SequenceBatch
from pseudocount.io.seen_inputs import Fingerprints
from pseudocount.io.source import Source
from pseudocount.io.spelling import is_text


@dataclass(frozen=True)
class TrainingPlan:
    inputs: Inputs
    settings: Settings
    source: Source
    batches: Iterator[Batch]
    """The source's own, of which the first may already have been read."""

    @classmethod
    def of(cls, source: Source, roles: Roles, choices: Choices) -> Self:
        documents = any(Path(part.path).is_dir() for part in parts_of(source.paths[:1]))
        text = tuple(roles.text or ([DOCUMENT] if documents else []))
        inputs = _named_inputs(source, replace(roles, text=text), choices)
        origin, wanted = inputs.origin, inputs.wanted()
        if inputs.kind == TABLE:
            required = {**wanted.required, **dict.fromkeys(text, "text"), **choices.column_kinds}
            wanted = replace(wanted, required=required, rest=choices.all_columns)
        batches = source.batches(wanted)
        if (first := next(batches, None)) is None:
            raise InputError("The data have no rows.")

        columns: tuple[str, ...] = ()
        texts = text
        if isinstance(first, SequenceBatch):
            if roles.label:
                raise no_use("label", DNA)
            inputs = replace(inputs, kind=DNA)
            if inputs.taxonomy and choices.rank_names is None:
                choices = replace(choices, rank_names=inputs.taxonomy.rank_names)
        elif roles.taxonomy:
            raise no_use("taxonomy", TEXT if isinstance(first, Documents) else TABLE)
        elif isinstance(first, Documents) and not inputs.kind:
            inputs = replace(inputs, kind=TEXT, origin=replace(origin, inputs=(DOCUMENT,)))
        elif inputs.kind in (None, TABLE):
            others = (*origin.label_columns, origin.weight, origin.unit, *choices.drop)
            used = tuple(name for name in first.columns if name not in others)
            texts, vectors = _texts_and_vectors(first, used, text, choices)
            columns = tuple(name for name in used if name not in (*texts, *vectors))
            untyped = set(columns) - choices.column_kinds.keys()
            coded = (name for name in coded_columns(source.template) if name in untyped)
            choices = replace(choices, vector=vectors, categorical=(*choices.categorical, *coded))
            inputs = replace(inputs, kind=TABLE, origin=replace(origin, inputs=used))

        if text and (unused := [repr(shortened(name, 30)) for name in wanted.passed_over]):
            warn(
                f"Left out the column(s) {listed(unused)}. `all_columns=True` learns from them too."
            )
        if inputs.kind != DNA and (dna := _column_of_dna(first)):
            warn(f"Column {dna!r} looks like DNA. To classify by it, use `sequence={dna!r}`.")
        if inputs.kind == DNA and (origin.unit or origin.over):
            raise InputError("`unit=` and `over=` are not for sequences.")
        date_format = None if inputs.kind == TEXT and origin.over else source.options.date_format
        settings = choices.with_words_read(source.options.encoding).settings(
            str(inputs.kind), columns=columns, text=texts, date_format=date_format
        )
        several = choices.multi_label or origin.label_sep or origin.indicators
        if several or holds_lists(first.columns[origin.label]):
            settings = settings.with_label_sets()
            inputs = replace(inputs, several=True)
        return cls(inputs, settings, source, chain([first], batches))

    @classmethod
    def like(
        cls, model: Classifier[Any], source: Source, roles: Roles, relabel: Sequence[str] | None
    ) -> Self:
        """With a model's own settings. Its labels are read as text."""
        inputs, source = Inputs.of(model, source, roles)
        inputs = inputs.relabelling(relabel, model.classes)
        inputs = replace(inputs, relabel={old: str(new) for old, new in inputs.relabel.items()})
        settings = model.settings
        if inputs.redating:  # nothing that the model counted is used, so nothing need match it
            settings = replace(settings, date_format=source.options.date_format)
            inputs = replace(inputs, redating=None)
        return cls(inputs, settings, source, source.batches(inputs.wanted()))

    def examples(self) -> Examples:
        return self.inputs.examples(self.batches)

    def trained(self) -> Classifier[Any]:
        """On all the rows."""
        inputs, settings, by_file = self.inputs, self.settings, bool(self.source.paths)

        def count(batches: Iterable[Batch]) -> Shard:
            found, examples = Fingerprints(), inputs.examples(batches)
            examples = fingerprinted(examples, found, inputs.kind, inputs.origin, by_file=by_file)
            return Shard(settings, settings.count(examples), found)

        if not self.source.is_shared or settings.half_life:
            counted = count(self.batches)
        elif getattr(settings, "drop_mislabelled", False):
            raise InputError(
                "`drop_mislabelled=True` needs the whole reference. Drop `scheduler=`."
            )
        else:
            counted = self.source.total(count, inputs.wanted())
        return self.model(counted.stats).with_fingerprints(counted.inputs.in_any_order().values())

    def model(self, stats: ClassStats) -> Classifier[Any]:
        if not stats.classes:
            raise InputError("No row has a label. Check `label=`.")
        return classifier_of(self.settings)(self.settings, stats, self.inputs.origin)


def _named_inputs(source: Source, roles: Roles, choices: Choices) -> Inputs:
    """What is known before any row is read. The kind is None if the rows must show it."""
    text, typed = tuple(roles.text), choices.column_kinds
    joint = bool(text and (typed or choices.all_columns))
    origin = Origin(
        LABEL,
        () if joint else text,
        not source.options.no_header,
        weight=roles.weight,
        label_sep=roles.label_sep,
        unit=roles.unit,
        over=roles.over,
    ).labelled_by(roles.label)
    labels = origin.label_columns
    if set(labels) & set(text):
        raise InputError("`label=` and `text=` name the same column.")
    if both := set(text) & set(typed):
        raise InputError(f"Column {min(both)!r} cannot be both text and {typed[min(both)]}.")
    for option, name in ("weight", roles.weight), ("unit", roles.unit):
        if name in (*labels, *text, *typed):
            raise InputError(f"`{option}=` names {name!r}, which has another use.")
    if roles.over in labels:
        raise InputError("`label=` and `over=` name the same column.")
    kind = None if not text else TABLE if joint else TEXT
    if roles.sequence:
        if text or roles.taxonomy:
            raise InputError("`sequence=` goes with `label=`, and not `text=` or `taxonomy=`.")
        kind, origin = DNA, replace(origin, inputs=(roles.sequence,))
    kept = dict.fromkeys(choices.drop, "drop")
    kept |= {name: flag for name, flag in ((roles.unit, "unit"), (roles.over, "over")) if name}
    inputs = Inputs(kind, origin, kept, date_format=source.options.date_format)
    return inputs.with_taxonomy(source, roles.taxonomy)


def _texts_and_vectors(
    first: Batch, used: tuple[str, ...], text: tuple[str, ...], choices: Choices
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A table's columns of each: those that are named so, and those whose cells show it."""
    typed = choices.column_kinds
    named = Wanted(dict.fromkeys(choices.vector, "vector")).locate(used, first.source)
    free = (name for name in used if name not in (*text, *typed))
    vectors = {
        *(used[at] for at in named.values()),
        *(name for name in free if holds_vectors(first.columns[name])),
    }
    plain = {plain_name(name) for name in (*text, *typed, *vectors)}
    untyped = (name for name in used if plain_name(name) not in plain)
    sentences = (name for name in untyped if holds_sentences(first.columns[name]))
    return (*text, *sentences), tuple(vectors)


def _column_of_dna(batch: Batch) -> str | None:
    for name, column in batch.columns.items():
        if is_text(column) and re.fullmatch("(?i)[ACGTUN]{50,}", column[0].as_py() or ""):
            return name
    return None
