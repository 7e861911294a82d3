from pathlib import Path
from typing import Annotated

from typer import Option

from pseudocount.cli import data_flags, flags
from pseudocount.files.options import ReadOptions


@flags.reads_files
def rates(
    files: flags.Files,
    *,
    by: Annotated[str | None, flags.column("The groups. Without it, all rows are one.")] = None,
    successes: data_flags.Successes = None,
    trials: data_flags.Trials = None,
    outcome: data_flags.Outcome = None,
    success: data_flags.Success = None,
    events: data_flags.Events = None,
    exposure: data_flags.Exposure = None,
    category: data_flags.Category = None,
    count: data_flags.Count = None,
    prior: Annotated[
        str | None,
        Option(
            metavar="NAME|A,B",
            help="auto (the default with three groups or more), evidence, uniform, jeffreys, "
            "or two pseudocounts.",
        ),
    ] = None,
    prior_by: Annotated[str | None, flags.column("Numbers that the prior's mean follows.")] = None,
    above: Annotated[
        float | None, Option(metavar="X", help="Add the probability that a rate exceeds X.")
    ] = None,
    mass: data_flags.Mass = 0.95,
    hdi: data_flags.Hdi = False,
    sort: Annotated[
        str, Option(metavar="FIELD", help="A field, such as lower, raw or group; or input.")
    ] = "rank",
    reverse: Annotated[bool, Option("--reverse", help="Sort the other way.")] = False,
    top: Annotated[
        int | None, Option(metavar="N", help="List only N rows. A table shows 20 by default.")
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="FILE", help="Add to the counts in this file, and save them.")
    ] = None,
    decay: Annotated[
        float | None, Option(metavar="SHARE", help="Keep this share of the saved counts.")
    ] = None,
    output: flags.OutputFormat = flags.Format.TABLE,
    plot: flags.Plot = None,
    report: flags.Report = None,
    scheduler: flags.Scheduler = None,
    reading: ReadOptions,
) -> None:
    """Estimate and rank rates, fairly to groups with few trials.

    Each group's rate is drawn towards the rest, by as much as its own data leave in doubt.

    \b
    pseudocount rates sales.csv --by shop --successes orders --trials visits
    pseudocount rates visits.csv --by page --outcome clicked
    pseudocount rates faults.csv --by site --events faults --exposure hours
    """
    from pseudocount.analysis.answers import Coverage
    from pseudocount.analysis.columns import Columns
    from pseudocount.analysis.rates import Listing, estimate_rates
    from pseudocount.analysis.state import carried
    from pseudocount.cli import answering, showing

    columns = Columns(
        by=by,
        successes=successes,
        trials=trials,
        outcome=outcome,
        success=success,
        events=events,
        exposure=exposure,
        category=category,
        count=count,
        prior_by=prior_by,
    )
    coverage, listing = Coverage(mass, hdi), Listing(sort, reverse, top)
    showing.check_pictures(plot, report)
    counted = answering.count_rows(files, columns, reading, scheduler)
    with carried(state, counted, columns, decay) as totals:
        result = estimate_rates(totals, columns, prior, coverage, listing, above)
        answering.save_result(result, plot, report, top)
    answering.print_result(result, output, top)
