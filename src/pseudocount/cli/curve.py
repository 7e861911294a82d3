from typing import Annotated

from typer import Option

from pseudocount.cli import data_flags, flags
from pseudocount.files.options import ReadOptions


@flags.reads_files
def curve(
    files: flags.Files,
    *,
    x: Annotated[str, Option("--x", metavar="COL", help="The numbers to predict from.")],
    y: Annotated[str, Option("--y", metavar="COL", help="The numbers to predict.")],
    max_degree: Annotated[int, Option(metavar="N", help="The highest degree, up to 30.")] = 8,
    weight_precision: Annotated[
        float | None, Option(metavar="X", help="A fixed prior: 1 / each coefficient's variance.")
    ] = None,
    noise_precision: Annotated[
        float | None, Option(metavar="X", help="With it, 1 / the noise's variance.")
    ] = None,
    mass: data_flags.Mass = 0.95,
    output: flags.OutputFormat = flags.Format.TABLE,
    plot: flags.Plot = None,
    report: flags.Report = None,
    reading: ReadOptions,
) -> None:
    """Find how complex a curve the data support.

    Weighs polynomials of each degree by their evidence, and gives the best one's coefficients.
    JSON and the figure add a predictive band, averaged over the degrees.

    \b
    pseudocount curve yields.csv --x fertiliser --y harvest --plot fit.png
    """
    from pseudocount.analysis.answers import Coverage
    from pseudocount.analysis.curve import CurveModel
    from pseudocount.cli import answering, showing
    from pseudocount.files.tables import read_tables

    model, coverage = (
        CurveModel(x, y, max_degree, weight_precision, noise_precision),
        Coverage(mass),
    )
    showing.check_pictures(plot, report)
    result = model.fit(model.gather(read_tables(files, model.wanted, reading)), coverage)
    answering.save_result(result, plot, report)
    answering.print_result(result, output)
