"""``pseudocount explain``."""

import os
import re
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pseudocount.cli import terminal
from pseudocount.cli.flags import Format, OutputFormat, reads_files
from pseudocount.cli.model_flags import ModelFile, Text
from pseudocount.errors import InputError
from pseudocount.files.options import ReadOptions, Wanted

if TYPE_CHECKING:
    from pseudocount.classify.explanation import Explanation
    from pseudocount.cli.inputs import Source

_FILE_NAME = r"-|\S+\.(csv|tsv|txt|jsonl|parquet|xlsx|fa|fasta|fq|fastq)(\.gz)?"
_BAR = 24


@reads_files
def explain(
    model_file: ModelFile,
    given: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="A text, a sequence, COLUMN=VALUE pairs, or a file."),
    ],
    *,
    row: Annotated[int, Option(min=1, metavar="N", help="Which of a file's rows of data.")] = 1,
    top: Annotated[int, Option(min=1, metavar="K", help="Terms to show in a table.")] = 12,
    text: Text = None,
    output_format: OutputFormat = Format.TABLE,
    reading: ReadOptions,
) -> None:
    """Show each word's or column's share of the log odds between the two leading classes."""
    from dataclasses import asdict

    import pyarrow as pa

    from pseudocount.classify.registry import load_classifier
    from pseudocount.cli import records
    from pseudocount.cli.inputs import SEQUENCE, Source

    model = load_classifier(model_file)
    source = Source.for_model(model, reading, text, labelled=False)
    is_file = len(given) == 1 and (os.path.isfile(given[0]) or re.fullmatch(_FILE_NAME, given[0]))  # noqa: PTH113 (a long text is no error here)
    found = model.explain(_from_file(source, given[0], row) if is_file else _typed(source, given))
    if output_format is Format.JSON:
        terms = pa.table({"term": list(found.shares), "share": list(found.shares.values())})
        records.write_json(asdict(found) | {"shares": terms})
    elif output_format is Format.CSV:
        shares = [*found.shares.values(), found.baseline]
        records.write_csv(pa.table({"term": [*found.shares, "(baseline)"], "share": shares}))
    else:
        _print(found, top)
        if model.KIND == SEQUENCE:
            terminal.paragraph(
                "This probability is among the reference's taxa alone. The confidence from "
                "predict also allows for a taxon that it lacks."
            )


def _from_file(source: "Source", path: str, row: int) -> Any:
    passed = 0
    for rows in source.rows([path]):
        if row <= passed + len(rows):
            return source.inputs(rows[row - passed - 1 : row - passed])
        passed += len(rows)
    raise InputError(f"--row {row}: {path} has only {passed:,} rows.")


def _typed(source: "Source", given: list[str]) -> Any:
    from pseudocount.classify.text.terms import as_strings
    from pseudocount.cli.inputs import SEQUENCE, TABLE
    from pseudocount.files.frames import frame_batch
    from pseudocount.files.sequences import Records

    if source.kind != TABLE:
        text = as_strings([" ".join(given)])
        return Records.of(text) if source.kind == SEQUENCE else text
    if stray := [each for each in given if "=" not in each]:
        raise InputError(f"{stray[0]!r} is neither a file nor COLUMN=VALUE.")
    cells, names = dict(each.split("=", 1) for each in given), source.origin.inputs
    found = Wanted(dict.fromkeys(cells, "the spelling")).locate(names, "The model")
    row = dict.fromkeys(names, "") | {names[at]: cells[name] for name, at in found.items()}
    return frame_batch([row], Wanted(rest=True))


def _print(found: "Explanation", top: int) -> None:
    from pseudocount.analysis.wording import probability

    names, shares = zip(*found.leading(top), strict=True)
    widest = max(map(abs, shares)) or 1
    terminal.paragraph(
        f"{found.label} ({probability(found.probability)}), ahead of {found.rival} by "
        f"{found.log_odds:.3f} in log odds. Positive shares favour the first."
    )
    terminal.paragraph()
    bars = ["+-"[share < 0] * round(_BAR * abs(share) / widest) for share in shares]
    terminal.table(
        {"term": names, "share": [f"{share:+.3f}" for share in shares], "": bars}, text=["term", ""]
    )
