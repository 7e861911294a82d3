"""``pseudocount audit``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import TERMINAL_ROWS, print_report


@flags_of(pc.audit, common="top output_format")
def audit(call: Call, output_format: Output = Format.TABLE) -> None:
    """List the training rows that are most likely to be mislabelled.

    \b
    pseudocount audit topics.model messages.csv --top 20
    """
    print_report(call()._report, output_format, call.keywords["top"] or TERMINAL_ROWS)
