"""Why a classifier chose one class over the next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy

from pseudocount.classify.data.labels import Label, place_of
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError
from pseudocount.io.bars import draw_bars

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Explanation:
    """The log odds of `label` against `rival`, which is `baseline` plus all the `shares`.

    Fields
    ------
    `label`, `rival`, `probability`, `log_odds`
        The label that is explained, the likeliest other, and how the two stand.
    `baseline`
        What no one term accounts for, chiefly how common the two classes are.
    `shares`
        Each `term` and its `share`, largest in size first. Positive ones favour the label.
    `caveat`
        What the shares leave out, if anything.
    `nearest`
        For a model of vectors, the nearest training rows in its sample: `label`, `similarity` and
        `text`.
    """

    label: Label
    rival: Label
    probability: float
    log_odds: float
    baseline: float
    shares: dict[str, float]
    caveat: str = ""
    nearest: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        classes: Sequence[Label],
        baseline: Floats,
        terms: Iterable[tuple[str, Floats]],
        label: Label | None = None,
    ) -> Self:
        """From the class scores of the baseline and of each term. A repeated term is summed."""
        if len(classes) < 2:
            raise InputError("There is nothing to explain until the model has two classes.")
        terms = list(terms)
        scores = baseline + sum(each for _, each in terms)
        order = np.argsort(-scores, kind="stable")
        first = order[0] if label is None else place_of(label, classes)
        second = order[order != first][0]
        shares: dict[str, float] = {}
        for name, each in terms:
            shares[name] = shares.get(name, 0.0) + float(each[first] - each[second])
        return cls(
            classes[first],
            classes[second],
            float(scipy.special.softmax(scores, axis=-1)[first]),
            float(scores[first] - scores[second]),
            float(baseline[first] - baseline[second]),
            dict(sorted(shares.items(), key=lambda share: -abs(share[1]))),
        )

    def leading(self, top: int) -> list[tuple[str, float]]:
        """The `top` shares, all the others as one, and the baseline."""
        return [*self.shortened(top).shares.items(), ("(baseline)", self.baseline)]

    def shortened(self, top: int) -> Self:
        """With all but the `top` shares as one."""
        shares = list(self.shares.items())
        if len(rest := shares[top:]) > 1:
            shares[top:] = [(f"({len(rest):,} others)", sum(share for _, share in rest))]
        return replace(self, shares=dict(shares))

    def plot(self) -> "Figure":
        """A bar for each of the largest shares. Needs the ``plot`` extra."""
        return draw_bars(self.leading(15), f"log odds of {self.label} against {self.rival}")

    def _repr_html_(self) -> str:
        title = f"{self.label} over {self.rival}: log odds {self.log_odds:+.3f}"
        rows = (
            f"<tr><td>{escape(name)}</td><td>{share:+.3f}</td></tr>"
            for name, share in self.leading(15)
        )
        return f"<table><caption>{escape(title)}</caption>{''.join(rows)}</table>"
