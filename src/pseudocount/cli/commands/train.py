"""``pseudocount train``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_model


@flags_of(
    pc.train,
    "output",
    common="output label text all_columns drop categorical unit over output_format",
)
def train(call: Call, output_format: Output = Format.TABLE) -> None:
    """Learn a classifier from labelled texts, table rows or DNA.

    With --text it is a text classifier, given FASTA a sequence classifier, and otherwise a table
    classifier on all the other columns.

    \b
    pseudocount train messages.csv --label topic --text body -o topics.model
    pseudocount train loans.csv --label repaid -o loans.model
    pseudocount train reference.fasta -o taxa.model
    """
    print_model(call, output_format)
