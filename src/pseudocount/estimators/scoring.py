"""The three predictions that follow from a classifier's scores."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import lock_of
from pseudocount.numerics.arrays import log_softmax

F = TypeVar("F", bound=Callable[..., Any])


def in_turn(method: F) -> F:
    """For a method that changes an estimator: threads take turns, and lose no rows."""

    @functools.wraps(method)
    def locked(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with lock_of(self):
            return method(self, *arguments, **keywords)

    return cast(F, locked)


class ScoringClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    @abstractmethod
    def _scores(self, X: Any) -> Floats:
        """Rows × classes of log probabilities, each row up to a constant."""

    @in_turn
    def _snapshot(self) -> Self:
        """A twin that no other thread will change."""
        twin = object.__new__(type(self))
        twin.__dict__ = dict(vars(self))
        return twin

    def _labelled(self, scores: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_[scores.argmax(axis=1)])

    def _logs(self, scores: Floats) -> Floats:
        return np.asarray(log_softmax(scores, axis=-1))

    @property
    def feature_log_prob_(self) -> Any:
        """Classes × features: the log of each smoothed probability, in a textbook model."""
        raise AttributeError(
            f"A {type(self).__name__} has no feature_log_prob_, since it does not score a feature "
            "by one probability in each class. MultinomialNB, BernoulliNB and CategoricalNB have "
            "it, and so has a TextClassifier whose model is 'multinomial' or 'bernoulli'."
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest or least costly class, or its labels, in the form that y had."""
        now = self._snapshot()
        return now._labelled(now._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """Rows × classes, in the order of `classes_`."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`, finite even where those underflow."""
        now = self._snapshot()
        return now._logs(now._scores(X))
