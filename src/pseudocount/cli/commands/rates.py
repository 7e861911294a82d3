"""``pseudocount rates``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(
    pc.rates,
    common="by successes trials outcome events exposure value category adjust top"
    " where plot report output_format",
)
def rates(call: Call, output_format: Output = Format.TABLE) -> None:
    """Estimate and rank rates, allowing for groups with few trials.

    Each group's rate is shrunk towards the overall average: the less data it has, the further.

    \b
    pseudocount rates 3/3
    pseudocount rates sales.csv --by shop --successes orders --trials visits
    pseudocount rates visits.csv --by page --outcome clicked
    pseudocount rates faults.csv --by site --events faults --exposure hours
    pseudocount rates reviews.csv --by product --value stars
    pseudocount rates stays.csv --by hospital --outcome died --adjust age
    """
    print_report(call()._report, output_format)
