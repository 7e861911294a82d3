"""What to do about an experiment, in a few sentences. The advice comes first."""

import math
from collections.abc import Iterator

from pseudocount import formats
from pseudocount.errors import Remark
from pseudocount.experiments.choice import Case, Choice, Outcome
from pseudocount.experiments.compare import Comparison
from pseudocount.experiments.experiment import Experiment
from pseudocount.experiments.split import Split
from pseudocount.experiments.standings import BETTER, ENDS, SAME, UNDECIDED, WORSE
from pseudocount.experiments.trends import Stretch, Trend
from pseudocount.formats import capitalised, compact, listed, probability, shortened
from pseudocount.metrics.metric import GUARDRAIL, SECONDARY
from pseudocount.report.phrases import (
    Row,
    directed,
    lift_of,
    looks_of,
    measure_of,
    movement,
    name_of,
    subject_of,
    variants,
    with_interval,
)

_TOLD = 3
"""How many variants, or segments, are told of one by one."""


def verdict(experiment: Experiment) -> str:
    """The headline. Its first sentence names the `choice`, if there is one."""
    first, *others = experiment.comparisons
    if (choice := experiment.choice) is None:
        sentences = _unsound(experiment)
    else:
        arm = choice.cases[0].arm
        sentences = [
            *_advice(choice, experiment),
            *(_cases(choice, experiment) if others else standings(first)),
            *_design(experiment),
            *_trends(experiment),
            *(each.aside for each in experiment.comparisons if each.aside),
            *_close_rivals(choice, experiment),
            *(_possible_harms(experiment, arm) if choice.outcome is Outcome.CHOOSE else []),
            *_harmed_segments(experiment, choice),
        ]
    return Remark.joined(sentences)


def doubts_of(experiment: Experiment) -> list[str]:
    """The part of the headline that tells against taking the arms' table as it stands."""
    if (choice := experiment.choice) is None:
        return [" ".join(_unsound(experiment))]
    asides = (each.aside for each in experiment.comparisons if each.aside)
    return [*_trends(experiment), *asides, *_harmed_segments(experiment, choice)]


def standings(result: Comparison) -> list[str]:
    """How each variant stands on one metric."""
    rows = variants(result)
    order = {BETTER: 0, WORSE: 1, UNDECIDED: 3}
    rows.sort(key=lambda row: (order.get(row["decision"], 2), -row["prob_best"]))
    told = rows if len(rows) <= _TOLD else rows[:1]
    sentences = [_standing(result, row, row is told[0]) for row in told]
    for decision, words in (BETTER, "Also better"), (WORSE, "Worse"):
        if others := [row["group"] for row in rows[len(told) :] if row["decision"] == decision]:
            names = [name_of(result, group) for group in others]
            sentences.append(f"{words} than {name_of(result, result.control)}: {listed(names)}.")
    return sentences + _first_decision(result, rows[0])


def _unsound(experiment: Experiment) -> list[str]:
    if experiment.split and experiment.split.mismatch:
        return [mismatch(experiment.split), *experiment.doubts]
    return ["No choice: the data look unsound.", *experiment.doubts] if experiment.doubts else []


def _advice(choice: Choice, experiment: Experiment) -> list[str]:
    """A harmed guardrail is no trade-off to weigh, whatever else was gained."""
    unfit = [
        case for case in choice.cases if any(each.endpoint.role == GUARDRAIL for each in case.harms)
    ]
    if not unfit:
        return [_outcome(choice, experiment)]
    names = listed([name_of(experiment.comparisons[0], case.arm) for case in unfit], "or")
    warning = f"Do not ship {names}: {'it' if len(unfit) == 1 else 'each'} harms a guardrail."
    if choice.outcome is Outcome.TRADE_OFF and len(unfit) == len(choice.cases):
        return [warning]
    return [_outcome(choice, experiment), warning]


