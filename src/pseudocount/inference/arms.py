"""Comparing independent posteriors by quadrature. The same arms always give the same answer.

Arms are all beta, all gamma, or any mix of normal and Student-t.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, cast, overload

import numpy as np

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.dirichlet import Dirichlet
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import Bell, StudentT
from pseudocount.distributions.skewed_t import SkewedT
from pseudocount.errors import InputError
from pseudocount.inference.named import Named, answered, in_one_order, pairwise
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats
from pseudocount.numerics.contest import Contest, beta_contest, gamma_contest, leader
from pseudocount.numerics.quadrature import tanh_sinh_rule


@overload
def prob_best(arms: Named) -> dict[Any, Any]: ...
@overload
def prob_best(arms: Iterable[Continuous] | Dirichlet) -> Floats: ...
def prob_best(arms: Any) -> Any:
    """For each arm, the probability that it is the largest.

    A dict of distributions or of models gives a dict, and so does a model with groups or
    categories. A list, an array of distributions or a Dirichlet gives an array. The shares of a
    Dirichlet rank as the independent gammas that they are made of do.

    >>> round(prob_best({"new": Beta(2, 1), "old": Beta(1, 1)})["new"], 6)
    0.666667
    >>> prob_best(Dirichlet([481, 441, 81])).round(3).tolist()
    [0.906, 0.094, 0.0]
    """
    return answered(_prob_best, arms)


def _prob_best(arms: Iterable[Continuous] | Dirichlet) -> Floats:
    if isinstance(arms, Dirichlet):
        rows = arms.alpha.reshape(-1, arms.alpha.shape[-1])
        each = [gamma_contest(row, np.ones(len(row))).prob_best() for row in rows]
        return floats(np.reshape(each, arms.alpha.shape))
    arms = _listed(arms)
    if (shares := _as_dirichlet(arms)) is not None:
        return prob_best(shares)
    return contest_of(arms).prob_best()


@overload
def expected_loss(arms: Named) -> dict[Any, Any]: ...
@overload
def expected_loss(arms: Iterable[Continuous] | Dirichlet) -> Floats: ...
def expected_loss(arms: Any) -> Any:
    """For each arm, what choosing it gives up, on average: ``E[max_j X_j - X_i]``.

    It takes arms as `prob_best` does, and answers in the same form.

    >>> expected_loss([Beta(1, 1), Beta(1, 1)]).round(6).tolist()
    [0.166667, 0.166667]
    """
    return answered(_expected_loss, arms)


def _expected_loss(arms: Iterable[Continuous] | Dirichlet) -> Floats:
    arms = _listed(arms.marginals() if isinstance(arms, Dirichlet) else arms)
    if any(isinstance(arm, StudentT) and arm.df <= 1 for arm in arms):
        raise InputError("The expected loss is infinite: a Student-t arm has df of 1 or less.")
    if (shares := _as_dirichlet(arms)) is not None:
        # The gammas' sum is independent of their shares.
        losses = gamma_contest(shares.alpha, np.ones(len(arms))).expected_loss()
        return floats(losses / sum(arms[0].parameters.values()))
    return contest_of(arms).expected_loss()


@overload
def prob_greater(x: Continuous, y: Continuous) -> Floats: ...
@overload
def prob_greater(x: Named | Continuous, y: Named | Continuous) -> Any: ...
def prob_greater(x: Any, y: Any) -> Any:
    """The probability that x is greater than y. Arrays of distributions broadcast.

    If either is a dict, or a model with groups, they are matched by name and the answer is a dict.
    """
    return pairwise(_prob_greater, x, y)


def _prob_greater(x: Continuous, y: Continuous) -> Floats:
    x, y = _listed(in_one_order(x=x, y=y), single=False)
    shape = checks.common_shape(x=np.empty(x.batch_shape), y=np.empty(y.batch_shape))
    wins = [prob_best(pair)[0] for pair in zip(x._each(shape), y._each(shape), strict=True)]
    return floats(np.reshape(wins, shape))


@overload
def difference_interval(
    x: Continuous, y: Continuous, mass: float = 0.95
) -> tuple[float, float]: ...
@overload
def difference_interval(
    x: Named | Continuous, y: Named | Continuous, mass: float = 0.95
) -> Any: ...
def difference_interval(x: Any, y: Any, mass: float = 0.95) -> Any:
    """The equal-tailed interval of the difference ``X - Y``.

    If either is a dict, or a model with groups, they are matched by name and the answer is a dict.
    """
    return pairwise(partial(_difference_interval, mass=mass), x, y)


def _difference_interval(x: Continuous, y: Continuous, mass: float) -> tuple[float, float]:
    tail, spread = _tail_and_corners(x, y, mass, np.subtract)
    if (shares := _as_dirichlet([x, y])) is not None:
        first, second = shares.alpha
        return margin_interval(first, second, float(x.parameters["b"] - second), mass)

    def below(difference: float) -> float:
        return _average(lambda at: x.cdf(at + difference), y, landmarks - difference)

    landmarks = x.ppf(_LANDMARKS)
    return _root(below, tail, *spread), _root(below, 1 - tail, *spread)


def margin_interval(first: float, second: float, rest: float, mass: float) -> tuple[float, float]:
    """Of one share less another, in a Dirichlet with these pseudocounts.

    That is S (2 B − 1), where their joint share S and the first's part of it B are independent.
    """
    part, tail = Beta(first, second), (1 - mass) / 2

    def below(margin: float) -> float:
        def given(joint: Floats) -> Floats:
            return part.cdf(((1 + margin / joint.clip(1e-300)) / 2).clip(0, 1))

        if rest <= 1e-12 * (first + second):
            return float(given(np.ones(1))[0])
        return _average(given, Beta(first + second, rest), floats([abs(margin)]))

    return _root(below, tail, -1, 1), _root(below, 1 - tail, -1, 1)


@overload
def ratio_interval(x: Continuous, y: Continuous, mass: float = 0.95) -> tuple[float, float]: ...
@overload
def ratio_interval(x: Named | Continuous, y: Named | Continuous, mass: float = 0.95) -> Any: ...
def ratio_interval(x: Any, y: Any, mass: float = 0.95) -> Any:
    """The equal-tailed interval of the ratio ``X / Y``. Subtract 1 for the lift of x over y.

    If either is a dict, or a model with groups, they are matched by name and the answer is a dict.
    """
    return pairwise(partial(_ratio_interval, mass=mass), x, y)


def _ratio_interval(x: Continuous, y: Continuous, mass: float) -> tuple[float, float]:
    if (shares := _as_dirichlet(_listed([x, y]))) is not None:
        x, y = Gamma(shares.alpha, 1)
    tail, spread = _tail_and_corners(x, y, mass, np.divide)
    below = ratio_cdf(x, y)
    if x.ppf(0) < 0 or y.ppf(0) < 0:
        return _root(below, tail, *spread), _root(below, 1 - tail, *spread)
    # A ratio of positive numbers can span hundreds of powers of ten, or leave the doubles.
    lower, upper = (_positive_root(below, share, spread) for share in (tail, 1 - tail))
    return lower, upper


def ratio_cdf(x: Continuous, y: Continuous) -> Callable[[float], float]:
    """The distribution function of ``X / Y``."""
    landmarks = x.ppf(_LANDMARKS)

    def below(ratio: float) -> float:
        def given(at: Floats) -> Floats:
            level = np.nan_to_num(ratio * at)
            share = x.cdf(np.where(level == 0, 5e-324, level))  # an underflow is still above 0
            return np.where(at < 0, 1 - share, share)

        with np.errstate(all="ignore"):
            return _average(given, y, np.append(np.nan_to_num(landmarks / ratio), 0))

    return below


def _listed(arms: Iterable[Continuous], single: bool = True) -> list[Continuous]:
    try:
        listed = list(arms)
    except TypeError:
        raise InputError("arms must be a list of distributions, or an array of them.") from None
    if not listed:
        raise InputError("There are no arms to compare.")
    for row, arm in enumerate(listed):
        if not isinstance(arm, Continuous) or (single and arm.batch_shape):
            raise InputError(f"arms, row {row}: {arm!r} is not one continuous distribution.")
    return listed


def _as_dirichlet(arms: Sequence[Continuous]) -> Dirichlet | None:
    """If they are different marginals of one. Some such beside other arms are refused."""
    tagged = (arm._whole for arm in arms if isinstance(arm, Beta) and arm._whole)
    parts = {(hash(whole), *divmod(int(at), whole.alpha.shape[-1])) for whole, at in tagged}
    wholes = {part[:2] for part in parts}
    if len(wholes) == len(parts):
        return None
    if len(wholes) > 1 or len(parts) < len(arms):
        raise InputError("Shares of one Dirichlet cannot be compared together with other arms.")
    return Dirichlet([arm.parameters["a"] for arm in arms])


def contest_of(arms: Sequence[Continuous]) -> Contest:
    """The arms on the line where their family is smooth."""
    for family, build in ((Beta, beta_contest), (Gamma, gamma_contest)):
        if all(isinstance(arm, family) for arm in arms):
            return build(*np.transpose([list(arm.parameters.values()) for arm in arms]))
    if all(isinstance(arm, Bell | SkewedT) for arm in arms):
        return _bell_contest(cast(Sequence[Bell | SkewedT], arms))
    kinds = " and ".join(sorted({type(arm).__name__ for arm in arms}))
    raise InputError(f"Arms must be all Beta, all Gamma, or Normal and StudentT, not {kinds}.")


def _bell_contest(arms: Sequence[Bell | SkewedT]) -> Contest:
    locs, scales = np.transpose([(arm.loc, arm.scale) for arm in arms])
    centred = [type(arm)(*(arm.parameters | {"loc": 0}).values()) for arm in arms]
    return Contest(
        modes=locs - locs[leader(locs, scales)],
        widths=scales,
        log_density=lambda rows: np.stack(list(map(Continuous.logpdf, centred, rows))),
        log_stretch=np.zeros_like,
    )


_LANDMARKS = np.array([0, 1e-9, 0.01, 0.5, 0.99, 1 - 1e-9, 1])
_SHARES, _WEIGHTS = tanh_sinh_rule(97)


def _average(function: Callable[[Floats], Floats], y: Continuous, breaks: Floats) -> float:
    """``E[function(Y)]`` over Y's quantiles, in pieces between the places where it turns."""
    edges = np.unique(np.append(y.cdf(breaks), [0, 1]))
    levels = np.clip(edges[:-1, None] + np.diff(edges)[:, None] * _SHARES, 1e-17, 1 - 1e-16)
    return float(np.diff(edges) @ function(y.ppf(levels)) @ _WEIGHTS)


