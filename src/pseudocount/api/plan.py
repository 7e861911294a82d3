"""`pseudocount.plan`."""

import pseudocount as pc
from pseudocount.api.functions import public


@public
def plan(
    *,
    baseline: float | str,
    lift: float | str,
    sd: float | None = None,
    arms: int = 2,
    power: float = 0.8,
    per_day: float | None = None,
    mass: float = 0.95,
) -> "pc.PlanAnswer":
    """The users and days that a test needs, for one look and under monitoring.

    >>> needs = plan(baseline="5%", lift="5%", per_day=10_000)
    >>> needs.users_per_arm, needs.days
    (122124, 25)

    Parameters
    ----------
    baseline : X
        The control's rate, such as 5%; or with `sd=`, its mean.
    lift : X
        The smallest relative change worth finding, such as 5%.
    sd : X
        For a mean: the standard deviation between users.
    arms : N
        How many there are, with the control.
    power : P
        The probability of finding the lift, if it is there.
    per_day : N
        New users a day, in all the arms together.
    """
    from pseudocount.experiments.plan import Plan
    from pseudocount.report.plan import PlanReport

    return pc.PlanAnswer(PlanReport(Plan.of(baseline, lift, sd, arms, power, per_day, mass)))
