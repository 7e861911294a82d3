"""``pseudocount inspect``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(pc.inspect, common="top output_format")
def inspect(call: Call, output_format: Output = Format.TABLE) -> None:
    """Describe a model, and list each class's most predictive terms.

    \b
    pseudocount inspect topics.model --top 5
    """
    print_report(call()._report, output_format)
