"""``pseudocount train``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_model


@flags_of(pc.train, "output")
def train(call: Call, output_format: Output = Format.TABLE) -> None:
    """Learn a classifier from labelled texts, table rows or DNA.

    With --text it is a text classifier, given FASTA a sequence classifier, and otherwise a table
    classifier on all the other columns.
    """
    print_model(call, output_format)
