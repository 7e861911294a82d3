"""What every model shows of its posterior, and the taking of a group by name."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from pseudocount.distributions.described import Described, Seed
from pseudocount.distributions.keys import Keys
from pseudocount.distributions.labels import find
from pseudocount.distributions.plot import MOST_INTERVALS
from pseudocount.distributions.summary import MOST_ROWS, SummaryTable, as_html
from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MASS = 0.95


class Presented(ABC):
    groups: Keys | None
    parameter: str = ""
    """What is learned, as an axis names it."""

    @property
    @abstractmethod
    def posterior(self) -> Described:
        """Belief about the parameter after the data, for each group."""

    @abstractmethod
    def _rows_of(self, places: Any) -> Self:
        """The groups at these positions. That of a single position is a model without groups."""

    @abstractmethod
    def _amounts(self) -> Floats:
        """How much has been seen, in a shape that broadcasts to the posterior's quantities."""

    @abstractmethod
    def _title(self) -> str:
        """The family, the prior and the amount of data, on one line."""

    def summary(self, mass: float = _MASS) -> SummaryTable:
        """A labelled table of the posterior, with a row for each group, category or coefficient.

        It gives the amount `seen`, the `mean` and `sd`, and the `lower` and `upper` ends of the
        equal-tailed interval. It prints as a table, and has `to_pandas()`.
        """
        return self.posterior._tabulated(mass, seen=self._amounts())

    def plot(self, groups: Sequence[Any] | None = None) -> "Figure":
        """The posterior, as a Matplotlib figure. Needs the ``plot`` extra.

        It draws the first groups, or those in `groups`.
        """
        chosen = self if groups is None else self._chosen(groups)
        total = None if chosen.groups is None else len(chosen.groups)
        return chosen._first(MOST_INTERVALS).posterior._drawn(self.parameter, total)

    def draws(self, n: int = 1000, rng: Seed = None) -> dict[str, NDArray[Any]]:
        """Independent draws from the posterior, by name, as ArviZ takes them: four chains of n."""
        return self.posterior._named_draws(n, rng, self.parameter)

    def __getitem__(self, name: Any) -> Self:
        """The model of the group with this name, or of those in a list. It takes no positions."""
        return self._rows_of(find("group", self._names(), name))

    def __iter__(self) -> Iterator[Any]:
        """The names that it can be indexed by."""
        names = self._names()
        return iter(names if names.dtype == "datetime64[ns]" else names.tolist())

    def _names(self) -> Keys:
        if self.groups is None:
            raise InputError(
                "This model has no groups. Update it with by=, or index its posterior."
            )
        return self.groups

    def _chosen(self, groups: Any) -> Self:
        names = Presented._names(self)
        return self._rows_of(
            find("group", names, [groups] if np.isscalar(groups) else list(groups))
        )

    def _first(self, most: int) -> Self:
        """A posterior is dense, so that of every group could be far larger than the model."""
        return self if self.groups is None else self._rows_of(slice(most))

    def _display(self) -> tuple[list[str], SummaryTable | None, int]:
        """Some lines, and then the start of the summary, with the number of all its rows."""
        first, lines = self._first(MOST_ROWS), [self._title()]
        try:
            posterior = first.posterior
            table = posterior._tabulated(_MASS, MOST_ROWS, seen=first._amounts())
        except InputError as error:  # as of a regression with too few rows
            return [*lines, str(error)], None, 0
        groups = None if self.groups is None else len(self.groups)
        if groups is None and not posterior._entry:
            lines.append(f"posterior: {shortened(repr(posterior), 200)}")
        elif groups and hasattr(posterior, "domains") and list(table.label_columns) == ["group"]:
            table["posterior"] = list(map(repr, first.posterior))  # type: ignore[call-overload]
        return lines, table, posterior._count(groups) * len(posterior._quantities())

    def __repr__(self) -> str:
        lines, table, total = self._display()
        return "\n".join(lines if table is None else [*lines, table.text(MOST_ROWS, total)])

    def _repr_html_(self) -> str:
        lines, table, total = self._display()
        heading = "<br>".join(f"<code>{as_html(line)}</code>" for line in lines)
        return f"<p>{heading}</p>{'' if table is None else table.html(MOST_ROWS, total)}"
