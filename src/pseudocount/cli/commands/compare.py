"""``pseudocount compare``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(
    pc.compare,
    common="by outcome successes trials value control guardrail minimise over adjust"
    " log metrics where report output_format",
)
def compare(call: Call, output_format: Output = Format.TABLE) -> None:
    """Analyse an A/B test: which arm is best, by how much, and how surely.

    \b
    pseudocount compare 120/1000 145/1000
    pseudocount compare visits.csv --by variant --outcome bought
    pseudocount compare users.csv --by arm --value spend --over day
    pseudocount compare assigned.csv --by arm --unit user --at time \\
        --log events.csv --metrics metrics.toml
    """
    print_report(call()._report, output_format)
