"""`pseudocount.rates`."""

from functools import partial
from typing import Any, Unpack

import pseudocount as pc
from pseudocount.api.functions import tabled
from pseudocount.api.keywords import Column, Data, File, Ranked, Several
from pseudocount.api.keywords import within as check_range
from pseudocount.api.reading import source_of
from pseudocount.errors import InputError


@tabled
def rates(
    frame: Data,
    *,
    by: Several = None,
    adjust: Several = None,
    categorical: Several = None,
    fill: float | str | None = None,
    prior: Any = None,
    prior_by: Column = None,
    within: Column = None,
    unit: Column = None,
    independent: bool = False,
    ahead: float | str | None = None,
    above: float | None = None,
    top_k: int | None = None,
    mass: float = 0.95,
    hdi: bool = False,
    sort: str = "rank",
    reverse: bool = False,
    top: int | None = None,
    state: File | None = None,
    decay: float | None = None,
    again: bool = False,
    renamed: Several = None,
    **options: Unpack[Ranked],
) -> "pc.RatesAnswer":
    """Each group's raw rate, estimate, interval, shrinkage and rank, as a frame like `frame`.

    >>> shops = {"shop": ["a", "b"], "orders": [1, 40], "visits": [1, 48]}
    >>> found = rates(shops, by="shop", successes="orders", trials="visits")
    >>> found["group"], found["raw"][1], found["mean"][0]
    (['b', 'a'], 1.0, 0.82)

    Parameters
    ----------
    frame : FILE...
        Data files, folders or a database URL; - is standard input. Or counts, such as 3/3 or
        a=3/3 b=40/50, or a poll's: yes=480 no=440. Python also takes a frame, an Arrow stream,
        or such counts in a dict or a Series.
    by : COL
        The groups; several columns are crossed. Without it, all rows are one.
    adjust : COL
        What the cases were like, as numbers or categories. Groups are then ranked at one mix of
        cases. Can be repeated.
    categorical : COL
        A column of `adjust=` whose numbers are labels. Can be repeated.
    fill : X|skip
        What a blank outcome, count or value stands for, such as 0; or skip, to leave its row out.
    prior : NAME|A,B
        auto (the default with three groups or more), bda, evidence, uniform, jeffreys, or two
        pseudocounts; for values, MEAN,SD; for categories, NAME=X,NAME=X. Python also takes a
        distribution.
    prior_by : COL
        Numbers that the prior's mean follows.
    within : COL
        The groups' categories, each of which gets a prior of its own.
    unit : COL
        The users, whose rows are not independent. By default, the unit is found in the table.
    independent
        Take every row, trial and event as independent, and values as normal. Seek no unit.
    ahead : N|COL
        Forecast each group's count in its next N trials or units of exposure.
    above : X
        Add the probability that a rate exceeds X.
    top_k : K
        Add the probability of being among the K highest.
    sort : FIELD
        A field, such as lower, raw or group; or input.
    reverse
        Sort the other way.
    top : N
        List only N rows. A table shows 20 by default.
    state : FILE
        Add to the counts in this file, and save them.
    decay : SHARE
        Keep this share of the saved counts.
    renamed : OLD=NEW
        With `state=`: the column that was counted as OLD is now called NEW.
    """
    from pseudocount.api.metric_flags import metric_for
    from pseudocount.api.typed_counts import (
        COUNTS,
        POLL,
        as_typed,
        has_typed_counts,
        is_typed_poll,
        typed_poll,
        typed_rows,
        typed_template,
    )
    from pseudocount.io.frames import coded_columns
    from pseudocount.metrics.blanks import fill_for
    from pseudocount.metrics.clusters.candidates import Unit
    from pseudocount.metrics.coverage import Coverage
    from pseudocount.metrics.grouping import Grouping
    from pseudocount.ranking.adjusted import adjusted_rates, check_adjustable
    from pseudocount.ranking.fits import Asked
    from pseudocount.ranking.forecasts import size_or_column
    from pseudocount.ranking.rates import Listing, estimate_rates
    from pseudocount.ranking.state import Carrying, InputNumbers, with_saved_state
    from pseudocount.ranking.units import can_have_units, total_by_found_unit, total_of_shares
    from pseudocount.report.adjusted import AdjustedReport
    from pseudocount.report.coin import CoinReport
    from pseudocount.report.rates import RatesReport

    check_range("top_k", top_k, 1)
    size, column = size_or_column(ahead)
    source = source_of(as_typed(frame), options)
    report, given = (
        RatesReport,
        {**options, "by": by, "prior_by": prior_by, "within": within, "ahead": column},
    )
    is_typed = is_typed_poll(source) or has_typed_counts(source, given)
    if is_typed_poll(source):
        source, given = typed_poll(source.paths, given), given | POLL
    elif is_typed:
        source = typed_rows(source.paths, given, "group")
        report, given, by = CoinReport, given | COUNTS, ["group"]
    metric = metric_for(given)
    grouping = Grouping(
        metric,
        keys=tuple(dict.fromkeys(map(str, by or ()))),
        prior_by=None if prior_by is None else str(prior_by),
        for_ranking=True,
        within=None if within is None else str(within),
        ahead=column,
        fill=fill_for(metric, fill),
        unit=None if unit is None else Unit(str(unit)),
        adjust=tuple(dict.fromkeys(adjust or ())),
    )
    coverage, listing = Coverage(mass, hdi), Listing(sort, reverse, top)
    asked = Asked(prior, independent, tail=(1 - mass) / 2)
    estimate = partial(estimate_rates, asked=asked, coverage=coverage, listing=listing, ahead=size)
    if unit is not None and (independent or not can_have_units(grouping) or unit in grouping.keys):
        raise InputError(
            "`unit=` names the users within each group, for rates or for means whose noise is not "
            "given. It goes without `independent=`."
        )
    if strays := set(categorical or ()) - set(grouping.adjust):
        raise InputError(f"`categorical=` names {min(strays)!r}, which is not in `adjust=`.")
    if adjust:
        others = {"state": state, "ahead": ahead, "within": within, "prior_by": prior_by}
        check_adjustable(grouping, asked, others)
        source = source.rereadable()
    carrying, inputs = (
        Carrying(state, decay, again, renamed or ()),
        InputNumbers(bool(source.paths)),
    )
    if state is not None:
        source = source.mapped(inputs)
    if grouping.category:
        grouped, grouping = total_of_shares(grouping, source, estimate, independent=independent)
    elif unit is None and grouping.keys and can_have_units(grouping) and not independent:
        grouped, grouping = total_by_found_unit(grouping, source, estimate)
    else:
        grouped = grouping.total(source)
    grouped = with_saved_state(grouped, grouping, inputs.numbers, carrying)
    estimate = partial(estimate, above=above, top_k=top_k)
    if adjust:
        labelled = [*(categorical or ()), *coded_columns(source.template)]
        fair = adjusted_rates(grouped, grouping, source, asked, listing, estimate, labelled)
        return pc.RatesAnswer(AdjustedReport(fair), source.template, grouping.label_columns)
    result = estimate(grouped, grouping)
    if is_typed:
        return pc.RatesAnswer(report(result), typed_template(frame))
    return pc.RatesAnswer(report(result), source.template, grouping.label_columns)
