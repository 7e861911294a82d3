"""Naive Bayes on matrices of counts."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import binarize
from sklearn.utils.validation import check_is_fitted

from pseudocount.classify.statistics import textbook
from pseudocount.classify.statistics.priors import checked_alpha
from pseudocount.classify.statistics.weights import Floats
from pseudocount.estimators.matrix import Keyed, MatrixNB, dense


class _CountNB(MatrixNB):
    def __init__(self, alpha: float | str = 1.0, *, class_alpha: float = 1.0) -> None:
        self.alpha = alpha
        self.class_alpha = class_alpha

    @abstractmethod
    def _amounts(self, X: Any) -> Any:
        """How much of each feature the model counts in each row."""

    @abstractmethod
    def _derive(self, counts: csr_array, rows: Floats, alpha: float | str) -> textbook.Textbook: ...

    def _learn(self, X: Any, members: csr_array, moves: csr_array, rows: Floats) -> None:
        counts = csr_array(csr_array(self._amounts(X)).T @ members)
        if moves.shape[0]:
            counts = csr_array(counts + self._counts @ moves)
        self._model = self._derive(counts, rows, checked_alpha("alpha", self.alpha))
        self._counts: csr_array = counts
        self.alpha_ = self._model.alpha

    @property
    def feature_count_(self) -> csr_array:
        """Classes × features, sparse."""
        check_is_fitted(self, "classes_")
        return csr_array(self._counts.T)

    def _log_likelihood(self, X: Any) -> Floats:
        amounts = self._amounts(X)
        weights = self._model.weights
        shared = np.outer(_row_sums(amounts), weights.level) + self._model.baseline(_row_sums(X))
        return np.asarray(dense(amounts @ weights.cells) + shared)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the real-valued blobs of scikit-learn's checks
        return tags


def _row_sums(matrix: Any) -> Floats:
    return np.asarray(matrix.sum(axis=1)).ravel()


class MultinomialNB(_CountNB):
    """Each use of a feature is a draw from its class's shares, which have a Dirichlet prior.

    `alpha` is the pseudocount of each feature, or ``"evidence"`` to learn it; `class_alpha` is that
    of each class.

    >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    >>> model.predict_proba([[1, 0]]).round(2).tolist()
    [[0.75, 0.25]]
    """

    _NON_NEGATIVE = True

    def _amounts(self, X: Any) -> Any:
        return X

    def _derive(self, counts: csr_array, rows: Floats, alpha: float | str) -> textbook.Textbook:
        return textbook.multinomial(counts, alpha)

    @property
    def feature_log_prob_(self) -> Floats:
        """Classes × features: the log of (N_tc + α) / (N_c + αV)."""
        return textbook.multinomial_log_probabilities(self.feature_count_, self.alpha_)


class BernoulliNB(_CountNB):
    """A feature is present where it exceeds `binarize`, with a Beta(alpha, alpha) prior."""

    def __init__(
        self, alpha: float | str = 1.0, *, class_alpha: float = 1.0, binarize: float | None = 0.0
    ) -> None:
        super().__init__(alpha, class_alpha=class_alpha)
        self.binarize = binarize

    def _amounts(self, X: Any) -> Any:
        return binarize(X, threshold=self.binarize or 0.0)

    def _derive(self, counts: csr_array, rows: Floats, alpha: float | str) -> textbook.Textbook:
        return textbook.bernoulli(counts, rows, alpha)

    @property
    def feature_log_prob_(self) -> Floats:
        """Classes × features: the log of (N_tc + α) / (N_c + 2α), that a feature is present."""
        counts = self.feature_count_
        return textbook.bernoulli_log_probabilities(counts, self.class_count_, self.alpha_)


class PolyaNB(_CountNB):
    """For bursty counts: a feature's repeats within a row say less than its first use."""

    _NON_NEGATIVE = True

    def __init__(self, alpha: float | str = "evidence", *, class_alpha: float = 1.0) -> None:
        super().__init__(alpha, class_alpha=class_alpha)

    def _amounts(self, X: Any) -> Any:
        return binarize(X)

    def _learn(self, X: Any, members: csr_array, moves: csr_array, rows: Floats) -> None:
        before = self._lengths if moves.shape[0] else Keyed.empty()
        self._lengths: Keyed = before.plus(_row_sums(X), members, moves)
        super()._learn(X, members, moves, rows)

    def _derive(self, counts: csr_array, rows: Floats, alpha: float | str) -> textbook.Textbook:
        return textbook.polya(counts, *self._lengths, alpha)
