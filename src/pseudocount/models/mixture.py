"""Any family under several priors at once, whose weights follow the evidence."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Distribution
from pseudocount.distributions.mixture import Mixture
from pseudocount.errors import InputError
from pseudocount.io import container
from pseudocount.io.atomic import StrPath
from pseudocount.models.base import Model
from pseudocount.models.registry import FAMILIES
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats

_SURE = 1e26
"""A prior of this strength is one value, to within rounding."""

_AT_ONE_VALUE: dict[str, Callable[[Any], tuple[Any, ...]]] = {
    "Beta": lambda p: (_SURE * p or 1 / _SURE, _SURE * (1 - p) or 1 / _SURE),
    "Dirichlet": lambda shares: (
        np.maximum(_SURE * checks.probability("a prior", shares), 1 / _SURE),
    ),
    "Gamma": lambda rate: (_SURE, _SURE / checks.positive("a prior", rate)),
    "Normal": lambda mean: (mean, 1 / _SURE),
    "Pareto": lambda end: (_SURE, end),
    "NormalInverseGamma": lambda pair: (pair[0], _SURE, _SURE, _SURE * pair[1]),
    "NormalInverseWishart": lambda pair: (pair[0], _SURE, _SURE, _SURE * floats(pair[1])),
}


class MixtureModel:
    """A `family` whose prior is one of several `priors`. Each is a distribution or one value.

    `weights` are their probabilities beforehand, equal by default. Further keywords are the
    family's own. A fair coin, or else any coin:

    >>> from pseudocount import Beta, BinomialModel
    >>> coin = MixtureModel(BinomialModel, [0.5, Beta(1, 1)]).update(successes=5, trials=5)
    >>> coin.weights.round(4).tolist(), round(float(coin.predictive().pmf(1)), 4)
    ([0.1579, 0.8421], 0.8008)
    """

    kind = "mixture"

    def __init__(
        self,
        family: type[Model[Any, Any]],
        priors: Sequence[Any],
        weights: ArrayLike | None = None,
        **settings: Any,
    ) -> None:
        odds = checks.positive("weights", np.ones(len(priors)) if weights is None else weights)
        if odds.shape != (len(priors),) or not len(priors):
            raise InputError(f"There are {len(priors)} priors and {odds.size} weights.")
        kind = next((type(p) for p in priors if isinstance(p, Distribution)), family.prior_types[0])
        known = [
            p if isinstance(p, Distribution) else kind(*_AT_ONE_VALUE[kind.__name__](p))
            for p in priors
        ]
        self.prior = Mixture(tuple(known), np.log(odds / odds.sum()))
        self._model = family(known[0], **settings)
        _ = self.components

    @property
    def components(self) -> list[Any]:
        """The family's model under each prior."""
        return [self._model.with_prior(prior) for prior in self.prior.components]

    @property
    def stats(self) -> Any:
        """The sufficient statistics, which all the priors share."""
        return self._model.stats

    @property
    def groups(self) -> Any:
        """The keys given as `by`."""
        return self._model.groups

    def _log_joint(self) -> Floats:
        evidence = np.stack([each.log_evidence() for each in self.components], axis=-1)
        return floats(evidence + self.prior.log_weights)

    def _mixed(self, parts: Sequence[Any]) -> Mixture:
        return Mixture(parts, special.log_softmax(self._log_joint(), axis=-1))

    @property
    def weights(self) -> Floats:
        """The probability of each prior after the data, along the last axis."""
        return self._mixed(()).weights

    @property
    def posterior(self) -> Mixture:
        """Belief about the parameter after the data, for each group."""
        return self._mixed([each.posterior for each in self.components])

    def predictive(self, *arguments: Any, **keywords: Any) -> Mixture:
        """As the family's own, averaged over the priors."""
        return self._mixed([each.predictive(*arguments, **keywords) for each in self.components])

    def log_evidence(self) -> Floats:
        """The log probability of each group's data."""
        return floats(special.logsumexp(self._log_joint(), axis=-1))

    def _holding(self, model: Model[Any, Any]) -> Self:
        twin = copy.copy(self)
        twin._model = model
        return twin

    def update(self, **data: Any) -> Self:
        """A new model that has also seen these rows."""
        return self._holding(self._model.update(**data))

    def forget(self, **data: Any) -> Self:
        """A new model without these rows."""
        return self._holding(self._model.forget(**data))

    def decay(self, factor: float) -> Self:
        """A new model in which all data so far count `factor` times as much."""
        return self._holding(self._model.decay(factor))

    def pooled(self) -> Self:
        """The model of all the data as one group."""
        return self._holding(self._model.pooled())

    def merge(self, other: Self) -> Self:
        """A model of the data of both, which must have the same priors."""
        alike = isinstance(other, MixtureModel) and other.prior.components == self.prior.components
        if not (alike and np.allclose(other.prior.log_weights, self.prior.log_weights)):
            raise InputError("Cannot merge models whose priors differ.")
        return self._holding(self._model.merge(other._model))

    def save(self, path: StrPath) -> None:
        """Write the model for `pseudocount.load`."""
        header, arrays = self._model._packed()
        for at, prior in enumerate(self.prior.components):
            arrays |= {f"mixture.{at}.{name}": value for name, value in prior.parameters.items()}
        kinds = [type(prior).__name__ for prior in self.prior.components]
        header |= {"family": self._model.kind, "priors": kinds}
        container.save(
            path, self.kind, header, arrays | {"mixture.log_weights": self.prior.log_weights}
        )

    @classmethod
    def from_saved(cls, saved: container.Saved) -> Self:
        """The model in an opened file."""
        family, found = FAMILIES[saved.header["family"]], object.__new__(cls)
        kinds = [
            {k.__name__: k for k in family.prior_types}[name] for name in saved.header["priors"]
        ]
        priors = tuple(
            kind(*(saved.arrays[f"mixture.{at}.{name}"] for name in kind.domains))
            for at, kind in enumerate(kinds)
        )
        logs = saved.array("mixture.log_weights", np.float64, len(priors))
        container.require(np.isclose(np.exp(logs).sum(), 1), "its weights are impossible")
        found.prior, found._model = Mixture(priors, logs), family.from_saved(saved)
        return found

    def __repr__(self) -> str:
        return f"MixtureModel({type(self._model).__name__}, {list(self.prior.components)})"