def _outcome(choice: Choice, experiment: Experiment) -> str:
    first = experiment.comparisons[0]

    def named(outcome: Outcome) -> list[str]:
        return [name_of(first, arm) for arm in choice.arms(outcome)]

    leader = name_of(first, choice.cases[0].arm)
    settled = {
        Outcome.CHOOSE: f"Choose {leader}.",
        Outcome.KEEP: f"Keep {name_of(first, choice.control)}.",
        Outcome.ANY_WILL_DO: "Any arm will do.",
        Outcome.MARGIN_OPEN: f"No choice yet: {leader} has not cleared a guardrail.",
        Outcome.DIRECTION_NEEDED: f"Check a guardrail before choosing {leader}.",
    }
    if choice.outcome in settled:
        return settled[choice.outcome]
    if choice.outcome is Outcome.TRADE_OFF:
        arms = named(Outcome.TRADE_OFF)
        subject = "it" if len(arms) == 1 else "each"
        return f"Do not ship {listed(arms, 'or')} yet: {subject} both gains and loses."
    if len(experiment.comparisons) > 1:
        return "Undecided: no arm is clearly better."
    if len(choice.cases) > 1:
        losers = named(Outcome.KEEP)
        return "No arm is clearly best" + (f"; drop {listed(losers)}." if losers else ".")
    return "Undecided so far." if first.trace else "Undecided: neither arm is clearly better."


def _cases(choice: Choice, experiment: Experiment) -> list[str]:
    """A sentence or more for each variant that has moved a metric."""
    first = experiment.comparisons[0]
    control = name_of(first, choice.control)
    sentences = [
        Remark(
            f"Against {control}, {name_of(first, case.arm)} {'. It '.join(said)}.",
            "Say which way is better, with `minimise=` or `maximise=`." if case.moved else "",
        )
        for case in choice.cases
        if (said := list(_findings(case)))
    ]
    more = [f"The table has {len(sentences) - _TOLD} more."] if len(sentences) > _TOLD else []
    return [*sentences[:_TOLD], *more]


def _findings(case: Case) -> Iterator[str]:
    def moves(results: list[Comparison]) -> str:
        return listed([f"{_subject(r)} is {movement(r, r.row(case.arm))}" for r in results])

    if case.gains:
        yield f"is better: {moves(case.gains)}"
    if case.harms:
        yield f"is worse: {moves(case.harms)}"
    for each in case.within_margins:
        if _is_clearly_worse(each, case.arm):
            yield f"does harm within the {_margin(each)} margin: {moves([each])}"
    for each in case.open_margins if case.gains else ():
        yield f"must rule out {_margin(each)} of harm, and {_worst(each, case.arm)}"
    if case.moved:
        yield f"moves a guardrail: {moves(case.moved)}"


def _margin(result: Comparison) -> str:
    return f"{compact(100 * (result.rules.margin or 0))}%"


def _is_clearly_worse(result: Comparison, arm: str) -> bool:
    _, lower, upper, _ = lift_of(result, result.row(arm))
    return lower > 0 if result.rules.lower_is_better else upper < 0


def _design(experiment: Experiment) -> list[str]:
    """What was read from the columns that no flag names."""
    design, sentences = experiment.design, []
    if design.cluster:
        sentences.append(
            f"The rows of each {shortened(design.cluster.name, 60)} keep to one arm, so that is "
            "taken as the unit that was assigned."
        )
    if design.dates:
        why = "The split changes, so the arms" if experiment.is_ramp else "The arms"
        sentences.append(f"{why} are compared within each {shortened(design.dates.column)}.")
    return sentences


def _trends(experiment: Experiment) -> list[str]:
    several = len(experiment.comparisons) > 1 or len(experiment.comparisons[0].variants) > 1
    sentences = []
    for result in experiment.comparisons:
        for trend in result.trends if result.endpoint.role != SECONDARY else ():
            which = f" of {name_of(result, trend.arm)} on {_subject(result)}" if several else ""
            early, late = (
                _stretch(experiment.period, each, trend) for each in (trend.early, trend.late)
            )
            way = "fading" if trend.is_fading else "growing"
            sentences.append(f"The lift{which} is {way}: {early}, and {late}.")
    return sentences[:_TOLD]


def _stretch(column: str | None, stretch: Stretch, trend: Trend) -> str:
    first = formats.named(stretch.first, column)
    span = f"at {first}" if stretch.first == stretch.last else f"from {first} to {stretch.last}"
    return f"{directed(stretch.lift, trend.is_relative)} {span}"


