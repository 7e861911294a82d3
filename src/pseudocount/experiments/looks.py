"""An experiment's cells as they stood at the end of each period, and the analysis of each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pseudocount.errors import InputError, Remark, noted, warn
from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.arms import only
from pseudocount.experiments.design import PERIOD
from pseudocount.experiments.history import History
from pseudocount.experiments.periods import Noise, noise_of_running
from pseudocount.metrics.co_moments import SIZE
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, positions
from pseudocount.metrics.priors import PriorChoice
from pseudocount.numerics.arrays import Floats


def looks_of(
    whole: Analysis, uncapped: Grouped, history: History | None, prior: PriorChoice
) -> Iterator[tuple[int, Analysis | None]]:
    """Each period's place, and the analysis of what was known by then, if that was enough.

    The cap, the slopes, the prior and the variance model are all learned afresh.
    """
    if history and history.metric.HAS_CURVE and history.rows.entered is None:
        warn(
            Remark(
                f"The table does not say when each {history.metric.subject!r} became known, so "
                "only the last look is given.",
                "With `log=`, every look is.",
            )
        )
        yield len(whole.rules.periods) - 1, whole
        return
    known = history.looks() if history and history.changes_later else _prefixes(whole, uncapped)
    look, grouped = next(known)
    for following in known:
        yield look, analysed(whole, grouped, prior) if grouped else None
        look, grouped = following
    yield look, whole


def running_looks(
    last: Analysis, running: Sequence[Grouped], prior: PriorChoice
) -> list[tuple[int, Analysis | None]]:
    """The same for running totals. Each look's noise is what the path of its lift shows so far."""
    looks = [*(analysed(last, each, prior) for each in running[:-1]), last]
    paths: dict[tuple[str, bool], list[Floats]] = {}
    for look in looks:
        if not look or look.rules.independent or not (known := look.measured).any():
            continue
        likelihood, unit = look.likelihood(*(each[known] for each in look.estimates))
        lifts = np.transpose(likelihood.rough())
        rows = (look.rows + look.rows[look.rules.control]) / (2 * look.sums.arm.strata[0].clip(1))
        noises = []
        for at, lift, is_relative in zip(np.flatnonzero(known), lifts, np.isnan(unit), strict=True):
            path = paths.setdefault((look.rules.arms[at], is_relative), [])
            path.append(lift)
            noises.append(noise_of_running(*np.transpose(path), rows_in_a_cell=rows[at]))
        look.noise_so_far = Noise._make(map(np.concatenate, zip(*noises, strict=True)))
    return list(enumerate(looks))


def analysed(like: Analysis, grouped: Grouped, prior: PriorChoice) -> Analysis | None:
    """Other cells under the same rules, for the arms that they have; or None if too few."""
    design, rules, metric = like.design, like.rules, like.metric
    sized = grouped.keys[GROUP].filter(grouped.stats[METRIC].totals()[:, SIZE] > 0)
    present = set(sized.unique().to_pylist())
    arms, control = [arm for arm in rules.arms if arm in present], rules.arms[rules.control]
    if control not in arms or len(arms) < 2:
        return None
    grouped = only(grouped, arms)
    rules = replace(rules, arms=arms, control=arms.index(control))
    try:
        with noted([]):  # What is worth a warning is so of the whole.
            if rules.cap:
                grouped = rules.cap.applied(grouped, metric.subject)[0]
            return Analysis(metric, grouped, design, rules, prior)
    except InputError:
        return None


def _prefixes(whole: Analysis, grouped: Grouped) -> Iterator[tuple[int, Grouped | None]]:
    periods, cap = whole.rules.periods, whole.rules.cap
    if cap and cap.is_percentile:
        grouped = cap.coarsened(grouped, positions(grouped.keys[PERIOD], periods))
    period = positions(grouped.keys[PERIOD], periods)
    for look in np.unique(period).tolist():
        yield look, grouped.take(np.flatnonzero(period <= look))
