"""The normal and Student-t distributions: belief about a mean, or about the next measurement."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from pseudocount.distributions.base import Continuous, Interval, Numbers, scipy_stats
from pseudocount.distributions.elicit import stated_interval
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, elementwise, floats, select
from pseudocount.numerics.log_concave import LogitBeta
from pseudocount.numerics.special import LOG_2PI, log_complement, log_rising


class Bell(Continuous):
    """A symmetric peak, moved to `loc` and stretched by `scale`."""

    loc: Floats
    scale: Floats

    @abstractmethod
    def _standard_logpdf(self, z: Floats) -> Floats: ...

    @abstractmethod
    def _standard_logsf(self, distance: Floats) -> Floats: ...

    @abstractmethod
    def _standard_isf(self, tail: Floats) -> Floats:
        """The distance beyond which lies a tail of at most ½."""

    def mode(self) -> Floats:
        return self.loc + np.zeros(self.batch_shape)

    def _logpdf(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return floats(self._standard_logpdf((x - self.loc) / self.scale) - np.log(self.scale))

    def _log_tails(self, x: Floats) -> Floats:
        outer = self._standard_logsf(np.abs(x - self.loc) / self.scale)
        inner = log_complement(outer)
        return np.stack([select(x < self.loc, outer, inner), select(x < self.loc, inner, outer)])

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        distance = self.scale * self._standard_isf(np.minimum(tail, 1 - tail))
        return self.loc + select((tail < 0.5) == upper, distance, -distance)

    def _shortest(self, mass: Floats) -> Interval:
        return self.interval(mass)


class Normal(Bell):
    """The normal distribution: belief about a mean. The argument `mean` is the attribute `loc`."""

    domains: ClassVar = {"loc": checks.finite, "sd": checks.positive}
    sd: Floats

    def __init__(self, mean: Numbers, sd: Numbers) -> None:
        super().__init__(mean, sd)
        vars(self)["scale"] = self.sd

    @classmethod
    def from_interval(cls, lower: float, upper: float, mass: float = 0.95) -> Self:
        """The normal with this equal-tailed interval."""
        lower, upper, tail = stated_interval(checks.finite, lower, upper, mass)
        return cls((lower + upper) / 2, (lower - upper) / (2 * special.ndtri(tail)))

    def mean(self) -> Floats:
        return self.mode()

    def var(self) -> Floats:
        return self.sd**2 + np.zeros(self.batch_shape)

    def to_scipy(self) -> Any:
        return scipy_stats().norm(self.loc, self.sd)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return rng.normal(self.loc, self.sd, size)

    def _standard_logpdf(self, z: Floats) -> Floats:
        return -(z * z + LOG_2PI) / 2

    def _standard_logsf(self, distance: Floats) -> Floats:
        return floats(special.log_ndtr(-distance))

    def _standard_isf(self, tail: Floats) -> Floats:
        return floats(-special.ndtri(tail))


class StudentT(Bell):
    """Student's t with `df` degrees of freedom: a normal whose variance is uncertain."""

    domains: ClassVar = {"df": checks.positive, "loc": checks.finite, "scale": checks.positive}
    df: Floats

    def __init__(self, df: Numbers, loc: Numbers = 0.0, scale: Numbers = 1.0) -> None:
        super().__init__(df, loc, scale)

    def mean(self) -> Floats:
        checks.refuse(self.df <= 1, "df{row}: a Student-t with df {} has no mean.", self.df)
        return self.mode()

    def _moments(self) -> tuple[Floats, Floats]:
        return select(self.df > 1, self.mode(), np.nan), self.std()

    def var(self) -> Floats:
        """Infinite unless df is above 2."""
        inflation = divide(self.df, np.maximum(self.df - 2, 0), np.inf)
        return self.scale**2 * inflation + np.zeros(self.batch_shape)

    def to_scipy(self) -> Any:
        return scipy_stats().t(self.df, self.loc, self.scale)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return self.loc + self.scale * rng.standard_t(self.df, size)

    def _standard_logpdf(self, z: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            spread = np.logaddexp(0, 2 * np.log(np.abs(z)) - np.log(self.df))
        log_peak = log_rising(self.df / 2, 0.5) - np.log(np.pi * self.df) / 2
        return floats(log_peak - (self.df + 1) / 2 * spread)

    def _quick_tail(self, x: Floats, upper: bool) -> Floats:
        return floats(
            special.stdtr(self.df, (self.loc - x if upper else x - self.loc) / self.scale)
        )

    def _standard_logsf(self, distance: Floats) -> Floats:
        return _t_logsf(self.df, distance)

    def _standard_isf(self, tail: Floats) -> Floats:
        return _t_isf(self.df, tail)


def _log_square(df: Floats) -> LogitBeta:
    """The distribution of ``log t²``, whose tails reach further than SciPy's for t."""
    return LogitBeta(np.full_like(df, 0.5), df / 2)


@elementwise
def _t_logsf(df: Floats, distance: Floats) -> Floats:
    return floats(_log_square(df).log_tails(2 * np.log(distance))[1] - np.log(2))


@elementwise
def _t_isf(df: Floats, tail: Floats) -> Floats:
    return floats(np.exp(_log_square(df).quantile(2 * tail, upper=True) / 2))
