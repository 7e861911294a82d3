"""Priors as users ask for them, and as answers state them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pseudocount.distributions.base import Distribution
from pseudocount.distributions.labels import is_labelled_vector
from pseudocount.errors import InputError

PriorChoice: TypeAlias = str | float | Sequence[float] | Distribution | None
"""A name, numbers (also as text, ``"2,5"``), a distribution, or None for the default."""

AVERAGED = ("auto", "bda")
LEARNED = (*AVERAGED, "evidence")
NAMED = {"uniform": 1.0, "jeffreys": 0.5}
GIVEN = "given"

_SMALLEST, _LARGEST = 1e-12, 1e15
"""The range allowed for a prior's parameter."""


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
        parts = list(choice.parameters.values()) if right and not choice.labels else []
    elif is_labelled_vector(choice):  # these numbers go by position
        parts = []
    try:
        numbers = [float(part) for part in np.ravel(parts)]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in sizes or not all(map(math.isfinite, numbers)):
        raise InputError(f"For these data `prior=` takes {hint}, not {choice!r}.")
    return numbers


def positive(flag: str, *numbers: float, least: float = _SMALLEST, most: float = _LARGEST) -> None:
    for number in numbers:
        if not least <= number <= most:
            raise InputError(
                f"{flag} must be above 0 (from {least:g} to {most:g}), but has {number:g}."
            )
