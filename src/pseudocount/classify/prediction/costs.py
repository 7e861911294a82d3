"""What it costs to miss a row of each class, and the label that this makes the best choice.

To answer k costs Σ p(c) · cost(c) on average, over the classes c other than k. That is least for
the k of greatest p(k) · cost(k).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pseudocount.classify.data.labels import Label, place_of
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError
from pseudocount.io.spelling import label_of


@dataclass(frozen=True)
class Costs:
    by_label: Mapping[str, float] = field(default_factory=dict)
    """Under each label's `str`. Any other label costs 1."""

    @classmethod
    def of(cls, given: Any, classes: Sequence[Label] | None = None) -> Self:
        """From a dict, or from ``LABEL=X`` once or more. The labels must be among any `classes`.

        >>> Costs.of(["spam=2", "a=b=0.5"]).by_label
        {'spam': 2.0, 'a=b': 0.5}
        """
        found: dict[str, float] = {}
        for label, cost in _pairs(given):
            name = str(label if classes is None else classes[place_of(label, classes, "cost")])
            if name in found:
                raise InputError(f"`cost=` names {name!r} twice.")
            found[name] = _checked(label, cost)
        return cls(found)

    def __bool__(self) -> bool:
        return bool(self.by_label)

    def __or__(self, other: "Costs") -> "Costs":
        return Costs({**self.by_label, **other.by_label})

    def merged(self, other: "Costs") -> "Costs":
        for label, cost in other.by_label.items():
            if (own := self.by_label.get(label, cost)) != cost:
                raise InputError(
                    f"The models differ in the cost of {label!r} ({own:g} and {cost:g}). "
                    "Train them with the same `cost=`, or give it to only one."
                )
        return self | other

    def of_labels(self, labels: Iterable[Label]) -> Floats:
        return np.array([self.by_label.get(str(label), 1.0) for label in labels])

    def choose(self, scores: Floats, labels: Sequence[Label]) -> Any:
        """The place of each row's cheapest label, from log probabilities up to a constant."""
        return (scores + np.log(self.of_labels(labels)) if self else scores).argmax(axis=-1)


def _pairs(given: Any) -> Iterable[tuple[Any, Any]]:
    if given is None or hasattr(given, "items"):
        yield from () if given is None else given.items()
        return
    for pair in given if isinstance(given, list | tuple) else [given]:
        label, equals, cost = str(pair).rpartition("=")
        if not equals:
            raise InputError(f"`cost=` takes LABEL=X, such as fraud=20, not {pair!r}.")
        yield label, cost


def _checked(label: Any, cost: Any) -> float:
    try:
        number = float(cost)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"The `cost=` of {label_of(label)!r} must be above 0, not {cost!r}.")
    return number
