"""The logit of a beta and the log of a gamma, measured from their modes.

On these scales every density is smooth and log-concave, whatever its parameters, and an
offset from the mode keeps digits that the value itself cannot. Tails and quantiles are written
once for both. Parameters and offsets are flat arrays of one length, as `elementwise` passes them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from pseudocount.numerics.arrays import Floats, Indices, Mask, floats, select
from pseudocount.numerics.expansion import standard_quantile
from pseudocount.numerics.special import (
    exp_excess,
    log_beta_peak,
    log_complement,
    log_exprel,
    log_gamma_peak,
)

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)
_TINY = 1e-250  # below this, SciPy's tails and the values they take are close to underflow
_NARROW = 0.003  # for a density narrower than this, SciPy's series are slow or cut short


class LogConcave(ABC):
    """A log-concave density with its mode at offset zero."""

    @abstractmethod
    def width(self) -> Floats:
        """The standard deviation of the normal with the same curvature at the mode."""

    @abstractmethod
    def log_peak(self) -> Floats:
        """The log density at the mode."""

    @abstractmethod
    def drop(self, offset: Floats) -> Floats:
        """How far the log density lies below its peak."""

    @abstractmethod
    def derivatives(self, offset: Floats) -> tuple[Floats, Floats]:
        """The slope and curvature of `drop`."""

    @abstractmethod
    def level_ends(self, width: Floats) -> tuple[Floats, Floats]:
        """Two offsets, `width` apart, at which the untransformed variable is equally dense."""

    @abstractmethod
    def _plain_tails(self, offset: Floats) -> Floats:
        """SciPy's lower and upper tails, stacked; zero where the value underflows."""

    @abstractmethod
    def _plain_quantile(self, tail: Floats, upper: bool) -> Floats:
        """SciPy's quantile as an offset, which is slow and need only be roughly right."""

    @abstractmethod
    def _shares(self) -> tuple[Floats, Floats]:
        """A beta's mean and its complement. A gamma is the limit in which they are 0 and 1."""

    def __getitem__(self, rows: Mask | Indices) -> Self:
        return type(self)(*(parameter[rows] for parameter in vars(self).values()))

    def log_density(self, offset: Floats) -> Floats:
        return self.log_peak() - self.drop(offset)

    def log_tails(self, offset: Floats) -> Floats:
        """The logs of the mass below and above an offset, stacked."""
        tails = np.zeros((2, len(offset)))
        plain = self.width() > _NARROW
        tails[:, plain] = self[plain]._plain_tails(offset[plain])
        logs = select(tails > 0.5, np.log1p(-tails[::-1]), np.log(tails))
        hard = ~(tails.min(axis=0) > _TINY)
        if hard.any():
            outer = self[hard]._log_outer_tail(offset[hard])
            both = np.stack([outer, log_complement(outer)])
            logs[:, hard] = np.where(offset[hard] < 0, both, both[::-1])
        return logs

    def _log_outer_tail(self, offset: Floats) -> Floats:
        """By quadrature, where the log density is nearly a parabola for its next 45 units."""
        slope, curvature = self.derivatives(offset)
        span = 90 / (np.abs(slope) + np.hypot(slope, np.sqrt(90 * curvature)))
        steps = np.outer((_NODES + 1) / 2, np.where(offset < 0, -span, span))
        drop = self.drop(offset)
        # So far out that the drop's own rounding would swamp its growth, the tangent is enough.
        growth = np.where(drop < 1e9, self.drop(offset + steps) - drop, slope * steps)
        area = span / 2 * (_WEIGHTS @ np.exp(-growth))
        return select(np.isfinite(drop), self.log_peak() - drop + np.log(area), -np.inf)

    def quantile(self, tail: Floats, upper: bool) -> Floats:
        """The offset with this much mass below it, or above it if `upper`."""
        offset = np.where((tail == 0) == upper, np.inf, -np.inf)
        for side, rows in ((upper, tail <= 0.5), (not upper, tail > 0.5)):
            rows &= (tail > 0) & (tail < 1)
            if rows.any():
                offset[rows] = self[rows]._solve(np.minimum(tail, 1 - tail)[rows], side)
        return offset

    def _solve(self, tail: Floats, upper: bool) -> Floats:
        """By a series, then where that falls short, by Halley's method on the log of the tail.

        That log is concave, so Newton's step is safe wherever Halley's is not.
        """
        sign = -1 if upper else 1
        z, width, (p, q) = sign * special.ndtri(tail), self.width(), self._shares()
        distance = width * standard_quantile(z, width * (q - p), width * width * p * q)
        offset = floats(np.log1p(distance * q) - np.log1p(-distance * p))
        strain = width * np.maximum(np.abs(z), 2.5)
        rows = np.flatnonzero((strain > 0.45) | (np.abs(z) > 6))
        skewed = rows[~np.isfinite(offset[rows]) | (strain[rows] > 2.6)]
        offset[skewed] = self[skewed]._plain_quantile(tail[skewed], upper)
        for _ in range(100):
            if not len(rows):
                break
            density, at = self[rows], offset[rows]
            log_tail = density.log_tails(at)[int(upper)]
            rise = sign * np.exp(density.log_density(at) - log_tail)
            slope, curvature = density.derivatives(at)
            step, bend = (np.log(tail[rows]) - log_tail) / rise, -slope - rise
            step /= np.where(np.abs(step * bend) < 1, 1 + step * bend / 2, 1)
            offset[rows] += step
            # The error left is about the cube of the step, in units of the local scale.
            size = np.abs(step) * (1 + np.abs(bend) + np.sqrt(curvature))
            rows = rows[(size > 1e-4) & (np.abs(step) > 1e-14 * np.abs(at))]
        return offset

    def level_cut(self, outside: Floats) -> Floats:
        """The `level_ends` that leave this much mass outside them, stacked."""
        from scipy.optimize import elementwise

        def excess(log_width: Floats, rows: Indices) -> Floats:
            density = self[rows]
            lower, upper = density.level_ends(np.exp(log_width))
            left = np.logaddexp(density.log_tails(lower)[0], density.log_tails(upper)[1])
            return floats(np.exp(left) - outside[rows])

        rows = np.arange(len(outside))
        start = np.log(-2 * special.ndtri(outside / 2) * self.width())
        found = elementwise.bracket_root(excess, start - 0.05, start + 0.3, args=(rows,))
        root = elementwise.find_root(
            excess, found.bracket, args=(rows,), tolerances={"xatol": 1e-14}
        )
        return np.stack(self.level_ends(np.exp(root.x)))


