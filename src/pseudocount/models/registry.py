"""Every family, by the name of its kind in model files."""

from typing import Any

from pseudocount.models.base import Model
from pseudocount.models.binomial import BinomialModel
from pseudocount.models.exponential import ExponentialModel
from pseudocount.models.linear import LinearModel
from pseudocount.models.multinomial import MultinomialModel
from pseudocount.models.normal import NormalModel
from pseudocount.models.normal_mean import NormalMeanModel
from pseudocount.models.poisson import PoissonModel

_ALL: list[type[Model[Any, Any]]] = [
    BinomialModel,
    MultinomialModel,
    PoissonModel,
    ExponentialModel,
    NormalMeanModel,
    NormalModel,
    LinearModel,
]

FAMILIES = {family.kind: family for family in _ALL}
