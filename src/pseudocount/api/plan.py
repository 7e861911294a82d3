"""`pseudocount.plan`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

import pseudocount as pc
from pseudocount.api.functions import public
from pseudocount.api.keywords import Column, Data, File, Measured
from pseudocount.api.reading import source_of
from pseudocount.errors import InputError

_OF_THE_TEST = {"lift", "users", "scaled", "arms", "split", "goals", "power", "per_day", "mass"}
_OF_THE_TEST |= {"report", "title"}
"""The other keywords are about the past data, or stand in for them."""


@public
def plan(
    frame: Data = None,
    *,
    baseline: float | str | None = None,
    lift: float | str | None = None,
    users: float | None = None,
    scaled: bool = False,
    arms: int = 2,
    split: Any = None,
    goals: int = 1,
    power: float = 0.8,
    per_day: float | None = None,
    mass: float = 0.95,
    by: Column = None,
    control: object = None,
    report: File | None = None,
    title: str | None = None,
    **options: Unpack[Measured],
) -> "pc.PlanAnswer":
    """The users and days that a test needs, or the lift it can find, for one look or many.

    >>> needs = plan(baseline="5%", lift="5%", per_day=10_000)
    >>> needs.users_per_arm, needs.days
    (122124, 25)
    >>> round(plan(baseline="5%", users=244_248).smallest_lift, 4)
    0.05
    >>> past = plan({"spend": [0, 0, 10, 30]}, value="spend", lift="10%")
    >>> past.baseline, round(past.sd, 2), past.users_per_arm
    (10.0, 14.14, 3472)

    Parameters
    ----------
    frame : FILE...
        Past data, which give each metric's baseline and SD. Python also takes a frame or an Arrow
        stream.
    baseline : X
        In place of a file: the control's rate, such as 5%; or with `sd=`, its mean.
    lift : X
        The smallest relative change worth finding, such as 5%.
    users : N
        In place of `lift=`: the users of all the arms together, to get the smallest lift.
    sd : X|COL
        The standard deviation between users; or with a file, the column of each `mean=`'s.
    scaled
        The lift multiplies each value, and so the SD too. By default a rise does so where the SD
        is large beside the mean, as with spend.
    arms : N
        How many there are, with the control.
    split : W,W...
        The arms' shares of the users, the control first, such as 90,10. Equal by default.
    goals : N
        How many metrics can decide the test. They share the error rate.
    power : P
        The probability of finding the lift, if it is there.
    per_day : N
        New users a day, in all the arms together.
    by : COL
        The arms, if the past data have any.
    control : ARM
        The arm that gives the baseline.
    unit : COL
        The users, whose rows are added up first.
    value : COL
        Measurements, whose means will be compared.
    lower_is_better
        Plan for a fall, as for faults.
    """
    given = {**locals(), **options}
    from pseudocount.api.studies import study_of
    from pseudocount.experiments.plan import Plan, weights_of
    from pseudocount.experiments.plan_baselines import OneArm, baselines_of
    from pseudocount.metrics.metric import GOAL
    from pseudocount.metrics.percentages import number_of, share_of
    from pseudocount.report.plan import PlanReport

    if (frame is None) == (baseline is None) or (lift is None) == (users is None):
        raise InputError(
            "Give either a file of past data or `baseline=`; and either `lift=` (as 5% or 0.05) "
            "to get the users, or `users=` to get the smallest lift."
        )
    change = None if lift is None else share_of("lift", lift)
    weights = weights_of(split, arms)
    test = partial(Plan, users=users, weights=weights, power=power, per_day=per_day, mass=mass)
    if frame is None:
        level, sd = number_of("baseline", baseline)[0], _typed_sd(given)
        typed = test(baseline=level, lift=change, sd=sd, scaled=scaled, goals=goals)
        return pc.PlanAnswer(PlanReport([typed]))

    source = source_of(frame, options)
    if not by:
        if control is not None or options.get("exclude") is not None:
            raise InputError("`control=` and `exclude=` name arms, so they need `by=`.")
        source, given = source.mapped(OneArm()), given | {"by": OneArm.column}
    study = study_of(source, given)
    found, plans = baselines_of(study, control), []
    for each in found:
        if each.endpoint.role != GOAL:
            continue
        own = -abs(change) if change and each.endpoint.lower_is_better else change
        each.check_goal(own)
        plans.append(
            test(
                baseline=each.mean,
                lift=own,
                sd=None if each.is_rate else each.sd,
                scaled=scaled and not each.is_rate,
                goals=max(goals, study.design.goals),
                variance_factor=each.variance_factor,
            )
        )
    return pc.PlanAnswer(PlanReport(plans, found), source.template)


def _typed_sd(given: Mapping[str, Any]) -> float | None:
    """With no file, `sd` is a number, and no keyword can be about the data."""
    for name in sorted(given.keys() - _OF_THE_TEST - {"options", "baseline", "sd"}):
        if given[name] is not None and given[name] is not False:
            raise InputError(f"`{name}=` is about past data. Give them in place of `baseline=`.")
    if given.get("sd") is None:
        return None
    try:
        [sd] = map(float, given["sd"])
    except ValueError:
        raise InputError("With `baseline=`, `sd=` takes one number.") from None
    return sd
