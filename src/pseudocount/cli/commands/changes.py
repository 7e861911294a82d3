"""``pseudocount changes``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(pc.changes)
def changes(call: Call, output_format: Output = Format.TABLE) -> None:
    """Find when a rate, a count or a mean shifted.

    \b
    pseudocount changes daily.csv --over day --successes orders --trials visits
    pseudocount changes faults.csv --over week --events faults
    pseudocount changes calls.csv --over day --value minutes
    """
    print_report(call()._report, output_format)
