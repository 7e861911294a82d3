"""``pseudocount plan``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(
    pc.plan, common="baseline lift users per_day sd arms split power outcome value output_format"
)
def plan(call: Call, output_format: Output = Format.TABLE) -> None:
    """Say how many users and days a test needs, or the smallest lift it can find.

    \b
    pseudocount plan past.csv --value spend --adjust spend_before --lift 3%
    pseudocount plan --baseline 5% --lift 5% --per-day 10000
    pseudocount plan --baseline 42 --sd 130 --lift 3%
    pseudocount plan --baseline 5% --users 50000 --split 90,10
    """
    print_report(call()._report, output_format)
