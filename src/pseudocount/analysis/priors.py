"""Priors as users ask for them, and as answers state them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pseudocount.analysis.families import Counts, Successes
from pseudocount.analysis.wording import parameter, shortened
from pseudocount.distributions.base import Distribution
from pseudocount.errors import InputError
from pseudocount.numerics.arrays import Floats

PriorChoice: TypeAlias = str | float | Sequence[float] | Distribution | None
"""A name, numbers (also as text, ``"2,5"``), a distribution, or None for the default."""

LEARNED = ("auto", "evidence")
NAMED = {"uniform": 1.0, "jeffreys": 0.5}
GIVEN = "given"

_SMALLEST, _LARGEST = 1e-12, 1e15
_SHOWN_CATEGORIES = 6


@dataclass(frozen=True)
class Prior:
    """The prior that an answer used: its name, its `fields` for a program, and how it came."""

    name: str
    fields: dict[str, Any]
    remark: str = ""

    def __str__(self) -> str:
        method = {"uniform": "uniform", "jeffreys": "Jeffreys'", GIVEN: "as given"}
        return f"{self.name}, {self.remark or method[self.fields['method']]}."


def method_of(choice: PriorChoice, default: str) -> str:
    """The name that was chosen, or `GIVEN` for anything else."""
    if choice is None:
        return default
    word = choice.strip().lower() if isinstance(choice, str) else GIVEN
    return word if word in (*LEARNED, *NAMED) else GIVEN


def given_numbers(choice: PriorChoice, family: str, sizes: Sequence[int], hint: str) -> list[float]:
    """The finite numbers of a choice. `hint` says what --prior takes for these data."""
    parts: Any = choice.split(",") if isinstance(choice, str) else choice
    if isinstance(choice, Distribution):
        right = type(choice).__name__.lower() == family
        parts = list(choice.parameters.values()) if right else []
    try:
        numbers = [float(part) for part in np.ravel(parts)]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in sizes or not all(map(math.isfinite, numbers)):
        raise InputError(f"For these data --prior takes {hint}, not {choice!r}.")
    return numbers


def positive(flag: str, *numbers: float, least: float = _SMALLEST, most: float = _LARGEST) -> None:
    for number in numbers:
        if not least <= number <= most:
            raise InputError(
                f"{flag} must be above 0 (from {least:g} to {most:g}), but has {number:g}."
            )


def fixed_pair(counts: Counts, choice: PriorChoice, method: str) -> tuple[float, float]:
    """The two parameters of a named or given prior. A named gamma has rate 0, and no units."""
    if method in NAMED:
        return NAMED[method], NAMED[method] if isinstance(counts, Successes) else 0.0
    hint = f"{','.join(counts.parameters).upper()} or a name such as uniform or jeffreys"
    first, second = given_numbers(choice, counts.family, [2], hint)
    positive("--prior", first, second)
    return first, second


def fixed_pseudocounts(categories: Sequence[str], choice: PriorChoice, method: str) -> Floats:
    """A named or given Dirichlet prior: one number for all, or one each in alphabetical order."""
    if method in NAMED:
        return np.full(len(categories), NAMED[method])
    hint = (
        f"one pseudocount, one for each of the {len(categories)} categories in sorted order, "
        "or a name such as uniform or jeffreys"
    )
    numbers = given_numbers(choice, "dirichlet", [1, len(categories)], hint)
    positive("--prior", *numbers)
    places = np.argsort(sorted(range(len(categories)), key=categories.__getitem__))
    return np.resize(numbers, len(categories))[places]


def pair_prior(counts: Counts, first: Any, second: Any, method: str, remark: str = "") -> Prior:
    parameters = dict(zip(counts.parameters, (float(first), float(second)), strict=True))
    form = "Beta({}, {})" if isinstance(counts, Successes) else "Gamma(shape {}, rate {})"
    fields = {"family": counts.family, "method": method, **parameters}
    return Prior(form.format(parameter(first), parameter(second)), fields, remark)


def dirichlet_prior(
    categories: Sequence[str], alpha: Floats, method: str, remark: str = ""
) -> Prior:
    if np.ptp(alpha) == 0:
        inside = f"{parameter(alpha[0])} each"
    elif len(alpha) > _SHOWN_CATEGORIES:
        inside = f"{parameter(alpha.sum())} in all"
    else:
        pairs = zip(categories, alpha, strict=True)
        inside = ", ".join(f"{shortened(name, 20)} {parameter(each)}" for name, each in pairs)
    fields = {"family": "dirichlet", "method": method, "categories": list(categories)}
    return Prior(f"Dirichlet({inside})", fields | {"alpha": alpha.tolist()}, remark)
