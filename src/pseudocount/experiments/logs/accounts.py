"""What became of every row of the assignments, every user and every event."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, auto

from pseudocount.metrics.windows import Window


class Fate(IntEnum):
    """Of an event or a user. Where several apply, it is the first."""

    BLANK = 0
    FUTURE = auto()
    UNASSIGNED = auto()
    IN_TWO_ARMS = auto()
    EXCLUDED = auto()
    NO_SEGMENT = auto()
    OPEN_WINDOW = auto()
    EARLY = auto()
    LATE = auto()
    NO_METRIC = auto()
    USED = auto()


LEFT_OUT = (Fate.IN_TWO_ARMS, Fate.EXCLUDED, Fate.NO_SEGMENT, Fate.OPEN_WINDOW)
"""The reasons to leave out a user, and so their events."""


@dataclass(frozen=True)
class Accounts:
    windows: dict[Window, list[str]]
    """Each with the names of the metrics that have it."""
    last_event: datetime
    assignment_rows: int
    blank_assignments: int
    users: dict[Fate, int]
    events: dict[Fate, int]
    blank_values: dict[str, int]
    """For each metric, the events that would have counted if they had a value."""
    timed: list[str]
    """The metrics that are times to an event. They keep users whose window is open, as censored."""
    censored: int
    closed: dict[str, int]
    """For each metric, the users whose window has closed."""
    has_only_dates: bool

    @property
    def repeated_assignments(self) -> int:
        return self.assignment_rows - self.blank_assignments - sum(self.users.values())
