"""Which of several independent variables is largest, by quadrature on one shared grid.

Each density is known in closed form on a line where it is smooth. Its cdf and its survival function
are accumulated separately, from opposite ends, so both keep their relative accuracy in the tails.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from pseudocount.errors import InputError
from pseudocount.numerics.arrays import Floats, Mask, floats, sum_of_others
from pseudocount.numerics.exact import log_cross_ratio
from pseudocount.numerics.log_concave import LogGamma, LogitBeta

_NODES, _WEIGHTS = legendre.leggauss(20)
# Values at the nodes → Legendre coefficients → the integral from the panel's start to each node.
_TO_SERIES = (legendre.legvander(_NODES, 19) * _WEIGHTS[:, None]) * (np.arange(20) + 0.5)
_FROM_START = _TO_SERIES @ legendre.legval(_NODES, legendre.legint(np.eye(20), lbnd=-1))
_TO_END = _FROM_START[::-1, ::-1].copy()

# The log of the mass left out. An arm with almost no chance needs all the depth a double has.
_SHALLOW, _DEEP = -55.0, -700.0
_FEW_ARMS = (
    30  # with more, the deep grid takes too much memory, and chances below 1e-12 lose digits
)


@dataclass(frozen=True)
class Contest:
    """Arms on a common line, on which larger is better."""

    modes: Floats
    widths: Floats
    """The scale of each arm's finest feature near its mode."""
    log_density: Callable[[Floats], Floats]
    """Of offsets from each arm's own mode, with a row for each arm."""
    log_stretch: Callable[[Floats], Floats]
    """The log derivative of the original variable along the line."""

    def prob_best(self) -> Floats:
        """``∫ f_i Π F_j`` over the other arms j."""
        return self._deep_enough_grid().prob_best()

    def expected_loss(self) -> Floats:
        """``∫ F_i (1 - Π F_j)``, the chance of arm i falling below a level that another passes."""
        return self._deep_enough_grid().expected_loss()

    def outcome(self) -> tuple[Floats, Floats]:
        """Both of the above, from one grid."""
        grid = self._deep_enough_grid()
        return grid.prob_best(), grid.expected_loss()

    def _deep_enough_grid(self) -> "_Grid":
        with np.errstate(all="ignore"):
            grid = self._grid(_SHALLOW)
            enough = len(self.modes) > _FEW_ARMS or grid.prob_best().min() > 1e-9
            return grid if enough else self._grid(_DEEP)

    def _edges(self, floor: float) -> Floats:
        """Distances that double outward from each mode, rounded so that near arms share them."""
        unit = 2 ** np.ceil(np.log2(self.widths))[:, None]
        for rungs in (12, 500):
            doubling = 2.0 ** np.arange(rungs)
            offsets = unit * np.concatenate([doubling, -doubling])
            moment = self.log_density(offsets) + 2 * np.log(np.abs(offsets)) - np.log(unit)
            heavy = (moment > floor).reshape(-1, 2, rungs)
            if not heavy[..., -2].any():
                break
        needed = np.arange(rungs) <= heavy.sum(axis=2, keepdims=True)
        spacing = offsets / 2  # signed, so that both sides round outward
        edges = np.ceil((self.modes[:, None] + offsets) / spacing) * spacing
        return np.unique(edges[needed.reshape(edges.shape)])

    def _grid(self, floor: float) -> "_Grid":
        """Divide the panels until a polynomial follows every curve on each."""
        edges = self._edges(floor)
        starts, halves = edges[:-1], np.diff(edges) / 2
        floors = np.append(np.full(len(self.modes), floor), _DEEP)[:, None]
        kept_starts, kept_logs = [], []
        while len(starts):
            steps = halves[:, None] * (_NODES + 1)
            offsets = (starts - self.modes[:, None])[..., None] + steps
            logs = self.log_density(offsets.reshape(len(offsets), -1)).reshape(offsets.shape)
            logs = np.concatenate([logs, [self.log_stretch(starts[:, None] + steps)]])
            logs += np.log(halves)[:, None]
            split = _rough(logs, floors)
            split &= halves > 1e-13 * np.abs(starts)
            kept_starts.append(starts[~split])
            kept_logs.append(logs[:, ~split])
            halves = np.repeat(halves[split] / 4, 4)
            starts = (starts[split, None] + halves.reshape(-1, 4) * [0, 2, 4, 6]).ravel()
        values = np.exp(np.concatenate(kept_logs, axis=1))[
            :, np.argsort(np.concatenate(kept_starts))
        ]
        return _Grid(values[:-1], values[-1])


