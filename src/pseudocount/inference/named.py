"""Arms given by name: in a dict, or as the groups or the categories of a model."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pseudocount.distributions.base import Distribution
from pseudocount.distributions.labels import Axis, distinct_keys, is_labelled_vector, matched
from pseudocount.models.presented import Presented

Named = Mapping[Any, Any] | Presented


def belief_of(arm: Any) -> Any:
    """A model stands for its posterior, and that of a mean and a variance for the mean's."""
    if not isinstance(arm, Presented):
        return arm
    return getattr(arm.posterior, "marginal_mean", lambda: arm.posterior)()


def answered(question: Callable[[Any], Any], arms: Any) -> Any:
    """An array with an answer for each arm, or a dict if they came in one or as a model."""
    if is_labelled_vector(arms):
        named = dict(arms.items())
        answers = question(list(map(belief_of, named.values())))
        return dict(zip(named, answers.tolist(), strict=True))
    if isinstance(arms, Presented):
        names, belief = list(arms), belief_of(arms)
        if belief._entry and arms.groups is not None:  # the shares within each group
            return {name: answered(question, arms[name]) for name in names}
        return dict(zip(names, question(belief).tolist(), strict=True))
    return question(list(map(belief_of, arms)) if isinstance(arms, list | tuple) else arms)


def pairwise(question: Callable[[Any, Any], Any], x: Any, y: Any) -> Any:
    """The answer for two arms; or if either is a dict or has groups, a dict for each name."""
    sides = {"x": _by_name(x), "y": _by_name(y)}
    named = {side: arms for side, arms in sides.items() if isinstance(arms, Mapping)}
    if not named:
        return question(*sides.values())
    names = list(next(iter(named.values())))
    axis, columns = Axis("arms of x", distinct_keys("x", names)), []
    for side, arms in sides.items():
        if side in named:
            each = list(arms.values())
            order = matched(side, dict(zip(arms, range(len(each)), strict=True)), axis)
            columns.append([each[at] for at in order])
        elif isinstance(arms, Distribution) and (arms.labels or arms.batch_shape == (len(names),)):
            columns.append(list(arms._matched(side, axis)))
        else:
            columns.append([arms] * len(names))
    answers = (
        np.asarray(each).tolist() if np.isscalar(each) else each for each in map(question, *columns)
    )
    return dict(zip(names, answers, strict=True))


def _by_name(arms: Any) -> Any:
    if is_labelled_vector(arms):
        return {name: belief_of(arm) for name, arm in arms.items()}
    if isinstance(arms, Presented) and arms.groups is not None:
        return dict(zip(arms, belief_of(arms), strict=True))
    return belief_of(arms)


def in_one_order(**beliefs: Any) -> list[Any]:
    """The distributions, with each that is labelled in the order of the first that is."""
    groups, entries = Axis("labels"), Axis("labels")
    return [
        belief._matched(name, groups, *[entries] * bool(belief._entry))
        if getattr(belief, "labels", ())
        else belief
        for name, belief in beliefs.items()
    ]
