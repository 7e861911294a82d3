"""``pseudocount explain``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report

_TERMS = 12


@flags_of(pc.explain, common="row top positive output_format")
def explain(call: Call, output_format: Output = Format.TABLE) -> None:
    """Show how much each word or column contributed to a prediction.

    \b
    pseudocount explain topics.model "Where is my parcel?"
    pseudocount explain loans.model income=21000 purpose=car
    pseudocount explain loans.model applications.csv --row 12
    """
    from pseudocount.report.explanation import ExplanationReport

    print_report(ExplanationReport(call(top=None)), output_format, call.keywords["top"] or _TERMS)