def _rough(logs: Floats, floors: Floats) -> Mask:
    """The panels where some curve that matters has not been resolved.

    Gauss's rule squares the error of the polynomial, so seven digits here give fourteen.
    """
    last_terms = np.exp(logs - logs.mean(axis=2, keepdims=True)) @ _TO_SERIES[:, -2:]
    smooth = np.abs(last_terms).sum(axis=2) < 1e-7
    return np.asarray(((logs.max(axis=2) > floors) & ~smooth).any(axis=0))


class _Grid:
    """Arrays by arm, panel and node. Each panel is scaled to run from -1 to 1."""

    def __init__(self, density: Floats, stretch: Floats) -> None:
        total = (density @ _WEIGHTS).sum(axis=1)
        if np.any(np.abs(total - 1) > 1e-3):
            raise InputError("An arm is too diffuse to compare. Give it data or a firmer prior.")
        self.density, self.stretch = density / total[:, None, None], stretch
        masses = np.pad(self.density @ _WEIGHTS, ((0, 0), (1, 1)))
        before = np.cumsum(masses, axis=1)[:, :-2, None]
        after = np.cumsum(masses[:, ::-1], axis=1)[:, -3::-1, None]
        cdf = np.maximum(before + self.density @ _FROM_START, 0)
        sf = np.maximum(after + self.density @ _TO_END, 0)
        self.log_cdf = np.where(sf < 0.5, np.log1p(-sf), np.log(cdf))

    def prob_best(self) -> Floats:
        ahead = np.exp(sum_of_others(self.log_cdf, axis=0))
        wins = (self.density * ahead @ _WEIGHTS).sum(axis=1)
        return floats(wins / wins.sum())

    def expected_loss(self) -> Floats:
        beaten = -np.expm1(sum_of_others(self.log_cdf, axis=0))
        return floats((np.exp(self.log_cdf) * beaten * self.stretch @ _WEIGHTS).sum(axis=1))


def leader(modes: Floats, widths: Floats) -> int:
    """The arm to measure from. Nothing below it matters, so all that does is measured finely."""
    return int(np.argmax(modes - 40 * widths))


def beta_contest(a: Floats, b: Floats) -> Contest:
    """Beta arms, on the logit scale."""
    logit, widths = LogitBeta(a[:, None], b[:, None]), LogitBeta(a, b).width()
    first = leader(np.log(a / b), widths)
    origin, peak = np.log(a[first] / b[first]), logit.log_peak()
    return Contest(
        modes=log_cross_ratio(a, b[first], b, a[first]),
        widths=np.minimum(widths, 1),
        log_density=lambda offset: peak - logit.drop(offset),
        log_stretch=lambda at: special.log_expit(origin + at) + special.log_expit(-origin - at),
    )


def gamma_contest(shape: Floats, rate: Floats) -> Contest:
    """Gamma arms, on the log scale."""
    widths = LogGamma(shape).width()
    first = leader(np.log(shape / rate), widths)
    return Contest(
        modes=log_cross_ratio(shape, rate[first], rate, shape[first]),
        widths=np.minimum(widths, 1),
        log_density=LogGamma(shape[:, None]).log_density,
        log_stretch=lambda at: np.log(shape[first] / rate[first]) + at,
    )