def _tail_and_corners(
    x: Continuous, y: Continuous, mass: float, combine: np.ufunc
) -> tuple[float, tuple[float, float]]:
    """The mass in each tail, and a range from the arms' own intervals to start the search in."""
    _listed([x, y])
    tail = (1 - checks.fraction.one("mass", mass)) / 2
    with np.errstate(all="ignore"):
        corners = np.nan_to_num(combine.outer(x.interval(1 - tail), y.interval(1 - tail)), nan=1)
    return tail, (max(corners.min(), -1e300), min(corners.max(), 1e300))


def _root(cdf: Callable[[float], float], share: float, low: float, high: float) -> float:
    from scipy.optimize import brentq

    if low == high:
        return low
    while cdf(low) > share:
        low -= high - low
    while cdf(high) < share:
        high += high - low
    return float(brentq(lambda at: cdf(at) - share, low, high, xtol=1e-13 * (high - low)))


def _positive_root(
    cdf: Callable[[float], float], share: float, start: tuple[float, float]
) -> float:
    least, most = 1e-300, 1e300
    if cdf(least) > share:
        return 0.0
    if cdf(most) < share:
        return np.inf
    low, high = np.log(np.clip(start, least, most))
    return float(np.exp(_root(lambda at: cdf(np.exp(np.clip(at, -700, 700))), share, low, high)))
