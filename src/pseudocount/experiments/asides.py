"""Saying so where another way to take a user's rows would tell a different story."""

from pseudocount.errors import InputError, Remark, noted
from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.arms import only
from pseudocount.experiments.history import History
from pseudocount.experiments.standings import BETTER, WORSE, Findings
from pseudocount.formats import number, shortened
from pseudocount.metrics.takes import taken


def aside_of(analysis: Analysis, findings: Findings, history: History) -> str | None:
    """A sentence on the first variant that the other take decides, and decides otherwise."""
    take, rules = history.metric.other_take, analysis.rules
    if not take or not history.has_repeats:
        return None
    metric = taken(history.metric, take)
    try:
        with noted([]):
            grouped = only(history.taken_as(metric), rules.arms)
            other = Analysis(metric, grouped, analysis.design, rules, None).findings()
    except InputError:
        return None
    for at, decision in enumerate(other.standings["decision"]):
        if decision in (BETTER, WORSE) and decision != findings.standings["decision"][at]:
            own, base = other.mean[at], other.mean[rules.control]
            size = f"{number(100 * abs(own / base - 1), 2)}% " if min(own, base) > 0 else ""
            return Remark(
                f"But {metric.described(analysis.design.unit)} is {size}"
                f"{'higher' if own > base else 'lower'} in {shortened(rules.arms[at])}.",
                f"To decide by that, give `take={take}`.",
            )
    return None
