"""What more data will teach, before they are collected.

In every family here the present variance splits in the same way. If belief is worth s trials, then
N more leave ``s / (s + N)`` of it on average, and the rest is how far the mean will move.
"""

from typing import Any, NamedTuple

import numpy as np

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.labels import Axis, is_labelled_vector, matched
from pseudocount.errors import InputError
from pseudocount.models.base import Model
from pseudocount.models.binomial import BinomialModel
from pseudocount.models.exponential import ExponentialModel
from pseudocount.models.multinomial import MultinomialModel
from pseudocount.models.normal import NormalModel
from pseudocount.models.normal_mean import NormalMeanModel
from pseudocount.models.poisson import PoissonModel
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats


class Forecast(NamedTuple):
    """Two parts that sum to the present variance."""

    expected_variance: Floats
    """The posterior variance, averaged over the data to come. Particular data can raise it."""
    variance_of_mean: Floats
    """The variance of the posterior mean. Its expectation is the present mean."""


def forecast(model: Model[Any, Any], trials: Numbers) -> Forecast:
    """What more trials will do to the posterior's variance and mean.

    For Poisson they are exposure; for normals, measurements.

    >>> from pseudocount import Beta
    >>> np.round(forecast(BinomialModel(Beta(2, 2)), trials=16), 4).tolist()
    [0.01, 0.04]
    """
    variance, strength = _variance_and_strength(model)
    trials = checks.nonnegative("trials", _by_label(model, "trials", trials))
    return Forecast(*(variance * part / (strength + trials) for part in (strength, trials)))


def trials_needed(model: Model[Any, Any], sd: Numbers) -> Floats:
    """The fewest whole trials that bring the expected posterior variance down to ``sd²``.

    >>> from pseudocount import Beta
    >>> int(trials_needed(BinomialModel(Beta(2, 2)), sd=0.1))
    16
    """
    variance, strength = _variance_and_strength(model)
    total = strength * variance / checks.positive("sd", _by_label(model, "sd", sd)) ** 2
    # Rounding must not add a trial to an answer that is exactly whole.
    return floats(np.ceil(np.maximum(total * (1 - 1e-14) - strength, 0)))


def _by_label(model: Model[Any, Any], name: str, values: Numbers) -> Any:
    """In the order of the model's groups or, without groups, of its categories."""
    if model.groups is None:
        return matched(name, values, *(Axis("categories", keys) for keys in model._entries()))
    if not is_labelled_vector(values):
        return values
    each = np.asarray(matched(name, values, Axis("groups", model.groups)))
    return each[:, None] if model._entries() else each


def _variance_and_strength(model: Model[Any, Any]) -> tuple[Floats, Floats]:
    match model:
        case BinomialModel(posterior=beta):
            return beta.var(), beta.a + beta.b
        case MultinomialModel(posterior=dirichlet):
            return dirichlet.var(), floats(dirichlet.alpha.sum(axis=-1, keepdims=True))
        case PoissonModel(posterior=gamma):
            return gamma.var(), gamma.rate
        case ExponentialModel(posterior=gamma):
            return gamma.var(), gamma.shape + 1
        case NormalMeanModel(posterior=normal, noise_sd=noise_sd):
            return normal.var(), noise_sd**2 / normal.var()
        case NormalModel(posterior=joint):
            fault = "shape{row}: with a shape of {} the variance of the mean is infinite."
            checks.refuse(joint.shape <= 1, fault, joint.shape)
            return joint.marginal_mean().var(), joint.strength
    raise InputError(
        f"Planning takes a model of a rate, shares or a mean, not a {type(model).__name__}."
    )
