"""Every family, by the name of its kind in model files."""

from typing import Any

from pseudocount.models.base import Model
from pseudocount.models.binomial import BinomialModel
from pseudocount.models.exponential import ExponentialModel
from pseudocount.models.gamma import GammaModel
from pseudocount.models.linear import LinearModel
from pseudocount.models.lognormal import LognormalModel
from pseudocount.models.multinomial import MultinomialModel
from pseudocount.models.multivariate_normal import MultivariateNormalModel
from pseudocount.models.negative_binomial import GeometricModel, NegativeBinomialModel
from pseudocount.models.normal import NormalModel
from pseudocount.models.normal_mean import NormalMeanModel
from pseudocount.models.normal_precision import NormalPrecisionModel
from pseudocount.models.pareto import ParetoModel
from pseudocount.models.poisson import PoissonModel
from pseudocount.models.uniform import UniformModel

_ALL: list[type[Model[Any, Any]]] = [
    BinomialModel,
    MultinomialModel,
    PoissonModel,
    ExponentialModel,
    NormalMeanModel,
    NormalModel,
    GeometricModel,
    NegativeBinomialModel,
    GammaModel,
    ParetoModel,
    UniformModel,
    LognormalModel,
    NormalPrecisionModel,
    MultivariateNormalModel,
    LinearModel,
]

FAMILIES = {family.kind: family for family in _ALL}
