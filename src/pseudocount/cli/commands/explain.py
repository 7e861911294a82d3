"""``pseudocount explain``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report

_TERMS = 12


@flags_of(pc.explain)
def explain(call: Call, output_format: Output = Format.TABLE) -> None:
    """Show each word's or column's share of the log odds between the two leading classes."""
    from pseudocount.report.explanation import ExplanationReport

    print_report(ExplanationReport(call(top=None)), output_format, call.keywords["top"] or _TERMS)
