"""Draws among categories, with a Dirichlet prior on their shares."""

from typing import Any, Self

import numpy as np

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.dirichlet import Dirichlet
from pseudocount.distributions.keys import Column, Keys, factorise, pack_keys, unite, unpack_keys
from pseudocount.distributions.labels import Axis, find, is_numbering, only_numbers
from pseudocount.distributions.multinomial import Categorical, DirichletMultinomial
from pseudocount.errors import InputError
from pseudocount.io.container import Arrays, Saved, require
from pseudocount.models.base import Model, estimate, same_belief
from pseudocount.models.binomial import BinomialModel
from pseudocount.models.category_counts import CategoryCounts
from pseudocount.models.columns import matched_rows
from pseudocount.models.learning import best_dirichlet
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Indices, floats, sum_of_others
from pseudocount.numerics.special import log_beta_moment


class MultinomialModel(Model[Dirichlet, CategoryCounts]):
    """Shares, learned from ``counts`` (a vector is one row) or from a column of ``categories``.

    Name the categories with a labelled prior or with `categories`, or let the data name them.
    Labelled counts (a dict, a Series, a frame or a list of dicts) are matched by name, and may
    leave some out. Where categories were declared, a count under another name is refused, though
    under a symmetric prior a single draw of one still adds it. Declare one category as `unknown`,
    and every other name counts as that one. While none has a name, whole numbers are positions.

    ``model[name]`` is a group or, without groups, the model of one category against the rest.

    >>> words = MultinomialModel(Dirichlet(1)).update(categories=["lamb", "snow", "lamb"])
    >>> words.posterior
    Dirichlet(alpha={'lamb': 3, 'snow': 2})
    """

    kind = "multinomial"
    parameter = "share"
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
        if len(names) != len(codes):
            raise InputError("categories has a name twice.")
        if not len(names) and (labels := _names_in(prior)) is not None:
            names = labels
        vars(self).update(categories=names, unknown=unknown, _declared=len(names))
        super().__init__(prior)
        size = prior.alpha.shape[-1]
        if len(names) and size not in (1, len(names)):
            raise InputError(f"The prior has {size} categories, but {len(names)} are named.")
        if unknown is not None and unknown not in names.tolist():
            raise InputError(f"unknown must be one of the categories, and {unknown!r} is not.")
        vars(self)["_least"] = max(size, len(names))
        vars(self).update(vars(self._named(names)))

    @property
    def posterior(self) -> Dirichlet:
        """``Dirichlet(alpha + counts)``. Unlike the stats, it is dense."""
        return self._labelled(Dirichlet(self.prior.alpha + self.stats.dense()))

    def predictive(self, trials: Numbers | None = None) -> Categorical | DirichletMultinomial:
        """The next draw's category, or with `trials`, the counts in that many."""
        if trials is None:
            return self._labelled(Categorical(self.posterior.mean()))
        return self._predicted(DirichletMultinomial, "trials", trials, self.posterior.alpha)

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
        if (names := _names_in(prior)) is not None and len(self.categories) < self._width():
            raise InputError(
                f"The prior names {names.tolist()[0]!r}, but the model's categories lack names."
            )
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

    def update(
        self,
        *,
        counts: Any = None,
        categories: Column = None,
        by: Column = None,
        weights: Numbers | None = None,
    ) -> Self:
        """A new model that has also seen these `counts`, or a draw of each of `categories`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, counts=counts, categories=categories)

    def __getitem__(self, name: Any) -> Any:
        """The model of a group or, without groups, the `BinomialModel` of one category."""
        if self.groups is not None:
            return super().__getitem__(name)
        place = find("category", self._names(), name)
        if not isinstance(place, int):
            raise InputError("Take one category at a time.")
        prior, counts = self.prior.marginals()[..., place], self.stats.dense()
        one = BinomialModel(Beta(prior.a, prior.b))
        one = one.update(
            successes=[counts[place], 0], trials=[counts[place], sum_of_others(counts)[place]]
        )
        return one._unchecked(_whole=self.posterior.marginals()[..., place]._whole)

    def _names(self) -> Keys:
        if self.groups is not None:
            return self.groups
        return self.categories if len(self.categories) else np.arange(self._width())

    def _entries(self) -> tuple[Keys | None, ...]:
        is_named = len(self.categories) >= max(self._width(), 1)
        return (self.categories if is_named else None,)

    def _amounts(self) -> Floats:
        return self.stats.dense()

    def _matched(self, columns: dict[str, Any]) -> tuple[Self, dict[str, Any]]:
        axis = Axis("categories")
        counts = columns.get("counts")
        columns = matched_rows(columns, {"counts": axis})
        if (names := axis.required_keys()) is None:
            return self, columns
        if len(self.categories) and only_numbers(names, beside=self.categories):
            return self, columns
        if not len(self.categories) and is_numbering(names) and self._width() in (1, len(names)):
            return self, columns
        model = self
        if (
            hasattr(type(counts), "columns")
            and not len(self.categories)
            and 1 < len(names) == self._width()
            and names.dtype.kind not in "iu"
        ):
            # Someone chose the order of a frame's columns, so they can name the positions.
            model = self._with(categories=names, _declared=len(names))
        if self._declared and self.unknown is None:
            Axis("categories", self.categories).order("counts", names, len(names), partial=True)
        model, places = model._meeting(names, "counts")
        rows = CategoryCounts.of(columns["counts"]).moved(places, model._width())
        return model, columns | {"counts": rows.counts}

    def _met(self, data: dict[str, Any]) -> tuple[Self, CategoryCounts]:
        if data.get("categories") is None:
            return self, self._rows(**data)
        model, places = self._meeting(data["categories"], "categories")
        return model, model._rows(**data | {"categories": places})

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

    def _meeting(self, categories: Column, argument: str) -> tuple[Self, Indices]:
        """The model with a column for each of these categories, and each row's column."""
        names, codes = factorise(argument, categories)
        size, named = self._width(), len(self.categories)
        if names.dtype.kind in "iu" and not named and size > 1:
            positions = names[codes]
            fault = f"{argument}{{row}}: {{}} is not a position from 0 to {size - 1}. "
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
        groups = prior.labels[:-1]
        if prior.alpha.shape[-1] != size:
            prior = Dirichlet(np.repeat(prior.alpha[..., :1], size, axis=-1))
        prior = prior._labelled(*groups, None)
        return self._with(prior=prior, categories=names, _table=self._table.moved(places, size))

    def _width(self) -> int:
        return int(self._table.counts.shape[1])

    def _agrees(self, other: Self) -> bool:
        declared = [set(each.categories[: each._declared].tolist()) for each in (self, other)]
        if declared[0] != declared[1]:
            raise InputError(
                "Cannot merge models whose priors differ: only one declares "
                f"{min(declared[0] ^ declared[1], key=str)!r}."
            )
        return self.unknown == other.unknown and same_belief(
            self._first_prior(), other._first_prior()
        )

    def _first_prior(self) -> Dirichlet:
        """The prior before the data added any categories."""
        first = Dirichlet(self.prior.alpha[..., : self._least])
        return first._labelled(*self.prior.labels[:-1], self.categories[: self._declared])

    def _facts(self) -> dict[str, str]:
        facts, alpha = super()._facts(), self.prior.alpha
        if alpha.ndim == 1 and _symmetric(self.prior):
            facts["prior"] = f"Dirichlet({alpha[0]:.6g})"
        return facts | {"categories": f"{self._width():,}"}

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


def _names_in(prior: Dirichlet) -> Keys | None:
    names = prior.labels[-1] if isinstance(prior, Dirichlet) and prior.labels else None
    return None if names is None or is_numbering(names) else names


def _symmetric(prior: Dirichlet) -> bool:
    return bool(np.all(prior.alpha == prior.alpha[..., :1]))
