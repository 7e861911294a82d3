"""Naive Bayes on matrices of categories or of measurements. NaN is a missing cell."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from pseudocount.classify.statistics import textbook
from pseudocount.classify.statistics.gaussian import ClassMoments
from pseudocount.classify.statistics.priors import checked_alpha
from pseudocount.classify.statistics.weights import Floats
from pseudocount.estimators.matrix import Keyed, MatrixNB, dense


class CategoricalNB(MatrixNB):
    """Each distinct number in a column is a category, and there is room for one not yet seen.

    `alpha` is the pseudocount of each category, or ``"evidence"`` to learn it.
    """

    _ALLOWS_NAN = True

    def __init__(self, alpha: float | str = 1.0, *, class_alpha: float = 1.0) -> None:
        self.alpha = alpha
        self.class_alpha = class_alpha

    def _learn(self, X: Any, members: csr_array, moves: csr_array, rows: Floats) -> None:
        alpha = checked_alpha("alpha", self.alpha)
        before = self._columns if moves.shape[0] else [Keyed.empty()] * X.shape[1]
        self._columns: list[Keyed] = [
            column.plus(values[~np.isnan(values)], members[~np.isnan(values)], moves)
            for column, values in zip(before, dense(X).T, strict=True)
        ]
        self.alpha_ = textbook.categorical_alpha([column.counts for column in self._columns], alpha)

    @property
    def categories_(self) -> list[Floats]:
        """Each feature's categories, in rising order."""
        check_is_fitted(self, "classes_")
        return [column.keys for column in self._columns]

    @property
    def feature_log_prob_(self) -> list[Floats]:
        """For each feature, classes × its `categories_`: the log of (N_vc + α) / (N_c + α(V + 1)).

        What is left of 1 is for a category not yet seen, so these are scikit-learn's with
        ``min_categories`` at V + 1.
        """
        check_is_fitted(self, "classes_")
        return [
            textbook.categorical_scores(dense(counts), counts.sum(axis=0), len(keys), self.alpha_).T
            for keys, counts in self._columns
        ]

    def _log_likelihood(self, X: Any) -> Floats:
        scores = np.zeros((X.shape[0], len(self.classes_)))
        for (keys, counts), values in zip(self._columns, dense(X).T, strict=True):
            seen = np.zeros_like(scores)
            known = np.isin(values, keys)
            seen[known] = counts[np.searchsorted(keys, values[known])].toarray()
            logs = textbook.categorical_scores(seen, counts.sum(axis=0), len(keys), self.alpha_)
            scores += logs * ~np.isnan(values)[:, None]
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


class GaussianNB(MatrixNB):
    """A normal-inverse-gamma prior, and so a Student-t predictive, for each feature in each class.

    The prior takes its scale from the feature, so units do not matter and there is no
    ``var_smoothing``. A constant feature is ignored.
    """

    _ALLOWS_NAN = True

    def __init__(self, *, class_alpha: float = 1.0) -> None:
        self.class_alpha = class_alpha

    def _learn(self, X: Any, members: csr_array, moves: csr_array, rows: Floats) -> None:
        values = dense(X)
        present = ~np.isnan(values)
        if not moves.shape[0]:
            # Measured from one of its own values, a constant feature is exactly zero.
            self._origin = np.nan_to_num(values[present.argmax(axis=0), np.arange(values.shape[1])])
            self._moments = ClassMoments(*np.zeros((3, values.shape[1], 0)))
        values = np.where(present, values - self._origin, 0)
        counts = present.T @ members
        means = values.T @ members / np.where(counts, counts, 1)
        squares = (present * (values - means.T[members.indices]) ** 2).T @ members
        old = ClassMoments(*(each @ moves for each in self._moments))
        self._moments = _pooled(
            ClassMoments(*map(np.dstack, zip(old, (counts, means, squares), strict=True)))
        )

    def _log_likelihood(self, X: Any) -> Floats:
        scores = np.zeros((X.shape[0], len(self.classes_)))
        columns = zip(
            (dense(X) - self._origin).T, *self._moments, *_pooled(self._moments), strict=True
        )
        for values, rows, means, squares, total, mean, spread in columns:
            if spread > 0:
                unit = np.sqrt(spread / total)
                present = ~np.isnan(values)
                moments = ClassMoments(rows, (means - mean) / unit, squares / unit**2)
                standard = (values[present, None] - mean) / unit
                scores[present] += moments.log_predictive(standard, moments.usual_variance())
        return scores


def _pooled(groups: ClassMoments) -> ClassMoments:
    """The groups along the last axis, as one."""
    rows = groups.rows.sum(axis=-1)
    mean = (groups.rows * groups.mean).sum(axis=-1) / np.where(rows, rows, 1)
    between = groups.rows * (groups.mean - mean[..., None]) ** 2
    return ClassMoments(rows, mean, (groups.squares + between).sum(axis=-1))
