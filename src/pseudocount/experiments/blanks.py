"""Blank cells are left out, which is sound only if the arms have them alike."""

from collections.abc import Sequence

import numpy as np

from pseudocount.errors import Remark, warn
from pseudocount.experiments.arms import by_arm
from pseudocount.experiments.conditional import mid_p_below
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.standings import Rules
from pseudocount.formats import shortened
from pseudocount.metrics.blanks import SKIP
from pseudocount.metrics.families import BINOMIAL
from pseudocount.metrics.grouped import Grouped
from pseudocount.metrics.metric import SECONDARY
from pseudocount.metrics.sums import Sums

ALARM = 0.01
"""How often blanks that fall by chance stop a decision. A false alarm costs only a flag."""
_WORTH_SAYING = 0.1
"""From this share on, a mean over the rest may well be taken for a mean over all."""


def doubts_about_blanks(
    endpoints: Sequence[Endpoint], blanks: Grouped, rules: Rules, *, in_log: bool
) -> list[str]:
    """`blanks` has, by each metric's name, the rows or users that lack a value, out of all.

    In a log, a metric with no filter meets the blanks of every other kind of event, and a treatment
    may move their share a little. So only a gap of `_WORTH_SAYING` is a fault there.
    """
    found = {}
    for endpoint in endpoints:
        cells = blanks.stats[endpoint.name]
        # A summary is no single user, so the number of blank ones tests nothing.
        if endpoint.fill is not None or endpoint.metric.IS_SUMMARY or not cells.hits.any():
            continue
        blank = Sums(*(by_arm(blanks, each, rules.arms) for each in (cells.hits, cells.size)))
        if blank.hits.any():
            found[endpoint] = blank
    controls, doubts = np.full(len(rules.arms) - 1, rules.control), list[str]()
    for endpoint, blank in found.items():
        are_expected = in_log and endpoint.where is None
        below = mid_p_below(BINOMIAL, blank[rules.variants], blank[controls])
        p_values = 2 * np.minimum(below, 1 - below)
        column, shares = shortened(endpoint.column), blank.hits / blank.size.clip(1e-9)
        zero, skip = "`fill=0`", f"`fill={SKIP}`"
        if endpoint.place:
            zero, skip = f"{endpoint.key('fill')} = 0", f'fill = "{SKIP}"'
        advice = f"If a blank means 0, give {zero}; to leave such rows out, {skip}."
        is_uneven = p_values.min() * len(p_values) * len(found) < ALARM
        if is_uneven and not (are_expected and np.ptp(shares) < _WORTH_SAYING):
            places = rules.control, int(np.flatnonzero(rules.variants)[p_values.argmin()])
            seen = " and ".join(f"{shares[at]:.1%} of {shortened(rules.arms[at])}" for at in places)
            doubt = Remark(
                f"Column {column!r} is blank in {seen}, so what is left is not alike.", advice
            )
            if endpoint.role == SECONDARY:
                warn(doubt)
            else:
                doubts.append(doubt)
        elif not are_expected and (share := blank.hits.sum() / blank.size.sum()) >= _WORTH_SAYING:
            warn(
                Remark(
                    f"Column {column!r} is {share:.0%} blank, and the rest was compared.", advice
                )
            )
    return doubts