@dataclass(frozen=True)
class LogitBeta(LogConcave):
    """``logit(x) - log(a / b)`` for x from Beta(a, b)."""

    a: Floats
    b: Floats

    def logit(self, offset: Floats) -> Floats:
        return floats(np.log(self.a / self.b) + offset)

    def width(self) -> Floats:
        return floats(np.sqrt(1 / self.a + 1 / self.b))

    def log_peak(self) -> Floats:
        return log_beta_peak(self.a, self.b)

    def drop(self, offset: Floats) -> Floats:
        p, q = self._shares()
        drop = np.log1p(q * exp_excess(-p * offset) + p * exp_excess(q * offset))
        if not np.isfinite(drop).all():
            far = np.logaddexp(np.log(q) - p * offset, np.log(p) + q * offset)
            drop = np.where(np.isfinite(drop), drop, far)
        return floats((self.a + self.b) * drop)

    def derivatives(self, offset: Floats) -> tuple[Floats, Floats]:
        x, y = special.expit(self.logit(offset)), special.expit(-self.logit(offset))
        slope = np.where(offset < 0, self.a * y, -self.b * x) * np.expm1(-np.abs(offset))
        return slope, (self.a + self.b) * x * y

    def level_ends(self, width: Floats) -> tuple[Floats, Floats]:
        a, b = self.a - 1, self.b - 1
        p, q = a / (a + b), b / (a + b)
        turn = np.log(a / self.a * (self.b / b))
        lower = log_exprel(-p * width) - log_exprel(q * width)
        upper = log_exprel(p * width) - log_exprel(-q * width)
        return turn + lower, turn + upper

    def _plain_tails(self, offset: Floats) -> Floats:
        logit = self.logit(offset)
        # Work from the nearer edge, whose distance a double holds in full.
        flip, x = logit > 0, special.expit(-np.abs(logit))
        a, b = np.where(flip, self.b, self.a), np.where(flip, self.a, self.b)
        # For whole parameters SciPy raises a rounded 1 - x to the power b.
        b = np.where(b > 1000, np.nextafter(b, np.inf), b)
        near = np.where(x > _TINY, special.betainc(a, b, x), 0)
        far, thin = 1 - near, near > 0.99
        far[thin] = special.betaincc(a[thin], b[thin], x[thin])
        return np.where(flip, [far, near], [near, far])

    def _plain_quantile(self, tail: Floats, upper: bool) -> Floats:
        if upper:
            return -LogitBeta(self.b, self.a)._plain_quantile(tail, False)
        a, b = self.a, self.b
        x, y = special.betaincinv(a, b, tail), special.betainccinv(b, a, tail)
        # Each tail lies under a power law, which bounds the quantile and is exact far out.
        least = (np.log(tail) + np.log(a) + special.betaln(a, b)) / a
        most = -(np.log1p(-tail) + np.log(b) + special.betaln(a, b)) / b
        logit = np.where(y > _TINY, np.log(x) - np.log(y), most)
        logit = np.where((x > _TINY) & (logit > least), logit, least)
        return floats(logit - np.log(a / b))

    def _shares(self) -> tuple[Floats, Floats]:
        return self.a / (self.a + self.b), self.b / (self.a + self.b)


@dataclass(frozen=True)
class LogGamma(LogConcave):
    """``log(x / mean)`` for x from a gamma distribution."""

    shape: Floats

    def width(self) -> Floats:
        return floats(1 / np.sqrt(self.shape))

    def log_peak(self) -> Floats:
        return log_gamma_peak(self.shape)

    def drop(self, offset: Floats) -> Floats:
        return self.shape * exp_excess(offset)

    def derivatives(self, offset: Floats) -> tuple[Floats, Floats]:
        return self.shape * np.expm1(offset), self.shape * np.exp(offset)

    def level_ends(self, width: Floats) -> tuple[Floats, Floats]:
        turn = np.log((self.shape - 1) / self.shape)
        return turn - log_exprel(width), turn - log_exprel(-width)

    def _plain_tails(self, offset: Floats) -> Floats:
        x = self.shape * np.exp(offset)
        lower = np.where(x > _TINY, special.gammainc(self.shape, x), 0)
        upper, thin = 1 - lower, lower > 0.99
        upper[thin] = special.gammaincc(self.shape[thin], x[thin])
        return np.stack([lower, upper])

    def _plain_quantile(self, tail: Floats, upper: bool) -> Floats:
        x = (special.gammainccinv if upper else special.gammaincinv)(self.shape, tail)
        log_below = np.log1p(-tail) if upper else np.log(tail)
        power_law = (log_below + special.gammaln(self.shape + 1)) / self.shape
        return floats(np.where(x > _TINY, np.log(x), power_law) - np.log(self.shape))

    def _shares(self) -> tuple[Floats, Floats]:
        return floats(0), floats(1)
