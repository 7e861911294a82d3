"""``pseudocount predict``."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Annotated, Any

from typer import Option

from pseudocount.cli import terminal
from pseudocount.cli.flags import Files, Format, Scheduler, column, reads_files
from pseudocount.cli.model_flags import Confidence, ModelFile, Text
from pseudocount.errors import InputError
from pseudocount.files.options import ReadOptions

_MOST_ROWS = 40


@reads_files
def predict(
    model_file: ModelFile,
    files: Files,
    *,
    top: Annotated[int, Option(min=1, metavar="K", help="Give the K likeliest labels.")] = 1,
    min_probability: Annotated[
        float, Option(min=0, max=1, metavar="P", help="Leave the label empty below this.")
    ] = 0,
    keep: Annotated[list[str] | None, column("An input column to copy to the output.")] = None,
    text: Text = None,
    lines: Annotated[
        bool, Option("--lines", help="The input is plain text, one to a line.")
    ] = False,
    confidence: Confidence = None,
    scheduler: Scheduler = None,
    output_format: Annotated[
        Format | None,
        Option(
            "--format", help="By default a table on a terminal, else CSV; for sequences, QIIME 2's."
        ),
    ] = None,
    reading: ReadOptions,
) -> None:
    """Label new texts, table rows or reads, in their order."""
    from pseudocount.classify.registry import load_classifier
    from pseudocount.cli import records
    from pseudocount.cli.inputs import SEQUENCE, Source
    from pseudocount.cli.predictions import QIIME_COLUMNS, Predictor
    from pseudocount.cluster import map_over_files

    model = load_classifier(model_file)
    sequences = model.KIND == SEQUENCE
    if sequences and (top > 1 or min_probability or keep):
        raise InputError(
            "--top, --min-probability and --keep are not for sequences. Use --confidence."
        )
    if not sequences and confidence is not None:
        raise InputError("--confidence is for sequences. Use --min-probability.")
    kept = dict.fromkeys(keep or (), "--keep")
    source = Source.for_model(model, reading, text, labelled=False, keep=kept, lines=lines)
    if lines and kept.keys() - set(source.origin.inputs):
        raise InputError(f"With --lines, the only column to --keep is {source.origin.inputs[0]!r}.")
    predictor = Predictor(model, source, top, min_probability, confidence)
    # A bar would be drawn through the rows if both went to the terminal.
    with (
        nullcontext() if sys.stdout.isatty() else terminal.progress("Predicting", files) as progress
    ):
        tables = predictor.tables(source.rows(files, progress))
        if scheduler:
            tables = chain.from_iterable(
                map_over_files(Predictor.tables_in, predictor, files, scheduler)
            )
        if sequences and output_format in (None, Format.TABLE):
            tables = (table.select(QIIME_COLUMNS) for table in tables)
        if output_format is Format.JSON:
            records.write_json(tables)
        elif output_format is Format.TABLE or (
            not output_format and not sequences and sys.stdout.isatty()
        ):
            _print(tables)
        else:
            records.write_csv(tables, "\t" if sequences and not output_format else ",")


def _print(tables: Iterator[Any]) -> None:
    from pseudocount.analysis.wording import probability, shortened

    shown: list[dict[str, Any]] = []
    total = 0
    for table in tables:
        shown += table[: _MOST_ROWS - len(shown)].to_pylist()
        total += len(table)
    if not shown:
        raise InputError("The input has no rows.")
    numbers = [
        name
        for name, value in shown[0].items()
        if isinstance(value, float) and not name.startswith("label")
    ]

    def cell(name: str, value: Any) -> str:
        if name in numbers:
            return probability(value)
        return "-" if value is None else shortened(str(value), 200)

    columns = {name: [cell(name, row[name]) for row in shown] for name in shown[0]}
    terminal.table(columns, text=[name for name in columns if name not in numbers])
    if total > len(shown):
        terminal.paragraph(f"And {total - len(shown):,} more rows; --format csv has them all.")
