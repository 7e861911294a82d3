from typing import Annotated

from typer import Argument, Option

from pseudocount.cli import data_flags, flags
from pseudocount.errors import InputError
from pseudocount.files.options import ReadOptions


@flags.reads_files
def compare(
    sources: Annotated[
        list[str],
        Argument(
            metavar="FILE... | [NAME=]K/N...",
            help="Data files (- is standard input), or each arm's successes and trials.",
        ),
    ],
    *,
    by: Annotated[str | None, flags.column("The arms.")] = None,
    successes: data_flags.Successes = None,
    trials: data_flags.Trials = None,
    outcome: data_flags.Outcome = None,
    success: data_flags.Success = None,
    events: data_flags.Events = None,
    exposure: data_flags.Exposure = None,
    category: data_flags.Category = None,
    count: data_flags.Count = None,
    value: Annotated[str | None, flags.column("Measurements, whose means are compared.")] = None,
    paired_by: Annotated[str | None, flags.column("What was measured in every arm.")] = None,
    noise_sd: Annotated[
        float | None, Option(metavar="SD", help="The measurements' noise, if it is known.")
    ] = None,
    control: Annotated[
        str | None, Option(metavar="ARM", help="What lift is measured from. The first by default.")
    ] = None,
    lower_is_better: Annotated[
        bool, Option("--lower-is-better", help="The best arm is the lowest, as for faults.")
    ] = False,
    prior: Annotated[
        str | None,
        Option(
            metavar="NAME|A,B",
            help="uniform, jeffreys or two pseudocounts. With --value, the effect's Cauchy scale; "
            "with --noise-sd, MEAN,SD.",
        ),
    ] = None,
    mass: data_flags.Mass = 0.95,
    hdi: data_flags.Hdi = False,
    output: flags.OutputFormat = flags.Format.TABLE,
    plot: flags.Plot = None,
    report: flags.Report = None,
    scheduler: flags.Scheduler = None,
    reading: ReadOptions,
) -> None:
    """Say which arm is best, by how much, and at what risk.

    \b
    pseudocount compare 120/1000 145/1000
    pseudocount compare visits.csv --by variant --outcome bought
    pseudocount compare trial.csv --by drug --value sleep --paired-by patient
    """
    from pseudocount.analysis.answers import Coverage
    from pseudocount.analysis.columns import Columns
    from pseudocount.analysis.compare import compare_arms
    from pseudocount.cli import answering, showing, typed_arms

    named = {
        "by": by,
        "successes": successes,
        "trials": trials,
        "outcome": outcome,
        "success": success,
        "events": events,
        "exposure": exposure,
        "category": category,
        "count": count,
        "value": value,
        "paired_by": paired_by,
    }
    coverage = Coverage(mass, hdi)
    showing.check_pictures(plot, report)
    if by is not None:
        columns = Columns(**named)
        totals = answering.count_rows(sources, columns, reading, scheduler)
    else:
        columns, totals = typed_arms.COLUMNS, typed_arms.totals_of(sources)
        if any(named.values()):
            raise InputError("Column flags go with a file, not with arms typed as K/N.")
    result = compare_arms(
        totals,
        columns,
        prior,
        coverage,
        control=control,
        noise_sd=noise_sd,
        lower_is_better=lower_is_better,
    )
    answering.save_result(result, plot, report)
    answering.print_result(result, output)
