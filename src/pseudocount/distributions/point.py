"""A point mass is held as a member of its family, so strong that no data can move it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats

_SURE = 1e26
"""A prior of this strength is one value, to within rounding."""


class _PointForm(NamedTuple):
    parameters: Callable[[Any], tuple[Any, ...]]
    """Of the family's member at a value."""
    strength: Callable[[Any], Any]
    value: Callable[[Any], Any] = lambda point: point.mean()


_FORMS = {
    "Beta": _PointForm(
        lambda p: (np.maximum(_SURE * p, 1 / _SURE), np.maximum(_SURE * (1 - p), 1 / _SURE)),
        lambda beta: beta.a + beta.b,
        lambda beta: beta.mode(),
    ),
    "Dirichlet": _PointForm(
        lambda shares: (np.maximum(_SURE * checks.probability("a prior", shares), 1 / _SURE),),
        lambda dirichlet: dirichlet.alpha.sum(axis=-1),
        lambda dirichlet: dirichlet.mode(),
    ),
    "Gamma": _PointForm(
        lambda rate: (_SURE, _SURE / checks.positive("a prior", rate)), lambda gamma: gamma.shape
    ),
    "Normal": _PointForm(lambda mean: (mean, 1 / _SURE), lambda normal: 1 / normal.sd),
    "Pareto": _PointForm(lambda end: (_SURE, end), lambda pareto: pareto.shape),
    # These two are what a point mass of a mean and a variance has as its marginals.
    "ReciprocalGamma": _PointForm(lambda at: (_SURE, _SURE * at), lambda variance: variance.shape),
    "StudentT": _PointForm(
        lambda mean: (2 * _SURE, mean, 1 / _SURE),
        lambda t: t.df / 2 * (t.scale < 1e-9 * (1 + np.abs(t.loc))),
    ),
    "NormalInverseGamma": _PointForm(
        lambda pair: (pair[0], _SURE, _SURE, _SURE * pair[1]), lambda joint: joint.strength
    ),
    "NormalInverseWishart": _PointForm(
        lambda pair: (pair[0], _SURE, _SURE, _SURE * floats(pair[1])), lambda joint: joint.strength
    ),
}


def parameters_at(family: type, value: Any) -> tuple[Any, ...]:
    """The parameters of the family's point mass at a value."""
    return _FORMS[family.__name__].parameters(value)


def point_of(distribution: Any) -> Any:
    """Where all the mass lies, or None if this is no point mass."""
    form = _FORMS.get(type(distribution).__name__)
    if form is None or not np.size(strength := form.strength(distribution)):
        return None
    if not np.all(np.abs(strength / _SURE - 1) < 1e-6):
        return None
    value = form.value(distribution)
    return tuple(map(_rounded, value)) if isinstance(value, tuple) else _rounded(value)


def _rounded(values: Floats) -> Floats:
    """Less the last digit, and the little that data can move it from 0."""
    values = np.where(np.abs(values) < 1e6 / _SURE, 0, values)
    return floats(
        np.reshape([float(f"{each:.15g}") for each in np.ravel(values)], np.shape(values))
    )
