"""Time to an event that not everyone has had yet: its mean up to a horizon.

That restricted mean is the area under the Kaplan–Meier curve. Each user's pseudo-value is the area
plus their influence on it, so the pseudo-values have it as their mean, with Greenwood's variance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import special

from pseudocount.errors import InputError
from pseudocount.formats import compact
from pseudocount.io.batch import Batch
from pseudocount.io.spelling import label_of
from pseudocount.metrics import cells
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.means import Measurements
from pseudocount.metrics.priors import positive
from pseudocount.numerics.arrays import Floats, Indices, divide, floats

_AT_RISK = 10
"""By default the horizon is where an arm has this many users left, or a tenth if that is fewer.
Further out, Greenwood's variance is too small."""
_CURVE_POINTS = 200
"""A curve with more steps is given at this many even times."""


@dataclass(frozen=True)
class Lifetimes(Measurements):
    """In its observations, a value is a duration, and a size is 1 if it ended in the event."""

    AMOUNTS: ClassVar = {}
    SETTINGS = ("horizon", "success")
    NEEDS_ROWS = HAS_CURVE = True

    duration: str
    observed: str
    horizon: float | None = None
    success: object = None
    """The value of `observed` that stands for the event."""

    def __post_init__(self) -> None:
        if self.horizon is not None:
            positive("`horizon=`", self.horizon)

    def described(self, unit: str | None = None) -> str:
        limit = "" if self.horizon is None else f", up to {compact(self.horizon)},"
        return f"the mean of {self.duration}{limit}"

    @property
    def filled_column(self) -> str:
        return self.observed

    def observations(self, batch: Batch) -> Observations:
        return Observations(cells.amounts(batch, self.duration), self._events(batch))

    def has_zero(self, batch: Batch) -> bool:
        return bool(np.any(self._events(batch) == 0))

    def marks_only_events(self, batch: Batch) -> bool:
        """Whether some users' cells are blank, and no cell says that the event has not come."""
        durations, events = cells.amounts(batch, self.duration), self._events(batch)
        return bool(np.any(np.isnan(events) & ~np.isnan(durations))) and not self.has_zero(batch)

    def with_blanks_censored(self, batch: Batch) -> Batch:
        return batch.filled(self.observed, 1 if self._success == "0" else 0)

    @property
    def _success(self) -> str | None:
        return None if self.success is None else cells.normalised_outcome(label_of(self.success))

    def _events(self, batch: Batch) -> Floats:
        return cells.outcomes(batch, self.observed, self._success)

    def with_defaults(self, rows: Observations, user: Indices | None, arm: Indices) -> Self:
        """With a horizon that every arm reaches."""
        if user is not None and np.bincount(user[~rows.missing()]).max(initial=0) > 1:
            raise InputError("`duration=` takes one row for each user, but some have several.")
        if not (arms := [own for own, _ in _by_arm(rows, user, arm)]):
            return self
        if self.success is not None and not any(_ended(own).any() for own in arms):
            raise InputError(
                f"No row has {self.success!r} in column {self.observed!r}. Check `success=`."
            )
        if self.horizon is None:
            horizon = min(*map(_well_known, arms), np.nanmax(rows.values))
            if not horizon:
                raise InputError(f"Nearly every {self.duration!r} of an arm is 0.")
            return replace(self, horizon=float(horizon))
        if self.horizon > (reached := min(map(_reach, arms))):
            raise InputError(
                f"`horizon={self.horizon:g}` is later than {reached:g}, the longest "
                f"{self.duration!r} that every arm was followed for."
            )
        return self

    def per_unit(self, rows: Observations, user: Indices | None, arm: Indices) -> Observations:
        values, horizon = np.full(len(arm), np.nan), self.horizon or np.inf
        for own, users in _by_arm(rows, user, arm):
            if _reach(own) >= horizon:
                values[users] = _pseudo_values(own, horizon)
        return Observations(values)

    def curve(self, rows: Observations, mass: float) -> dict[str, Floats]:
        """The share yet to have the event, with Greenwood's interval on the log(−log) scale."""
        steps = KaplanMeier.of(rows)
        times = np.union1d(0, steps.times)
        if len(times) > _CURVE_POINTS:
            times = np.linspace(0, times[-1], _CURVE_POINTS)
        passed = np.searchsorted(steps.times, times, "right")
        survival = np.append(1, steps.survival)[passed]
        terms = divide(steps.events, steps.at_risk * (steps.at_risk - steps.events))
        error = np.sqrt(np.append(0, terms.cumsum())[passed])
        log_survival = np.log(np.where(survival > 0, survival, 1))
        power = np.exp(special.ndtri((1 + mass) / 2) * divide(error, -log_survival))
        return {
            "time": times,
            "at_risk": steps.at_risk[np.searchsorted(steps.times, times)].astype(np.int64),
            "survival": survival,
            "lower": survival**power,
            "upper": survival ** (1 / power),
        }


class KaplanMeier(NamedTuple):
    """At each distinct duration. `place` says which of them each user has."""

    times: Floats
    place: Indices
    at_risk: Floats
    events: Floats

    @classmethod
    def of(cls, rows: Observations) -> "KaplanMeier":
        times, place = np.unique(rows.values, return_inverse=True)
        weights = np.ones(len(place)) if rows.weights is None else rows.weights
        at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
        return cls(
            times, place, floats(at_risk), floats(np.bincount(place, weights * _ended(rows)))
        )

    @property
    def survival(self) -> Floats:
        return np.cumprod(1 - self.events / self.at_risk, dtype=np.float64)


def _by_arm(
    rows: Observations, user: Indices | None, arm: Indices
) -> Iterator[tuple[Observations, Indices]]:
    """Each arm's rows, and their users."""
    kept = np.flatnonzero(~rows.missing())
    users = kept if user is None else user[kept]
    arm = arm[users]
    for each in np.flatnonzero(np.bincount(arm)):
        own = arm == each
        yield rows.take(kept[own]), users[own]


def _ended(rows: Observations) -> Floats:
    return np.asarray(rows.sizes, np.float64)


def _reach(rows: Observations) -> float:
    """How far a curve is known. One that has fallen to 0 stays there."""
    last = rows.values.max()
    return np.inf if _ended(rows)[rows.values == last].all() else float(last)


def _well_known(rows: Observations) -> float:
    left = min(_AT_RISK, len(rows.values) // _AT_RISK + 1)
    return np.inf if _ended(rows).all() else float(np.partition(rows.values, -left)[-left])


def _pseudo_values(rows: Observations, horizon: float) -> Floats:
    """With A the area after a time, at which d of the n at risk end, a user's influence is::

        −Σ A / (n − d) × (whether they ended then − d / n), over the times they were at risk

    With no censoring, a pseudo-value is the duration itself, cut off at the horizon:

    >>> _pseudo_values(Observations(np.array([1.0, 2, 6]), np.ones(3)), 5).round(9).tolist()
    [1.0, 2.0, 5.0]
    """
    steps = KaplanMeier.of(rows._replace(values=np.minimum(rows.values, horizon)))
    areas = steps.survival * np.diff(steps.times, append=horizon)
    after = areas[::-1].cumsum()[::-1]
    weight = divide(after, steps.at_risk - steps.events)
    expected = np.cumsum(weight * steps.events / steps.at_risk)
    influence = expected[steps.place] - _ended(rows) * weight[steps.place]
    # Rounding must not turn a duration of 0 into a negative one.
    pseudo = steps.times[0] + after[0] + steps.at_risk[0] * influence
    return np.where(np.abs(pseudo) < 1e-9 * horizon, 0, pseudo)
