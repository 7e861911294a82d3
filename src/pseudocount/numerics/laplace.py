"""The peak of a log density in a few dimensions, and its width: where to put quadrature nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from pseudocount.numerics.arrays import Floats

LogDensity = Callable[[Floats], Floats]
"""From points, one to a row, to their log densities."""

_PROBE = 0.2
_WIDEST = 2.0
_LONGEST_STEP = 3.0
_MOST_STEPS = 60


@dataclass(frozen=True)
class Peak:
    """A normal approximation: ``centre + root @ z`` for standard normal z."""

    centre: Floats
    root: Floats
    height: float = -np.inf

    @property
    def log_mass(self) -> float:
        """Laplace's estimate of the density's integral, but for a constant factor."""
        return self.height + float(np.linalg.slogdet(self.root)[1])

    def at(self, z: Floats) -> Floats:
        return self.centre + z @ self.root.T


def climb(log_density: LogDensity, start: Peak) -> Peak:
    """Newton's method, with differences taken over a fixed share of the peak's own width.

    The evidence of a million groups is a sum near 1e10 whose peak is 1e-3 wide. Differences at any
    fixed scale would be lost either in its rounding or, for three groups, in its skew.

    >>> peak = climb(lambda x: -0.5 * ((x[:, 0] - 7) / 0.01) ** 2, Peak(np.zeros(1), np.eye(1)))
    >>> peak.centre.round(6), abs(peak.root).round(6)
    (array([7.]), array([[0.01]]))
    """
    peak = start
    for _ in range(_MOST_STEPS):
        height, slope, bend = _differences(log_density, peak)
        curvature, axes = np.linalg.eigh(-bend)
        root = peak.root @ axes
        curvature = np.maximum(np.abs(curvature), (np.linalg.norm(root, axis=0) / _WIDEST) ** 2)
        root /= np.sqrt(curvature)
        z = slope @ axes / np.sqrt(curvature)
        is_scaled = np.all(np.abs(np.log(curvature)) < 0.5)
        if is_scaled and z @ z < 1e-3:
            return Peak(peak.centre + root @ z, root, height + z @ z / 2)
        step = _uphill(log_density, peak.centre, root @ z, height)
        peak = Peak(peak.centre + step, root, height)
        if is_scaled and not step.any():
            break
    return peak


def lattice(dimensions: int, spacing: float, radius: float) -> Floats:
    """The points of a square lattice that lie within `radius` of its centre."""
    reach = int(radius / spacing)
    points = spacing * np.array(list(product(range(-reach, reach + 1), repeat=dimensions)))
    return np.asarray(points[np.linalg.norm(points, axis=1) <= radius])


def _differences(log_density: LogDensity, peak: Peak) -> tuple[float, Floats, Floats]:
    """The value, gradient and Hessian at the centre, in units of the peak's width."""
    size = len(peak.centre)
    first, second = np.triu_indices(size, 1)
    axes = np.eye(size)
    probes = _PROBE * np.vstack([axes, axes[first] + axes[second]])
    values = log_density(peak.at(np.vstack([np.zeros(size), probes, -probes])))
    ahead, behind = np.split(values[1:] - values[0], 2)
    along = (ahead + behind) / _PROBE**2
    bend = np.diag(along[:size])
    bend[first, second] = bend[second, first] = (along[size:] - along[first] - along[second]) / 2
    return float(values[0]), (ahead - behind)[:size] / (2 * _PROBE), bend


def _uphill(log_density: LogDensity, centre: Floats, step: Floats, height: float) -> Floats:
    """As much of a step as rises above `height`, which may be none of it."""
    step = step / max(float(np.linalg.norm(step)) / _LONGEST_STEP, 1)
    for _ in range(5):
        if log_density((centre + step)[None])[0] > height:
            return step
        step = step / 3
    return np.zeros_like(step)
