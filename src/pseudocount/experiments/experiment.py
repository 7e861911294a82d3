"""A whole experiment: every metric in one pass, under one set of rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as arrow

from pseudocount.errors import InputError, noted, warn, warning_once
from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.arms import (
    arms_with_data,
    by_arm,
    control_among,
    naming_a_stray_control,
    only,
    users_of,
    with_users,
)
from pseudocount.experiments.blanks import doubts_about_blanks
from pseudocount.experiments.choice import Choice
from pseudocount.experiments.compare import Comparison, compare_arms
from pseudocount.experiments.design import PERIOD, Design
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.entry import UNDATED
from pseudocount.experiments.history import History
from pseudocount.experiments.lift_prior import LiftPrior
from pseudocount.experiments.logs.accounts import Accounts
from pseudocount.experiments.readings import TableReading
from pseudocount.experiments.split import Split, broken_even_split, checked_split, is_any
from pseudocount.experiments.standings import UNDECIDED, Rules
from pseudocount.experiments.studies import Study, TableStudy
from pseudocount.experiments.tallies import Tallies, check_size
from pseudocount.experiments.trends import Trend, trends_of
from pseudocount.formats import shortened
from pseudocount.metrics import cells
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.grouping import review_labels
from pseudocount.metrics.metric import GOAL, SECONDARY
from pseudocount.metrics.priors import PriorChoice
from pseudocount.metrics.windows import described
from pseudocount.numerics.arrays import Floats


@dataclass(frozen=True)
class Request:
    """How the analyst wants the arms to be compared."""

    coverage: Coverage
    control: object = None
    split: Any = None
    prior: PriorChoice = None
    lift_prior: LiftPrior | None = None
    independent: bool = False


@dataclass(frozen=True)
class Experiment:
    design: Design
    comparisons: Sequence[Comparison]
    split: Split | None
    doubts: Sequence[str] = ()
    """Why the data look unsound, each with the keyword that would settle it."""
    cautions: Sequence[str] = ()
    accounts: Accounts | None = None
    """Of the users and events, if there was a log."""
    period: str | None = None
    """The column that trends are over."""
    is_ramp: bool = False
    """Whether periods were found, over which the split changes."""

    @property
    def is_sound(self) -> bool:
        return not (self.doubts or (self.split and self.split.mismatch))

    @cached_property
    def choice(self) -> Choice | None:
        return Choice.among(self.comparisons) if self.is_sound else None


def run_experiment(study: Study, request: Request) -> Experiment:
    """Warnings are also kept in the result."""
    with warning_once() as cautions:
        experiment = _run(study, request)
    return replace(experiment, cautions=cautions)


def _run(study: Study, request: Request) -> Experiment:
    design = study.design
    if design.own_model and isinstance(study, TableStudy):
        if request.lift_prior:
            raise InputError(f"`lift_prior=` is not available with `{design.own_model}=`.")
        return _withheld_if_unsound(_analysed(design, [study.grouped()], None, request))
    if request.independent:
        tallied = study.tallied()
        reading = TableReading(design, tallied.tallies)
    else:
        reading, tallied = study.read()
    in_log = tallied.accounts is not None
    experiment = _of_reading(reading, request, in_log)
    doubts = [*tallied.doubts, *experiment.doubts]
    for rival, doubt in reading.rivals:
        try:
            with noted([]):
                other = _decisions(_of_reading(rival, request, in_log))
        except InputError:  # too little is left to compare, and so to decide
            other = [each and UNDECIDED for each in _decisions(experiment)]
        if other != _decisions(experiment):
            doubts.append(doubt)
    return _withheld_if_unsound(replace(experiment, doubts=doubts, accounts=tallied.accounts))


def _withheld_if_unsound(experiment: Experiment) -> Experiment:
    if experiment.is_sound:
        return experiment
    return replace(experiment, comparisons=[each.undecided() for each in experiment.comparisons])


def _decisions(experiment: Experiment) -> list[str | None]:
    deciding = (each for each in experiment.comparisons if each.endpoint.role != SECONDARY)
    return [decision for each in deciding for decision in each.table["decision"].to_pylist()]


def _of_reading(reading: TableReading, request: Request, in_log: bool) -> Experiment:
    design, tallies = reading.design, reading.tallies
    _review(design, tallies.parts)
    if reading.is_ramp and request.split is None:
        request = replace(request, split="any")
    experiment = _analysed(design, tallies.parts, tallies, request, in_log)
    comparisons = list(experiment.comparisons)
    if daily := reading.daily:
        pairs = zip(comparisons, daily.tallies.parts, strict=True)
        comparisons = [replace(each, trends=_trends(each, part, daily)) for each, part in pairs]
    dates = (daily or reading).design.dates
    return replace(
        experiment,
        comparisons=comparisons,
        period=dates.column if dates else design.over,
        is_ramp=reading.is_ramp,
    )


def _trends(pooled: Comparison, grouped: Grouped, daily: TableReading) -> list[Trend]:
    """Those of the rows that have a date."""
    rules = replace(pooled.rules, periods=daily.tallies.periods)
    dated = np.flatnonzero(arrow.not_equal(grouped.keys[PERIOD], UNDATED))
    grouped = only(grouped.take(dated), rules.arms)
    try:
        with noted([]):
            if rules.cap:
                grouped = rules.cap.applied(grouped, pooled.metric.subject)[0]
            return trends_of(Analysis(pooled.metric, grouped, daily.design, rules, None))
    except InputError:  # the days are too thin to be compared one by one
        return []


def _analysed(
    design: Design,
    parts: Sequence[Grouped],
    tallies: Tallies | None,
    request: Request,
    in_log: bool = False,
) -> Experiment:
    names = (each.name for each in design.endpoints)
    histories = dict(zip(names, tallies.histories if tallies else (), strict=False))
    assigned = tallies.assigned if tallies else None
    all_arms = (assigned or parts[0]).keys[GROUP].unique().to_pylist()
    check_size(design, GROUP, len(all_arms))
    control = control_among(all_arms, request.control)
    arms = arms_with_data(design, parts, all_arms, control) if assigned else all_arms
    if len(arms) < 2:
        raise InputError(f"There is only one arm, {shortened(arms[0])!r}. Check `by=`.")
    rules = Rules(
        arms,
        arms.index(control),
        request.coverage.mass,
        lift_prior=request.lift_prior,
        independent=request.independent,
        periods=tallies.periods if tallies else (),
    )
    running = tallies.running if tallies and tallies.running else [()] * len(parts)
    comparisons = [
        _compared(endpoint, only(grouped, arms), design, rules, request, histories, looks)
        for endpoint, grouped, looks in zip(design.endpoints, parts, running, strict=True)
    ]
    doubts = list[str]()
    for each in comparisons:
        for doubt in each.doubts:
            if each.endpoint.role == SECONDARY:
                warn(doubt)
            elif doubt not in doubts:
                doubts.append(doubt)
    if tallies:
        doubts += doubts_about_blanks(design.endpoints, tallies.blanks, rules, in_log=in_log)
    split = None
    if request.split is not None and not is_any(request.split):
        seen = _assigned(design, parts[0], assigned, all_arms)
        split = checked_split(request.split, all_arms, all_arms.index(control), *seen)
    elif request.split is None and assigned and not design.metrics[0].IS_SUMMARY:
        sizes, counted = _assigned(design, parts[0], assigned, arms)
        split = broken_even_split(arms, sizes, counted) if counted in ("rows", "users") else None
    return Experiment(design, comparisons, split, doubts)


def _compared(
    endpoint: Endpoint,
    grouped: Grouped,
    design: Design,
    rules: Rules,
    request: Request,
    histories: Mapping[str, History],
    running: Sequence[Grouped],
) -> Comparison:
    """Under the endpoint's own rules, and with each arm's users."""
    is_like_first = (
        endpoint.metric.inferred_from(grouped.stats[METRIC]).KIND == design.metrics[0].KIND
    )
    prior = request.prior if is_like_first else None
    earlier = [f"{endpoint.name!r} in the {described(each)} before" for each in endpoint.earlier]
    rules = replace(
        rules,
        lower_is_better=bool(endpoint.lower_is_better),
        directed=endpoint.lower_is_better is not None,
        min_lift=endpoint.min_lift,
        margin=endpoint.margin,
        goals=design.goals if endpoint.role == GOAL else 1,
        cap=endpoint.cap,
        covariates=[*(f"Column {name!r}" for name in endpoint.adjust), *earlier],
    )
    users, totalled = users_of(design, endpoint.metric, grouped, rules.arms)
    with naming_a_stray_control(users, rules):
        history = histories.get(endpoint.name)
        result = compare_arms(
            endpoint, grouped, design, rules, prior, request.coverage, history, running
        )
    table = with_users(result.table, users, totalled, rules.arms)
    return replace(result, table=table, capped=result.capped or endpoint.capped)


def _review(design: Design, parts: Sequence[Grouped]) -> None:
    for endpoint, grouped in zip(design.endpoints, parts, strict=True):
        if not len(grouped):
            if endpoint.where and not grouped.left_out:
                raise InputError(f"No row with a value passes {endpoint.key('where')}.")
            needed = {*design.keys.values(), *endpoint.value_columns.values()}
            required = {name: "" for name in design.wanted.required if name in needed}
            raise cells.no_rows(grouped.left_out, replace(design.wanted, required=required))
    for key, name in design.keys.items():
        if key not in parts[0].keys:
            continue
        labels = parts[0].keys[key].unique()
        check_size(design, key, len(labels))
        if key != PERIOD:
            review_labels(labels, name)


def _assigned(
    design: Design, first: Grouped, assigned: Grouped | None, arms: list[str]
) -> tuple[Floats, str]:
    """How many were assigned to each arm, whether or not they have a value; and what they are."""
    users, totalled = users_of(design, design.metrics[0], first, arms)
    if totalled or assigned is None:
        return users, totalled or "rows"
    counted = "users" if design.unit or "count" in design.metrics[0].columns else "rows"
    return by_arm(assigned, assigned.stats[METRIC].hits, arms), counted
