"""``pseudocount changes``."""

from contextlib import suppress

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report
from pseudocount.errors import UnusualPeriodError


@flags_of(
    pc.changes,
    common="over successes trials outcome events value by every check as_of accept holidays"
    " ahead plot report output_format",
)
def changes(call: Call, output_format: Output = Format.TABLE) -> None:
    """Find when a metric changed, and check its newest period.

    \b
    pseudocount changes daily.csv --over day --successes orders --trials visits
    pseudocount changes daily.csv --over day --events orders --by country --check
    pseudocount changes errors.csv --over time --every day --ahead 7
    """
    try:
        print_report(call()._report, output_format)
    except UnusualPeriodError as error:
        with suppress(BrokenPipeError):  # the exit status matters more
            print_report(error.answer._report, output_format)
        raise