def _close_rivals(choice: Choice, experiment: Experiment) -> list[str]:
    if len(winners := choice.arms(Outcome.CHOOSE)) < 2:
        return []
    goal = choice.cases[0].gains[0]
    if (chance := goal.row(winners[0])["prob_best"]) >= goal.rules.mass:
        return []
    leader, *rivals = (name_of(goal, arm) for arm in winners)
    where = f" on {_subject(goal)}" if len(experiment.comparisons) > 1 else ""
    return [
        f"{listed(rivals, 'or')} may be as good: {leader} is best{where} with probability "
        f"{probability(chance)}."
    ]


def _possible_harms(experiment: Experiment, arm: str) -> list[str]:
    """Of the guardrails that have no margin, and so have ruled nothing out."""
    harms = [
        _worst(each, arm)
        for each in experiment.comparisons
        if each.endpoint.role == GUARDRAIL and each.row(arm)["decision"] == UNDECIDED
    ]
    advice = "`margin=` says how much harm to rule out."
    return [Remark(f"But {listed(harms)}.", advice)] if harms else []


def _worst(result: Comparison, arm: str) -> str:
    _, lower, upper, relative = lift_of(result, result.row(arm))
    if not result.rules.directed:
        ends = f"from {directed(lower, relative)} to {directed(upper, relative)}"
    else:
        worst = upper if result.rules.lower_is_better else lower
        ends = ("up to " if math.isfinite(worst) else "") + directed(worst, relative)
    return f"{_subject(result)} may be {ends}"


def _harmed_segments(experiment: Experiment, choice: Choice) -> list[str]:
    """Lifts are shrunk towards each other, which keeps many segments from giving false alarms."""
    if choice.outcome is Outcome.KEEP:
        return []
    arm = choice.cases[0].arm
    harmed = [
        (row["prob_beats_control"], result, row)
        for result in experiment.comparisons
        if result.segments and result.endpoint.role != SECONDARY and result.rules.directed
        for row in result.segments.to_pylist()
        if row["group"] == arm and row["prob_beats_control"] < result.rules.risk / 2
    ]
    harmed.sort(key=lambda each: each[0])
    told = [
        f"{formats.named(row['segment'], experiment.design.within)}, where {_subject(result)} is "
        + with_interval(*(row[f"relative_lift{end}"] for end in ENDS))
        for _, result, row in harmed[:_TOLD]
    ]
    more = [f"{len(harmed) - _TOLD} more"] if len(harmed) > _TOLD else []
    name = name_of(experiment.comparisons[0], arm)
    return [f"But {name} does harm in {'; and in '.join(told + more)}."] if told else []


def _subject(result: Comparison) -> str:
    return shortened(subject_of(result), 30)


def mismatch(split: Split) -> str:
    seen = listed([compact(each) for each in split.seen])
    planned = listed([compact(each) for each in (split.planned * split.seen.sum()).round()])
    chance = f"p = {split.p_value:.1g}" if split.p_value > 1e-300 else "p < 1e-300"
    which = "an even split" if split.is_assumed else "the split"
    advice = "If no even split was planned, give `split=any`." if split.is_assumed else ""
    counts = f"The arms have {seen} {split.counted}, where {which} would give {planned} ({chance})."
    decision = "Do not trust this test: there is a sample ratio mismatch."
    return Remark.joined([decision, counts, Remark("Find the cause first.", advice)])


def _standing(result: Comparison, row: Row, first: bool) -> str:
    arm, control = name_of(result, row["group"]), name_of(result, result.control)
    subject = capitalised(measure_of(result)) if first else "It"
    sentence = f"{subject} is {movement(result, row)} in {arm} than in {control}"
    if row["decision"] == SAME and result.rules.min_lift:
        margin = compact(100 * result.rules.min_lift)
        return f"{sentence}, which is within the ±{margin}% that does not matter."
    if row["group"] in result.findings.swayed:
        return f"{sentence}."
    if result.trace:
        return f"{sentence}, allowing for repeated checks."
    chance, way = (
        probability(row["prob_beats_control"]),
        "better" if result.rules.directed else "higher",
    )
    return f"{sentence}, and {arm} is {way} with probability {chance}."


def _first_decision(result: Comparison, row: Row) -> list[str]:
    looks = looks_of(result, row["group"])
    first = next((look for look in looks if look["decision"] != UNDECIDED), None)
    if first and len(looks) > 1:
        period = formats.named(first["period"], result.design.over)
        state = "the same" if first["decision"] == SAME else first["decision"]
        return [f"{name_of(result, row['group'])} was first clearly {state} at {period}."]
    return []
