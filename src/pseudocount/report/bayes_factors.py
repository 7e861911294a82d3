"""A Bayes factor for a point hypothesis, in words and as fields."""

import math

import numpy as np

_GRADES = {100: "very strong", 10: "strong", 3: "moderate"}


def graded(
    log_factor: float, if_for: str = "for no difference", if_against: str = "for a difference"
) -> str:
    for odds, grade in _GRADES.items():
        if abs(log_factor) >= math.log(odds):
            return f"which is {grade} evidence {if_for if log_factor > 0 else if_against}"
    return "which is little evidence either way"


def factor_fields(log_factor: float, hypothesis: str = "same") -> dict[str, float]:
    with np.errstate(over="ignore"):
        factor = float(np.exp(log_factor))
    return {f"bayes_factor_{hypothesis}": factor, f"log_bayes_factor_{hypothesis}": log_factor}
