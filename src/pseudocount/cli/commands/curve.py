"""``pseudocount curve``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(pc.curve)
def curve(call: Call, output_format: Output = Format.TABLE) -> None:
    """Find how complex a curve the data support.

    Weighs polynomials of each degree by their evidence, and gives the best one's coefficients.
    JSON and the figure add a predictive band, averaged over the degrees.

    \b
    pseudocount curve yields.csv --x fertiliser --y harvest --plot fit.png
    """
    print_report(call()._report, output_format)
