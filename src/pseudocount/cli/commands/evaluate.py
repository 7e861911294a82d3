"""``pseudocount evaluate``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(
    pc.evaluate,
    "classifier",
    common="folds label text positive precision plot report output_format",
)
def evaluate(call: Call, output_format: Output = Format.TABLE) -> None:
    """Measure a model's accuracy, and how well calibrated it is.

    \b
    pseudocount evaluate topics.model later.csv --report accuracy.html
    pseudocount evaluate loans.csv --label repaid --folds 5
    """
    print_report(call()._report, output_format)
