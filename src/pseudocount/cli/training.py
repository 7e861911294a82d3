"""From the flags of `train` and the first rows, to a classifier's kind and settings."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import chain
from pathlib import Path
from typing import Any

from pseudocount.classify.model import Model, Origin, Settings
from pseudocount.classify.registry import CLASSIFIERS
from pseudocount.classify.stats import Stats
from pseudocount.cli.inputs import SEQUENCE, TABLE, TEXT, Rows, Source
from pseudocount.cli.model_flags import Training
from pseudocount.cluster import sum_over_files
from pseudocount.errors import InputError
from pseudocount.files import folders
from pseudocount.files.options import ReadOptions
from pseudocount.files.sequences import Records
from pseudocount.files.streams import Progress, decoding

_READING_FLAGS = {TEXT: {"label", "text"}, TABLE: {"label", "drop"}, SEQUENCE: {"taxonomy"}}


@dataclass(frozen=True)
class Plan:
    source: Source
    settings: Settings
    rows: Iterator[Rows]

    def model(self, stats: Stats) -> Model[Any]:
        if not stats.classes:
            raise InputError("No row has a label. Check --label.")
        return CLASSIFIERS[self.source.kind or ""](self.settings, stats, self.source.origin)

    def count(self, files: Sequence[str], scheduler: str | None) -> Stats:
        source, settings = self.source, self.settings
        if scheduler is None:
            return settings.count(source.examples(self.rows))
        return sum_over_files(
            lambda path: settings.count(source.examples(source.rows_in(path))), files, scheduler
        )


def plan(
    files: Sequence[str], flags: Training, reading: ReadOptions, progress: Progress | None
) -> Plan:
    documents = Path(folders.expand(files)[0]).is_dir()
    text = tuple(flags.text or ([folders.TEXT] if documents else []))
    origin = Origin(flags.label or folders.LABEL, text, reading.header)
    if origin.label in text:
        raise InputError("--label and --text name the same column.")
    dropped = dict.fromkeys(flags.drop or (), "--drop")
    source = Source(TEXT if text else None, origin, reading, keep=dropped).with_taxonomy(
        flags.taxonomy
    )
    rows = source.rows(files, progress)
    first = next(rows)
    given = {name: value for name, value in asdict(flags).items() if value is not None}
    if isinstance(first, Records):
        source = replace(source, kind=SEQUENCE)
    elif not text:
        columns = tuple(
            name for name in first.columns if name != origin.label and name not in dropped
        )
        source = replace(source, kind=TABLE, origin=replace(origin, inputs=columns))
        given["columns"] = columns
    return Plan(source, _settings(source.kind or "", given, reading), chain([first], rows))


def _settings(kind: str, given: dict[str, Any], reading: ReadOptions) -> Settings:
    build = CLASSIFIERS[kind].SETTINGS
    names = {each.name for each in fields(build)}
    if kind == SEQUENCE and given.get("model") == "auto":
        del given["model"]
    if stray := sorted(given.keys() - names - _READING_FLAGS[kind]):
        hint = " For text, add --text COL." if kind == TABLE else ""
        raise InputError(f"--{stray[0].replace('_', '-')} has no use in a {kind} model.{hint}")
    for name in given.keys() & {"stop_words", "vocabulary"}:
        with decoding(str(given[name]), reading.encoding):
            given[name] = given[name].read_text(reading.encoding).split()
    settings: Settings = build(**{name: given[name] for name in given.keys() & names})
    return settings
