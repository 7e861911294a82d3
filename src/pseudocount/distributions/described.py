"""What a distribution of any family, or a mixture, shows of itself: a table, a figure and draws.

Each is made from its quantities: the numbers that it is about, each taken alone.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pseudocount.distributions.labels import Labels
from pseudocount.distributions.plot import MOST_INTERVALS, draw_beliefs
from pseudocount.distributions.summary import MOST_ROWS, SummaryTable, as_html, as_text
from pseudocount.errors import InputError
from pseudocount.numerics import checks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Seed = int | np.random.Generator | None
_CHAINS = 4
"""ArviZ's diagnostics want several."""


class Described(ABC):
    batch_shape: tuple[int, ...]
    labels: Labels = ()
    """The labels of each axis of the array, and then of the categories or variables, if any."""
    _entry: str = ""
    """For a distribution of vectors, what one entry of a vector is."""
    _subject: str = "value"
    """What it is a distribution of, as an axis names it."""

    @abstractmethod
    def sample(self, n: int, rng: Seed = None) -> NDArray[Any]: ...

    @abstractmethod
    def _quantities(self) -> dict[str, Any]:
        """Arrays of distributions of one number, all of one shape. A lone one has no name."""

    def _by_quantity(self, draws: NDArray[Any]) -> NDArray[Any]:
        """What `sample` gave, with the quantities along a last axis."""
        return draws[..., None]

    def summary(self, mass: float = 0.95) -> SummaryTable:
        """A labelled table of each quantity's mean, SD and equal-tailed interval.

        It prints as a table, and has `to_pandas()`.
        """
        return self._tabulated(mass)

    def plot(self) -> "Figure":
        """The density or the probabilities, as a Matplotlib figure. Needs the ``plot`` extra.

        Several groups or categories share a panel. Of more than seven, it draws the intervals.
        """
        return self._drawn(self._subject)

    def draws(self, n: int = 1000, rng: Seed = None) -> dict[str, NDArray[Any]]:
        """Independent draws of each quantity, by name, as ArviZ takes them: four chains of n."""
        return self._named_draws(n, rng, "value")

    def _named_draws(self, n: int, rng: Seed, default: str) -> dict[str, NDArray[Any]]:
        n = int(checks.whole.one("n", n))
        names = [
            ", ".join(filter(None, [title, quantity])) or default
            for title, _ in self._titles()
            for quantity in self._quantities()
        ]
        values = self._by_quantity(self.sample(_CHAINS * n, rng)).reshape(_CHAINS, n, len(names))
        return dict(zip(names, np.moveaxis(values, -1, 0), strict=True))

    def _grid(self) -> tuple[int, ...]:
        return tuple(next(iter(self._quantities().values())).batch_shape)

    def _titles(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        """The labels of each distribution in a quantity's array, as text, and its index."""
        labels = self.labels or (None,) * len(self._grid())
        for index in np.ndindex(self._grid()):
            pairs = zip(labels, index, strict=True)
            yield ", ".join(as_text(at if keys is None else keys[at]) for keys, at in pairs), index

    def _columns(self, quantity: Any, mass: float) -> dict[str, Any]:
        values = *quantity._moments(), *quantity.interval(mass)
        return dict(zip(("mean", "sd", "lower", "upper"), values, strict=True))

    def _tabulated(self, mass: float, most: int | None = None, **first: Any) -> SummaryTable:
        """Of the first `most` along each axis. `first` are columns that broadcast to the grid."""
        mass, quantities = checks.fraction.one("mass", mass), self._quantities()
        grid = self._grid()
        head = (slice(most),) * len(grid)
        shape = np.broadcast_to(0, grid)[head].shape
        table = SummaryTable()
        *places, which = np.indices((*shape, len(quantities))).reshape(len(shape) + 1, -1)
        batch = len(self.batch_shape)
        nouns = ["group"] if batch == 1 else [f"axis {at}" for at in range(batch)]
        labels = self.labels or (None,) * len(grid)
        for noun, keys, at in zip([*nouns, self._entry], labels, places, strict=False):
            table[noun] = at.tolist() if keys is None else _listed(keys[at])
        if len(quantities) > 1:
            table["parameter"] = np.array(list(quantities))[which].tolist()
        table.label_columns, table.mass = list(table), mass
        given = {name: np.broadcast_to(column, grid)[head] for name, column in first.items()}
        found = [given | self._columns(each[head], mass) for each in quantities.values()]
        for name in found[0]:
            table[name] = np.stack([np.broadcast_to(f[name], shape) for f in found], -1).ravel()
        return table

    def _drawn(self, name: str, groups: int | None = None) -> "Figure":
        """`groups` is their number, if these are only the first of them."""
        titles = list(islice(self._titles(), MOST_INTERVALS))
        if not titles:
            raise InputError("There is nothing to plot.")
        panels = {
            quantity or name: [(title, array[index]) for title, index in titles]
            for quantity, array in self._quantities().items()
        }
        apart = self._entry in ("variable", "coefficient")  # which need not share their units
        return draw_beliefs(panels, self._count(groups), intervals=apart)

    def _count(self, groups: int | None = None) -> int:
        """How many distributions each quantity has."""
        grid = self._grid()
        return math.prod(grid if groups is None else (groups, *grid[1:]))

    def _repr_html_(self) -> str | None:
        """None makes the notebook show the plain text, which says all of a single distribution."""
        if not self.labels:
            return None
        try:
            table, total = self._tabulated(0.95, MOST_ROWS), self._count() * len(self._quantities())
        except InputError:
            return None
        return f"<p><code>{as_html(repr(self))}</code></p>{table.html(MOST_ROWS, total)}"


def _listed(keys: NDArray[Any]) -> list[Any]:
    """NumPy would give times in nanoseconds as whole numbers."""
    return list(keys) if keys.dtype == "datetime64[ns]" else list(keys.tolist())
