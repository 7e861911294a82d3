"""The three predictions that follow from a classifier's scores."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from pseudocount.classify.weights import Floats


class ScoringClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    @abstractmethod
    def _scores(self, X: Any) -> Floats:
        """Rows × classes of log probabilities, each row up to a constant."""

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        best = self._scores(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """Rows × classes, in the order of `classes_`."""
        return np.asarray(softmax(self._scores(X), axis=-1))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`, finite even where those underflow."""
        return np.asarray(log_softmax(self._scores(X), axis=-1))
