"""Which arms there are to compare, which is the control, and how many users each has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError, Remark, warn
from pseudocount.experiments.design import Design
from pseudocount.experiments.standings import Rules
from pseudocount.formats import shortened
from pseudocount.io.spelling import label_of
from pseudocount.metrics.base import Estimand, count_column
from pseudocount.metrics.co_moments import SIZE
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, positions
from pseudocount.numerics.arrays import Floats

_CONTROLS = ("ctrl", "baseline", "holdout", "placebo")
TOTALS_A_ROW, _FEW_ROWS = 50, 1000
"""Rows of more trials than this, if there are few of them, are totals rather than users."""


def by_arm(grouped: Grouped, values: Floats, arms: Sequence[str]) -> Floats:
    """The sum of the cells' values for each of these arms."""
    arm = np.asarray(arrow.index_in(grouped.keys[GROUP], pa.array(arms)).fill_null(len(arms)))
    return np.bincount(arm, values, len(arms))[: len(arms)].astype(np.float64)


def control_among(arms: Sequence[str], given: object) -> str:
    if given is None:
        if named := [name for name in arms if name.casefold() == "control"]:
            return named[0]
        likely = [name for name in arms if name.casefold() in _CONTROLS]
        if likely and arms[0] not in likely:
            warn(
                Remark(
                    f"Lifts are against {shortened(arms[0])!r}, the first arm.",
                    f"To measure them from {likely[0]!r}, give `control={likely[0]}`.",
                )
            )
        return arms[0]
    if (control := label_of(given)) not in arms:
        shown = ", ".join(repr(shortened(name)) for name in arms[:10])
        raise InputError(f"`control={control!r}` is not an arm. The arms include {shown}.")
    return control


def arms_with_data(
    design: Design, parts: Sequence[Grouped], arms: Sequence[str], control: str
) -> list[str]:
    """An arm that has nothing on any metric is named and passed over, unless it is the control."""
    sizes = np.array([by_arm(part, part.stats[METRIC].totals()[:, SIZE], arms) for part in parts])
    kept = []
    for arm, lacks in zip(arms, (sizes == 0).T, strict=True):
        endpoint = design.endpoints[int(lacks.argmax())]
        lacking = (
            endpoint.metric.TOTALS[1]
            if endpoint.metric.size_may_be_users
            else repr(endpoint.subject)
        )
        if not lacks.any():
            kept.append(arm)
        elif arm == control:
            raise InputError(
                f"The control, arm {shortened(arm)!r}, has no {lacking} to compare. Name another "
                "with `control=`."
            )
        elif lacks.all() and sizes.all(axis=0).sum() > 1:
            warn(f"Arm {shortened(arm)!r} has no {lacking}, so it is not compared.")
        else:
            advice = f" To leave it out, give `exclude={arm}`." * (len(arms) > 2)
            raise InputError(f"Arm {shortened(arm)!r} has no {lacking} to compare.{advice}")
    return kept


@contextmanager
def naming_a_stray_control(users: Floats, rules: Rules) -> Iterator[None]:
    """A test row at the top of a file becomes the control, and is then the cause of any error."""
    control = rules.arms[rules.control]
    if not users[rules.control] == 1 < users[rules.variants].max():
        yield
        return
    fault = Remark(
        f"The control, arm {shortened(control)!r}, has only one row.",
        f"If it is a stray, give `exclude={control}`; or name another with `control=`.",
    )
    try:
        yield
    except InputError as error:
        raise InputError(fault) from error
    warn(fault)


def only(grouped: Grouped, arms: Sequence[str]) -> Grouped:
    kept = np.asarray(arrow.is_in(grouped.keys[GROUP], pa.array(arms)))
    return grouped if kept.all() else grouped.take(np.flatnonzero(kept))


def users_of(
    design: Design, metric: Estimand[Any], grouped: Grouped, arms: Sequence[str]
) -> tuple[Floats, str | None]:
    """How many stand behind each arm's figure; and their name, if a row is the total of many."""
    stats = grouped.stats[METRIC]
    if design.own_model:
        return by_arm(grouped, stats.weight(), arms), None
    rows = by_arm(grouped, stats.weight(), arms)
    if metric.size_may_be_users and not design.unit:
        sizes = by_arm(grouped, stats.totals()[:, SIZE], arms)
        large = rows.max() < _FEW_ROWS and np.all(sizes >= TOTALS_A_ROW * rows)
        if stats.weight().max() == 1 or large:
            return sizes, metric.TOTALS[1]
    return rows, None


def with_users(
    table: pa.Table, users: Floats, totalled: str | None, arms: Sequence[str]
) -> pa.Table:
    """Totals of exposure do not say how many users they hold. Measurements say, as `count`."""
    if "count" in table.column_names and len(table) == len(arms):
        return table.append_column("users", table["count"])
    known = pa.nulls(len(arms), pa.int64()) if totalled == "exposure" else count_column(users)
    return table.append_column("users", known.take(positions(table[GROUP].combine_chunks(), arms)))
