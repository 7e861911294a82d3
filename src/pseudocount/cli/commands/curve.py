"""``pseudocount curve``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_report


@flags_of(
    pc.curve,
    common="x y outcome successes trials events exposure categorical max_degree"
    " plot report output_format",
)
def curve(call: Call, output_format: Output = Format.TABLE) -> None:
    """Find the degree of a curve, or which columns predict a number or a rate.

    Gives each degree's probability, and the coefficients of the likeliest.
    JSON and the figure add a prediction interval, averaged over the degrees.
    With several --x, gives the probability that each belongs, and its coefficient.

    \b
    pseudocount curve yields.csv --x fertiliser --y harvest --plot fit.png
    pseudocount curve homes.csv --x area --x age --x district --y price
    pseudocount curve stays.csv --x age --x ward --outcome died
    pseudocount curve policies.csv --x age --events claims --exposure years
    """
    print_report(call()._report, output_format)
