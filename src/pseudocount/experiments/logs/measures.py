"""What is added up from a log: each metric in its window, and before it if it is so adjusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from pseudocount.errors import InputError
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.formats import suggestion
from pseudocount.metrics.windows import Window

FOR_EVER = 2**62
"""Microseconds: longer than any calendar, and safe to add to a date."""

_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, eq=False)
class EventMeasure:
    """A metric's events from `start` up to `end`, in microseconds since a user's assignment."""

    endpoint: Endpoint
    start: int
    end: int
    after: "EventMeasure | None"
    """The step before it in a funnel."""

    @property
    def depth(self) -> int:
        return self.after.depth + 1 if self.after else 0

    @property
    def is_earlier(self) -> bool:
        return self.start < 0


class Measures:
    """Each is made once, however many steps follow it."""

    def __init__(self, endpoints: Sequence[Endpoint]) -> None:
        self._endpoints = {each.name: each for each in endpoints}
        self._made: dict[tuple[str, timedelta | None], EventMeasure] = {}
        self.own = [self._measure(each, None, ()) for each in endpoints]
        self.earlier = [
            [self._measure(each, length, ()) for length in each.earlier] for each in endpoints
        ]

    @property
    def all(self) -> list[EventMeasure]:
        return list(self._made.values())

    def _measure(
        self, endpoint: Endpoint, before: timedelta | None, followers: tuple[str, ...]
    ) -> EventMeasure:
        if (key := (endpoint.name, before)) not in self._made:
            window = Window(-before, timedelta()) if before else endpoint.window
            end = FOR_EVER if window.end is None else window.end // _MICROSECOND
            after = self._step_before(endpoint, before, (*followers, endpoint.name))
            self._made[key] = EventMeasure(endpoint, window.start // _MICROSECOND, end, after)
        return self._made[key]

    def _step_before(
        self, endpoint: Endpoint, before: timedelta | None, followers: tuple[str, ...]
    ) -> EventMeasure | None:
        if (name := endpoint.after) is None:
            return None
        if name not in self._endpoints:
            raise InputError(
                f"{endpoint.key('after')} takes another metric, and {name!r} is none."
                + suggestion(name, list(self._endpoints))
            )
        if name in followers:
            circle = " after ".join([*followers[followers.index(name) :], name])
            raise InputError(f"{endpoint.key('after')} goes in a circle: {circle}.")
        return self._measure(self._endpoints[name], before, followers)
