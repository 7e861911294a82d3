"""``pseudocount predict``."""

import sys
from typing import Annotated, Any

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, flags_of
from pseudocount.cli.output import print_rows

_HELP = "By default a table on a terminal, else CSV; for sequences, QIIME 2's TSV."


@flags_of(pc.predict, common="lines keep top min_probability coverage reasons output_format")
def predict(call: Call, output_format: Annotated[Format | None, _HELP] = None) -> None:
    """Label new texts, table rows or DNA reads, keeping their order.

    \b
    pseudocount predict topics.model inbox.txt --lines --keep text
    pseudocount predict loans.model applications.csv --keep id --reasons 3
    pseudocount predict taxa.model reads.fastq.gz > taxonomy.tsv
    """
    from pseudocount.cli import records

    tables, _, of_reads, _ = call()
    by_rank = call.keywords["ranks"] or call.keywords["names_only"]
    if of_reads and output_format in (None, Format.TABLE) and call.keywords["top"] == 1:
        tables = map(_as_qiime_has_it, tables)
    if output_format is Format.JSON:
        records.write_json(tables)
    elif output_format is Format.TABLE or (not (output_format or of_reads) and sys.stdout.isatty()):
        print_rows(tables, by_rank)
    else:
        separator = "\t" if of_reads and not output_format else ","
        records.write_csv(tables, separator, missing="NA" if by_rank else "")


def _as_qiime_has_it(table: Any) -> Any:
    if table.column_names[:2] != ["Feature ID", "Taxon"]:
        return table
    if "nearest" in table.column_names:
        return table.drop_columns(["label", "probability"])
    return table.select([0, 1, 2])
