"""What the models of a single number share: a figure of how the data moved belief."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.summary import as_text
from pseudocount.errors import InputError
from pseudocount.models.base import Model, P, S
from pseudocount.models.plot import MOST_PANELS, Updating, draw_updating

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class OneParameterModel(Model[P, S]):
    @abstractmethod
    def _likelihood(self) -> Continuous | None:
        """For one group with data, a density in proportion to its likelihood, if there is one."""

    def plot(self, groups: Sequence[Any] | None = None) -> "Figure":
        """Prior, likelihood and posterior, as a Matplotlib figure. Needs the ``plot`` extra.

        The likelihood is scaled to the posterior's height. Each of the first four groups has a
        panel, or each of the keys in `groups`.
        """
        if self.groups is None and self.prior.batch_shape:
            raise InputError("plot takes one prior, or one for each group. Use with_prior.")
        chosen = self if groups is None else self._chosen(groups)
        if chosen.groups is None:
            return draw_updating([chosen._updating("")], self.parameter, 1)
        names = chosen.groups[: MOST_PANELS if groups is None else None]
        if not len(names):
            raise InputError("There are no groups to plot.")
        panels = [chosen._rows_of(at)._updating(as_text(name)) for at, name in enumerate(names)]
        return draw_updating(panels, self.parameter, len(chosen.groups))

    def _updating(self: Any, title: str) -> Updating:
        likelihood = self._likelihood() if self.stats.weight() > 0 else None
        return Updating(title, self.prior, likelihood, self.posterior)
