"""scikit-learn estimators. The five here take matrices, dense or sparse, as its own do."""

from pseudocount.estimators.counts import BernoulliNB, MultinomialNB, PolyaNB
from pseudocount.estimators.features import CategoricalNB, GaussianNB

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MultinomialNB", "PolyaNB"]
