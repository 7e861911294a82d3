"""Any family under several priors at once, whose weights follow the evidence."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from scipy import special

from pseudocount.distributions.base import Distribution, Numbers
from pseudocount.distributions.binomial import BetaBinomial, Binomial
from pseudocount.distributions.keys import Column, pack_keys, unpack_keys
from pseudocount.distributions.labels import Axis, distinct_keys, is_labelled_vector, matched
from pseudocount.distributions.mixture import Mixture
from pseudocount.distributions.point import parameters_at, point_of
from pseudocount.errors import InputError
from pseudocount.io import container
from pseudocount.io.atomic import StrPath
from pseudocount.models.base import Model, same_belief
from pseudocount.models.presented import Presented
from pseudocount.models.registry import FAMILIES
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats


class MixtureModel(Presented):
    """A `family` whose prior is one of several `priors`. Each is a distribution or one value.

    A dict names them. `weights` are their probabilities beforehand, equal by default. Further
    keywords are the family's own. A fair coin, or else any coin:

    >>> from pseudocount import Beta, BinomialModel
    >>> coin = MixtureModel(BinomialModel, [0.5, Beta(1, 1)]).update(successes=5, trials=5)
    >>> coin.weights.round(4).tolist(), round(float(coin.predictive().pmf(1)), 4)
    ([0.1579, 0.8421], 0.8008)
    """

    kind = "mixture"

    def __init__(
        self,
        family: type[Model[Any, Any]],
        priors: Sequence[Any] | Mapping[Any, Any],
        weights: Numbers | None = None,
        **settings: Any,
    ) -> None:
        axis = Axis("priors")
        if is_labelled_vector(priors):
            by_name = dict(cast(Mapping[Any, Any], priors).items())
            axis, priors = (
                Axis("priors", distinct_keys("priors", list(by_name))),
                [*by_name.values()],
            )
        names = None if axis.keys is None else tuple(axis.keys.tolist())
        given = np.ones(len(priors)) if weights is None else matched("weights", weights, axis)
        odds = checks.positive("weights", given)
        if odds.shape != (len(priors),) or not len(priors):
            raise InputError(f"There are {len(priors)} priors and {odds.size} weights.")
        kind = next((type(p) for p in priors if isinstance(p, Distribution)), family.prior_types[0])
        known = [p if isinstance(p, Distribution) else _point_mass(kind, p) for p in priors]
        self._model = family(known[_first_labelled(known)], **settings)
        matching = [self._model.with_prior(prior).prior for prior in known]
        known = [new if old.labels else old for old, new in zip(known, matching, strict=True)]
        self.prior = Mixture(tuple(known), np.log(odds / odds.sum()), names)

    @property
    def components(self) -> list[Any]:
        """The family's model under each prior."""
        return [self._model.with_prior(prior) for prior in self.prior.components]

    @property
    def stats(self) -> Any:
        """The sufficient statistics, which all the priors share."""
        return self._model.stats

    @property
    def groups(self) -> Any:  # type: ignore[override]
        """The keys given as `by`."""
        return self._model.groups

    @property
    def parameter(self) -> str:  # type: ignore[override]
        """What is learned, as an axis names it."""
        return self._model.parameter

    def _log_joint(self) -> Floats:
        evidence = np.stack([each.log_evidence() for each in self.components], axis=-1)
        return floats(evidence + self.prior.log_weights)

    def _mixed(self, parts: Sequence[Any]) -> Mixture:
        names = self.prior.names or list(map(repr, self.prior.components))
        distinct = len(set(names)) == len(names) and max(len(str(n)) for n in names) <= 40
        weights = special.log_softmax(self._log_joint(), axis=-1)
        return Mixture(parts, weights, names if distinct or self.prior.names else None)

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
        parts = [each.predictive(*arguments, **keywords) for each in self.components]
        return self._mixed(list(map(_simplified, parts, self.prior.components)))

    def log_evidence(self) -> Floats:
        """The log probability of each group's data."""
        return floats(special.logsumexp(self._log_joint(), axis=-1))

    def _holding(self, model: Model[Any, Any]) -> Self:
        twin = copy.copy(self)
        twin._model = model
        return twin

    def _rows_of(self, places: Any) -> Self:
        twin = self._holding(self._model._rows_of(places))
        priors = [
            each.prior._part(places) if each._has_prior_by_group() else prior
            for each, prior in zip(self.components, self.prior.components, strict=True)
        ]
        twin.prior = replace(self.prior, components=tuple(priors))
        return twin

    def _amounts(self) -> Floats:
        return self._model._amounts()

    def _matched(self, columns: dict[str, Any]) -> tuple[Self, dict[str, Any]]:
        model, columns = self._model._matched(columns)
        return self._holding(model), columns

    def update(self, *, by: Column = None, weights: Numbers | None = None, **data: Any) -> Self:
        """A new model that has also seen these rows, given as to the family's `update`."""
        return self._holding(self._model.update(by=by, weights=weights, **data))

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
        if not isinstance(other, MixtureModel):
            raise InputError(f"Cannot merge a {type(other).__name__} into a MixtureModel.")
        mine, theirs = self.prior, other.prior
        order = list(range(len(theirs.components)))
        if mine.names and theirs.names:
            axis = Axis("priors", distinct_keys("priors", list(mine.names)))
            order = list(
                matched("The other model", dict(zip(theirs.names, order, strict=True)), axis)
            )
        priors = [theirs.components[at] for at in order]
        alike = len(priors) == len(mine.components) and all(
            map(same_belief, mine.components, priors)
        )
        if not (alike and np.allclose(theirs.log_weights[order], mine.log_weights)):
            raise InputError("Cannot merge models whose priors differ.")
        # The priors agree, but each model may hold its stats under a different one of them.
        same = other._model.with_prior(priors[_first_labelled(mine.components)])
        return self._holding(self._model.merge(other._model if order == sorted(order) else same))

    def save(self, path: StrPath) -> None:
        """Write the model for `pseudocount.load`."""
        header, arrays = self._model._packed()
        for at, prior in enumerate(self.prior.components):
            arrays |= {f"mixture.{at}.{name}": value for name, value in prior.parameters.items()}
        kinds = [type(prior).__name__ for prior in self.prior.components]
        header |= {"family": self._model.kind, "priors": kinds}
        if self.prior.names:
            encoding, names = pack_keys("names", distinct_keys("priors", list(self.prior.names)))
            header, arrays = header | {"names": encoding}, arrays | names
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
        names = None
        if "names" in saved.header:
            names = tuple(unpack_keys("names", saved.header["names"], saved).tolist())
            container.require(len(names) == len(priors), "it names the wrong number of priors")
        found.prior, found._model = Mixture(priors, logs, names), family.from_saved(saved)
        return found

    def _title(self) -> str:
        facts = self._model._facts() | {"prior": repr(self.prior)}
        shown = ", ".join(f"{name}={value}" for name, value in facts.items())
        return f"MixtureModel({type(self._model).__name__}, {shown})"


def _first_labelled(priors: Sequence[Distribution]) -> int:
    """The prior whose labels the others follow."""
    return next((at for at, prior in enumerate(priors) if prior.labels), 0)


def _simplified(prediction: Any, prior: Distribution) -> Any:
    """Trials of a known probability are binomial."""
    if isinstance(prediction, BetaBinomial) and (known := point_of(prior)) is not None:
        chances = known + np.zeros(np.shape(prediction.a))
        return Binomial(prediction.trials, chances)._labelled(*prediction.labels)
    return prediction


def _point_mass(family: type[Distribution], value: Any) -> Distribution:
    axis = Axis("labels")
    if is_labelled_vector(value):
        value = checks.number("a prior", matched("a prior", value, axis))
    elif isinstance(value, tuple) and is_labelled_vector(value[0]):  # a mean and a covariance
        mean = checks.number("a prior", matched("a prior", value[0], axis))
        value = mean, matched("a prior", value[1], axis, axis)
    return family(*parameters_at(family, value))._labelled(axis.keys)
