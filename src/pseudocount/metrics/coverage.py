"""Which interval to give."""

from dataclasses import dataclass
from typing import Any, Protocol

from pseudocount.errors import InputError
from pseudocount.formats import mass_label
from pseudocount.numerics.arrays import Floats


class Intervals(Protocol):
    """What is asked of the groups' posteriors."""

    def sf(self, x: float, /) -> Any: ...
    def interval(self, mass: float, /) -> tuple[Any, Any]: ...
    def hdi(self, mass: float, /) -> tuple[Any, Any]: ...


@dataclass(frozen=True)
class Coverage:
    """The kind of interval to give: equal-tailed, or the shortest if `hdi`."""

    mass: float = 0.95
    hdi: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.mass < 1:
            raise InputError(
                f"`mass=` is a share between 0 and 1, such as 0.95, not {self.mass:g}."
            )

    def of(self, posterior: Intervals) -> tuple[Floats, Floats]:
        return posterior.hdi(self.mass) if self.hdi else posterior.interval(self.mass)

    def __str__(self) -> str:
        return f"{mass_label(self.mass)} {'shortest ' if self.hdi else ''}interval"
