"""``pseudocount drift``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(pc.drift, common="min_distance plot report output_format")
def drift(call: Call, output_format: Output = Format.TABLE) -> None:
    """Say which columns or words have moved since training. Needs no labels.

    \b
    pseudocount drift loans.model applications.csv --report drift.html
    """
    print_report(call()._report, output_format)
