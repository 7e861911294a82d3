"""River's three methods, for the classifiers of texts and tables."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from pseudocount.classify.data.kinds import Examples
from pseudocount.classify.data.label_sets import EVERY_ROW, is_list, label_lists
from pseudocount.classify.data.labels import Label
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.prediction.model import Classifier
from pseudocount.classify.prediction.online import Online
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import lock_of
from pseudocount.errors import InputError
from pseudocount.estimators.base import Estimator, by_column, labels_of
from pseudocount.estimators.river import RiverClassifier


class OnlineEstimator(Estimator, RiverClassifier):
    _online: Online | None = None
    _is_stream = False
    """Whether it has learned a row by itself."""

    @abstractmethod
    def _one(self, x: Any) -> Any:
        """One row, as it can be put in a list for `fit`."""

    def _row(self, x: Any, learning: bool) -> Any:
        """The same as the blocks read it."""
        return x

    @property
    def _model(self) -> Classifier[Any]:
        if self._online:
            with lock_of(self):
                self.model_ = self._online.flush()
        return super()._model

    @property
    def class_log_prior_(self) -> Floats:
        """The log of each class's share of the rows, smoothed by `class_alpha`."""
        model = self._model
        if model.several:
            raise AttributeError("Labels have no class_log_prior_ where a row may have several.")
        assert isinstance(model, BlockClassifier)
        return model.log_shares.copy()

    def _become(self, model: Classifier[Any]) -> Self:
        self.__dict__.pop("_online", None)
        return super()._become(model)

    def _snapshot(self) -> Self:
        with lock_of(self):
            twin = super()._snapshot()
            return twin._become(self._model) if self._online else twin

    def _started_online(self) -> Online | None:
        if not self._online and self.__sklearn_is_fitted__() and self.model_.classes:
            assert isinstance(self.model_, BlockClassifier)
            self.model_.require_private()
            self._online = Online(self.model_, self._waiting_examples)
        return self._online

    def _waiting_examples(self, rows: Any, labels: list[Any]) -> Examples:
        return self._examples(rows, labels, None, self.model_.settings)

    def learn_one(self, x: Any, y: Any) -> None:
        """Learn one row, at a cost that does not grow with the model. The first may come unfitted.

        Its counts take effect at once. The model is tuned again each time its rows double, and
        twice in each `half_life`. A table learns keys that it has not seen before.
        """
        with lock_of(self):
            x = self._one(x)
            self._is_stream = True
            if not (online := self._started_online()):
                self.partial_fit([x], [y])
                return
            before = online.scoring
            classes = self._classes_of(y, online.scoring)
            row = self._row(x, True)
            online.learn(row, classes, (row, classes[1:] if before.several else classes[0]))
            if online.scoring is not before:
                super()._become(online.scoring)
                self.model_ = online.flush()
            self.class_count_ = by_column(online.scoring, online.rows[before.several :], 0)

    @staticmethod
    def _classes_of(y: Any, model: Classifier[Any]) -> list[Label]:
        if model.several:
            return [EVERY_ROW, *label_lists([y if is_list(y) else [y]])[0].as_py()]
        if type(y) is type(model.classes[0]) and y == y:
            return [y]
        if is_list(y) or (label := labels_of([y])[0].as_py()) is None:
            raise InputError(f"Expected one label, not {y!r:.60}.")
        return [label]

    def predict_proba_one(self, x: Any) -> dict[Label, float]:
        """Each label's probability for one row. It is empty until a row has been learned."""
        with lock_of(self):
            if self.__sklearn_is_fitted__() and self.model_.alone and self.model_.classes:
                model, row = self.model_, self._one(x)
                scores = model.scores(self._inputs(self._as_batch(row)))[0]
            elif online := self._started_online():
                model = online.scoring
                scores = online.scores(self._row(self._one(x), False))
            else:
                return {}
        if model.several:
            shares = np.exp(model.log_probabilities(scores))
        else:
            shares = np.exp(scores - scores.max())
            shares /= shares.sum()
        return dict(zip(model.labels, shares.tolist(), strict=True))

    def predict_one(self, x: Any) -> Any:
        """One row's label, or its list of labels. None until a row has been learned."""
        shares = self.predict_proba_one(x)
        if shares and self.model_.several:
            return sorted((c for c in shares if shares[c] >= 0.5), key=lambda c: -shares[c])
        if not shares:
            return None
        stakes = self.model_.costs.of_labels(shares) * list(shares.values())
        return list(shares)[stakes.argmax()]
