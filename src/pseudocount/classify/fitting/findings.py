"""Columns that flatter a model's accuracy, and what it is without their help.

The blocks name suspects, from their cells alone. A suspect becomes a finding only if the model,
tuned again without it, does plainly worse.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pseudocount.classify.fitting.tuning import LEAK, UNIT, Finding, LeaveOneOut
from pseudocount.classify.statistics.weights import Floats
from pseudocount.formats import listed

_LEAST_FALL = {LEAK: 0.15, UNIT: 0.1}
"""In accuracy, as a share of the rows that guessing the commonest class gets wrong."""
_BY_VALUE, _PLAINLY = 0.85, 0.97
"""The share of guessing's errors that a suspect avoids by itself. An iris's petals reach 0.94."""
_DOUBT = 2
"""Errors that are added to a column's own, so that a few rows prove nothing."""
_BY_PRESENCE, _STRAYS = 0.4, 0.1
"""The filled rows, or the empty ones, must hold this share of one class, and at most this share of
the other rows that chance would put among them."""
_STANDARD_ERRORS = 2.0
"""The fall must also be this far beyond chance."""
_TRIALS = 400, 5_000
"""The rows that are scored: a few to clear most suspects cheaply, and more for the figure."""


class Suspect(NamedTuple):
    kind: str
    column: str
    strength: float
    """Among suspects of one kind, the strongest is the likeliest."""
    is_plain: bool = False
    """Of a leak: whether it is too exact to be a good measurement."""
    units: Floats | None = None
    """Of a unit: a number for each row's value, or NaN."""


Rescore = Callable[[Sequence[str], Floats | None, int], LeaveOneOut | None]
"""The model's scores without some columns, with these units held out, on at most so many rows."""


def findings_among(
    suspects: Sequence[Suspect], usual: LeaveOneOut, guessed: float, rescore: Rescore
) -> tuple[Finding, ...]:
    """`guessed` is the share of the commonest class. A unit is judged without the leaks."""
    ranked = sorted(suspects, key=lambda each: -each.strength)
    leaking = [each for each in ranked if each.kind == LEAK]
    # Leaks stand in for each other, so beside a plain one all go. Good measurements would too.
    together = any(each.is_plain for each in leaking)
    leaks = [each.column for each in leaking[: None if together else 1]]
    unit = next((each for each in ranked if each.kind == UNIT), None)

    def fallen(
        kind: str, before: float, without: Sequence[str], units: Floats | None = None
    ) -> float | None:
        """The accuracy, if it is plainly lower than `before`."""
        for trials, leeway in zip(_TRIALS, (0.5, 1), strict=True):
            if not (scores := rescore(without, units, trials)):
                return None
            # Holding out a few large units tilts the rest against them, to below mere guessing.
            accuracy = max(scores.accuracy, guessed) if kind == UNIT else scores.accuracy
            error = np.sqrt(accuracy * abs(1 - accuracy) / max(scores.rows, 1))
            least = max(_LEAST_FALL[kind] * (1 - guessed), _STANDARD_ERRORS * error)
            if before - accuracy <= leeway * least:
                return None
        return accuracy

    def with_unit(leaks: list[str], known: float) -> list[Finding]:
        if not unit or (new := fallen(UNIT, known, [*leaks, unit.column], unit.units)) is None:
            return []
        return [Finding(UNIT, unit.column, new)]

    if leaks and (without := fallen(LEAK, usual.accuracy, leaks)) is not None:
        return (*(Finding(LEAK, name, without) for name in leaks), *with_unit(leaks, without))
    if (found := with_unit([], usual.accuracy)) or not (leaks and unit):
        return tuple(found)
    # A leak and a unit can each make up for the other.
    scores = rescore(leaks, None, _TRIALS[-1])
    if scores and (found := with_unit(leaks, scores.accuracy)):
        return (*(Finding(LEAK, name, scores.accuracy) for name in leaks), *found)
    return ()


def leak_by_value(column: str, wrong: float, totals: Floats) -> Suspect | None:
    """A column whose value alone gets all but `wrong` rows right. `totals` has each class's."""
    guessing = max(totals.sum() - totals.max(), 1)
    share = 1 - (wrong + _DOUBT) / guessing
    is_plain = bool(1 - wrong / guessing >= _PLAINLY)
    return Suspect(LEAK, column, float(share), is_plain) if share >= _BY_VALUE else None


def leak_by_presence(column: str, filled: Floats, totals: Floats) -> Suspect | None:
    """A column that is filled, or empty, in many rows of one class and hardly any others."""
    counts = np.array([filled, totals - filled])
    sides = counts.sum(axis=1, keepdims=True)
    is_pure = sides - counts + 1 <= _STRAYS * sides * (1 - totals / totals.sum())
    best = np.max(is_pure * counts / np.maximum(totals, 1))
    return Suspect(LEAK, column, float(best), True) if best >= _BY_PRESENCE else None


def described(findings: Sequence[Finding], accuracy: float) -> list[str]:
    """Each kind of finding, with both accuracies and what to do. `accuracy` is the model's own."""
    sentences = []
    if leaks := [each for each in findings if each.kind == LEAK]:
        names = listed([repr(each.column) for each in leaks])
        subject, it = (f"Column {names} gives", "it")
        if len(leaks) > 1:
            subject, it = f"Columns {names} each give", "them"
        sentences.append(
            f"{subject} the label away: expect an accuracy of {accuracy:.1%} with {it}, and "
            f"{leaks[0].accuracy:.1%} without. If that is known only after the label is, leave "
            f"{it} out with `drop={leaks[0].column!r}`{' and so on' if leaks[1:] else ''}."
        )
        accuracy = leaks[0].accuracy
    for unit in (each for each in findings if each.kind == UNIT):
        sentences.append(
            f"Column {unit.column!r} groups related rows: {'then ' if leaks else ''}expect an "
            f"accuracy of {accuracy:.1%} on its known values, and {unit.accuracy:.1%} on new ones. "
            f"To train for new ones, use `unit={unit.column!r}`."
        )
    return sentences
