"""What the models of several variables share: they know the variables by name."""

from abc import abstractmethod
from typing import Any, Self

from pseudocount.distributions.keys import Keys, pack_keys, unpack_keys
from pseudocount.distributions.labels import Axis, is_numbering
from pseudocount.io.container import Arrays, Saved, require
from pseudocount.models.base import Model, P, S
from pseudocount.numerics.arrays import Indices


class VariablesModel(Model[P, S]):
    variables: Keys | None = None
    """The labels of the prior, or else of the first labelled data. None until there are some."""

    @abstractmethod
    def _width(self) -> int:
        """The number of variables."""

    @abstractmethod
    def _permuted(self, order: Indices) -> S:
        """The stats, with their variables in this order."""

    def _variables_axis(self) -> Axis:
        return Axis("variables", self.variables)

    def _entries(self) -> tuple[Keys | None, ...]:
        return (self.variables,)

    def _declared_by(self, prior: P) -> dict[str, Any]:
        declared = super()._declared_by(prior)
        names = prior.labels[-1] if prior.labels else None
        if self.variables is None and names is not None and not is_numbering(names):
            declared["variables"] = names
        return declared

    def _ordered_like(self, other: Self) -> Self:
        axis = other._variables_axis()
        order = axis.order("The other model", self.variables, self._width())
        if order is None:
            return self
        return self._with(_table=self._permuted(order), variables=axis.keys)

    def _combined(self, other: Self, sign: int) -> Self:
        names = other.variables if self.variables is None else self.variables
        return super(VariablesModel, self._unchecked(variables=names))._combined(other, sign)

    def _packed(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = super()._packed()
        if self.variables is None:
            return header, arrays
        encoding, names = pack_keys("variables", self.variables)
        return header | {"variables": encoding}, arrays | names

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The model in an opened file."""
        model = super().from_saved(saved)
        if "variables" not in saved.header:
            return model
        names = unpack_keys("variables", saved.header["variables"], saved)
        require(len(names) == model._width(), "it names the wrong number of variables")
        return model._with(variables=names)
