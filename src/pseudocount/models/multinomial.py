"""Draws among categories, with a Dirichlet prior on their shares."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.dirichlet import Dirichlet
from pseudocount.distributions.multinomial import Categorical, DirichletMultinomial
from pseudocount.errors import InputError
from pseudocount.io.container import Arrays, Saved, require
from pseudocount.models.base import Model, estimate
from pseudocount.models.category_counts import CategoryCounts
from pseudocount.models.groups import Column, Keys, factorise, pack_keys, unite, unpack_keys
from pseudocount.models.learning import best_dirichlet
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Indices, floats, sum_of_others
from pseudocount.numerics.special import log_beta_moment


class MultinomialModel(Model[Dirichlet, CategoryCounts]):
    """Shares, learned from ``counts`` (a vector is one row) or from a column of ``categories``.

    Name the prior's categories with `categories`, or let the data name them as they appear. Under a
    symmetric prior each new name adds a category with the same pseudocount. Declare one of the
    categories as `unknown` to fix the list instead: every other name then counts as that one.
    While no category has a name, whole numbers are positions in the prior.

    >>> words = MultinomialModel(Dirichlet(1)).update(categories=["lamb", "snow", "lamb"])
    >>> words.categories.tolist(), words.posterior
    (['lamb', 'snow'], Dirichlet(alpha=[3, 2]))
    """

    kind = "multinomial"
    prior_types = (Dirichlet,)
    stats_type = CategoryCounts

    categories: Keys
    """The names of the first columns. Any further columns have yet to be named."""
    unknown: str | int | None
    _declared: int
    """How many of the names were given with the prior, and so outlast their counts."""
    _least: int
    """How many categories the prior had before any were added."""

    def __init__(
        self, prior: Dirichlet, categories: Column = (), unknown: str | int | None = None
    ) -> None:
        names, codes = factorise("categories", categories)
        vars(self).update(categories=names, unknown=unknown, _declared=len(names))
        super().__init__(prior)
        size = prior.alpha.shape[-1]
        if len(names) != len(codes):
            raise InputError("categories has a name twice.")
        if len(names) and size not in (1, len(names)):
            raise InputError(f"The prior has {size} categories, but {len(names)} are named.")
        if unknown is not None and unknown not in names.tolist():
            raise InputError(f"unknown must be one of the categories, and {unknown!r} is not.")
        vars(self)["_least"] = max(size, len(names))
        vars(self).update(vars(self._named(names)))

    @property
    def posterior(self) -> Dirichlet:
        """``Dirichlet(alpha + counts)``. Unlike the stats, it is dense."""
        return Dirichlet(self.prior.alpha + self.stats.dense())

    def predictive(self, trials: ArrayLike | None = None) -> Categorical | DirichletMultinomial:
        """The position of the next draw's category, or with `trials`, the counts in that many."""
        if trials is None:
            return Categorical(self.posterior.mean())
        return DirichletMultinomial(trials, self.posterior.alpha)

    def log_evidence(self) -> Floats:
        """The log probability of the ordered sequence of draws. It visits only nonzero counts."""
        counts = self._table.counts
        group = self._table.entry_rows()
        # Order does not matter, so let each category's draws come in one run, after the last's.
        running = np.append(0, np.cumsum(counts.data, dtype=np.longdouble))
        earlier = floats(running[:-1] - running[counts.indptr[group]])
        own, others = (
            np.broadcast_to(alpha, counts.shape)[group, counts.indices]
            for alpha in (self.prior.alpha, sum_of_others(self.prior.alpha))
        )
        runs = log_beta_moment(own, others + earlier, counts.data)
        total = np.bincount(group, runs, counts.shape[0])
        return floats(total[0] if self.groups is None else total)

    def mle(self) -> Floats:
        """The maximum-likelihood estimate: NaN, with a warning, where there are no data."""
        return estimate(self.stats.dense(), self.stats.weight()[..., None])

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        strength = self.prior.alpha.sum(axis=-1)
        return floats(strength / (strength + self.stats.weight()))

    def with_prior(self, prior: Dirichlet) -> Self:
        """The same stats under another prior. A single pseudocount stands for every category."""
        model, size = super().with_prior(prior), self._width()
        if prior.alpha.shape[-1] not in (1, size):
            raise InputError(f"The prior has {prior.alpha.shape[-1]} categories, not {size}.")
        if not _symmetric(prior):
            return model._with(_least=size, _declared=len(self.categories))
        return model._named(self.categories)

    def learn_prior(self) -> Self:
        """The same stats under the prior of greatest evidence. Warns if there is no such peak."""
        stats = self._informative()
        counts = stats.counts
        alpha = best_dirichlet(counts.indices, counts.data, stats.weight(), counts.shape[1])
        return self.with_prior(Dirichlet(alpha))

    def _only(self, by: Column, weights: ArrayLike | None, data: dict[str, Any]) -> Self:
        model = self
        if data.get("categories") is not None:
            model, positions = self._meeting(data["categories"])
            data = data | {"categories": positions}
        return super(MultinomialModel, model)._only(by, weights, data)

    def _rows(self, *, counts: Any = None, categories: Indices | None = None) -> CategoryCounts:
        size = self._width()
        if categories is not None and counts is None:
            return CategoryCounts.one_each(categories, size)
        if counts is None or categories is not None:
            raise InputError("Give either counts or categories.")
        rows = CategoryCounts.of(counts)
        if rows.counts.shape[1] != size and (self._least > 1 or len(self.categories)):
            raise InputError(f"counts has {rows.counts.shape[1]} categories, not {size}.")
        return rows

    def _meeting(self, categories: Column) -> tuple[Self, Indices]:
        """The model with a column for each of these categories, and each row's column."""
        names, codes = factorise("categories", categories)
        size, named = self._width(), len(self.categories)
        if names.dtype.kind in "iu" and not named and size > 1:
            positions = names[codes]
            fault = f"categories{{row}}: {{}} is not a position from 0 to {size - 1}. "
            fault += "To use numbers as names, declare them with the prior."
            checks.refuse((positions < 0) | (positions >= size), fault, positions)
            return self, positions
        known, places = unite(self.categories, names)
        if self.unknown is None:
            return self._named(known), places[codes]
        other = self.categories.tolist().index(self.unknown)
        return self, np.where(places < named, places, other)[codes]

    def _combined(self, other: Self, sign: int) -> Self:
        names, _ = unite(self.categories, other.categories)
        mine = self._named(names, other._width())
        theirs = other._named(unite(other.categories, names)[0], mine._width())
        places = np.append(unite(names, theirs.categories)[1], np.arange(len(names), mine._width()))
        theirs = theirs._unchecked(_table=theirs._table.moved(places, mine._width()))
        model = super(MultinomialModel, mine)._combined(theirs, sign)
        return model if sign > 0 else model._pruned()

    def _named(self, names: Keys, size: int = 0) -> Self:
        """The model with more names, and at least `size` columns."""
        named = len(self.categories)
        if len(names) > named:
            new = names[named:].tolist()[0]
            if not _symmetric(self.prior):
                raise InputError(
                    f"The prior is not symmetric, so it has no pseudocount for {new!r}. "
                    "Declare the categories with the prior, and perhaps one as unknown."
                )
            if np.any(self._table.counts.indices >= named):
                raise InputError(f"{new!r} has no place among categories counted by position.")
        size = max(size, self._width(), len(names), self._least)
        return self._resized(names, np.arange(self._width()), size)

    def _pruned(self) -> Self:
        """The model without the names that only forgotten data had brought."""
        kept = np.arange(self._width()) < self._declared
        kept[self._table.counts.indices] = True
        names = self.categories[kept[: len(self.categories)]]
        if len(names) == len(self.categories):
            return self
        return self._resized(names, np.cumsum(kept) - 1, max(self._least, int(kept.sum())))

    def _resized(self, names: Keys, places: Indices, size: int) -> Self:
        prior = self.prior
        if prior.alpha.shape[-1] != size:
            prior = Dirichlet(np.repeat(prior.alpha[..., :1], size, axis=-1))
        return self._with(prior=prior, categories=names, _table=self._table.moved(places, size))

    def _width(self) -> int:
        return int(self._table.counts.shape[1])

    def _agrees(self, other: Self) -> bool:
        def first_belief(model: Self) -> tuple[object, ...]:
            declared = model.categories[: model._declared].tolist()
            return model.prior.alpha[..., : model._least].tolist(), declared, model.unknown

        return first_belief(self) == first_belief(other)

    def _summary(self) -> dict[str, str]:
        return super()._summary() | {"categories": f"{self._width():,}"}

    def _packed(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = super()._packed()
        encoding, names = pack_keys("categories", self.categories)
        settings = {"unknown": self.unknown, "declared": self._declared, "least": self._least}
        return header | {"categories": encoding, "settings": settings}, arrays | names

    @classmethod
    def _unpacked(cls, prior: Dirichlet, saved: Saved) -> Self:
        names = unpack_keys("categories", saved.header["categories"], saved)
        unknown, declared, least = map(
            saved.header["settings"].get, ("unknown", "declared", "least")
        )
        size = prior.alpha.shape[-1]
        require(declared in range(len(names) + 1) and len(names) <= size, "too many categories")
        require(least in range(1, size + 1), "too few categories")
        require(unknown is None or unknown in names.tolist(), "no category for the unknown")
        return cls(prior)._unchecked(
            categories=names, unknown=unknown, _declared=int(declared), _least=int(least)
        )


def _symmetric(prior: Dirichlet) -> bool:
    return bool(np.all(prior.alpha == prior.alpha[..., :1]))
