"""Distributions of a positive value, whose logarithm has a simpler one."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from pseudocount.distributions.base import Continuous, Numbers
from pseudocount.distributions.lomax import Lomax
from pseudocount.distributions.normal import StudentT
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats, select


class _Exponentiated(Continuous):
    """Their tails are so heavy that the mean is infinite. Use the median, ``ppf(0.5)``."""

    @abstractmethod
    def _of_log(self) -> Continuous:
        """The distribution of ``log(x / unit)``."""

    def _unit(self) -> Floats:
        return floats(1)

    def _log(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return floats(np.log(np.maximum(x, 0) / self._unit()))

    def mean(self) -> Floats:
        return floats(np.full(self.batch_shape, np.inf))

    def var(self) -> Floats:
        return self.mean()

    def mode(self) -> Floats:
        return self.ppf(0)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        with np.errstate(over="ignore"):
            return floats(self._unit() * np.exp(self._of_log()._draw(rng, size)))

    def _logpdf(self, x: Floats) -> Floats:
        inside = self._of_log().logpdf(self._log(x)) - np.log(np.where(x > 0, x, 1))
        return select(x > 0, inside, -np.inf)

    def _log_tails(self, x: Floats) -> Floats:
        return self._of_log()._log_tails(self._log(x))

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        with np.errstate(over="ignore"):
            return floats(self._unit() * np.exp(self._of_log()._quantile(tail, upper)))


class LogStudentT(_Exponentiated):
    """``log x ~ StudentT(df, loc, scale)``: the next lognormal value. Its mean is infinite."""

    domains: ClassVar = {"df": checks.positive, "loc": checks.finite, "scale": checks.positive}

    def __init__(self, df: Numbers, loc: Numbers, scale: Numbers) -> None:
        super().__init__(df, loc, scale)

    def _of_log(self) -> StudentT:
        return StudentT(*self.parameters.values())


class LogLomax(_Exponentiated):
    """``log(x / minimum) ~ Lomax(shape, scale)``: the next Pareto value. Its mean is infinite."""

    domains: ClassVar = dict.fromkeys(["shape", "scale", "minimum"], checks.positive)
    shape: Floats
    scale: Floats
    minimum: Floats

    def __init__(self, shape: Numbers, scale: Numbers, minimum: Numbers) -> None:
        super().__init__(shape, scale, minimum)

    def _of_log(self) -> Lomax:
        return Lomax(self.shape, self.scale)

    def _unit(self) -> Floats:
        return self.minimum
