"""``pseudocount predict``."""

import sys
from typing import Annotated

from typer import Option

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, flags_of
from pseudocount.cli.output import print_rows

_HELP = "By default a table on a terminal, else CSV; for sequences, QIIME 2's."


@flags_of(pc.predict)
def predict(
    call: Call, output_format: Annotated[Format | None, Option("--format", help=_HELP)] = None
) -> None:
    """Label new texts, table rows or reads, in their order."""
    from pseudocount.classify.dna.calls import QIIME_COLUMNS
    from pseudocount.cli import records

    tables, _, of_reads = call()
    if of_reads and output_format in (None, Format.TABLE):
        tables = (table.select(QIIME_COLUMNS) for table in tables)
    if output_format is Format.JSON:
        records.write_json(tables)
    elif output_format is Format.TABLE or (not (output_format or of_reads) and sys.stdout.isatty()):
        print_rows(tables)
    else:
        records.write_csv(tables, "\t" if of_reads and not output_format else ",")
