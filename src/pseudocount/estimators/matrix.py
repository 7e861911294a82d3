"""What the estimators on matrices share: validation, sample weights, and classes that grow."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from narwhals import DataFrame, from_native
from scipy.sparse import csr_array, issparse
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, check_non_negative, validate_data

from pseudocount.classify.statistics.priors import checked_alpha, log_shares
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError
from pseudocount.estimators.alignment import row_weights
from pseudocount.estimators.scoring import ScoringClassifier, in_turn


class Keyed(NamedTuple):
    """Counts by class for each of some rising numbers."""

    keys: Floats
    counts: csr_array

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0), csr_array((0, 0)))

    def plus(self, values: Floats, members: csr_array, moves: csr_array) -> "Keyed":
        keys, places = np.unique(np.concatenate([self.keys, values]), return_inverse=True)
        old, new = (one_hot(each, len(keys)).T for each in np.split(places, [len(self.keys)]))
        return Keyed(keys, csr_array(old @ self.counts @ moves + new @ members))


def one_hot(places: Any, width: int, weights: Floats | float = 1.0) -> csr_array:
    parts = np.ones(len(places)) * weights, places, np.arange(len(places) + 1)
    return csr_array(parts, shape=(len(places), width))


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix)


class MatrixNB(ScoringClassifier):
    _NON_NEGATIVE: ClassVar[bool] = False
    _ALLOWS_NAN: ClassVar[bool] = False

    class_alpha: float
    classes_: Any
    class_count_: Floats

    @in_turn
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone. A weight of 2 is the same as a repeated row."""
        if hasattr(self, "classes_"):
            del self.classes_
        return self.partial_fit(X, y, sample_weight=sample_weight)

    @in_turn
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows. New classes may come at any time; `classes` declares some."""
        first = not hasattr(self, "classes_")
        class_alpha = float(checked_alpha("class_alpha", self.class_alpha, learnable=False))
        given = X, y
        X, y = self._validated(X, y, reset=first)
        check_classification_targets(y)
        weights = _checked_weights(row_weights(sample_weight, *given, y), len(y))
        if not weights.all():
            X = X[weights > 0]
            y = y[weights > 0]
            weights = weights[weights > 0]
        before, rows = (y[:0], np.zeros(0)) if first else (self.classes_, self.class_count_)
        after = unique_labels(
            y, *(each for each in (before, classes) if each is not None and len(each))
        )
        members = one_hot(np.searchsorted(after, y), len(after), weights)
        moves = one_hot(np.searchsorted(after, before), len(after))
        total = rows @ moves + members.sum(axis=0)
        self._learn(X, members, moves, total)
        self.classes_ = after
        self.class_count_ = total
        self.class_log_prior_ = log_shares(total, class_alpha)
        return self

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "classes_")
        return np.asarray(
            self._log_likelihood(self._validated(X, reset=False)) + self.class_log_prior_
        )

    def _validated(self, X: Any, *y: Any, reset: bool) -> Any:
        """A frame's columns may come in any order."""
        names = [] if reset else list(getattr(self, "feature_names_in_", ()))
        if names and isinstance(frame := from_native(X, pass_through=True), DataFrame):
            X = frame[names].to_native() if set(frame.columns) == set(names) else X
        finite = "allow-nan" if self._ALLOWS_NAN else True
        checked = validate_data(
            self,
            X,
            *y,
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            ensure_all_finite=finite,
        )
        if self._NON_NEGATIVE:
            check_non_negative(checked[0] if y else checked, type(self).__name__)
        return checked

    @abstractmethod
    def _learn(self, X: Any, members: csr_array, moves: csr_array, rows: Floats) -> None:
        """Add rows, whose weights by class are `members`.

        `moves` maps the classes so far to those there now are, and is empty on the first call.
        `rows` is the new total of each class.
        """

    @abstractmethod
    def _log_likelihood(self, X: Any) -> Floats: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._NON_NEGATIVE
        tags.input_tags.allow_nan = self._ALLOWS_NAN
        return tags


def _checked_weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,) or weights.min() < 0:
        raise InputError(f"sample_weight must be {rows} numbers, none of them negative.")
    if not weights.any():
        raise InputError("sample_weight must contain at least one non-zero number.")
    return weights
