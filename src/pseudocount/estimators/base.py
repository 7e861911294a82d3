"""The scikit-learn face of a classifier. It holds an immutable model, and replaces it to change."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from datetime import date, timedelta
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d

from pseudocount.classify.data.copies import weighted
from pseudocount.classify.data.fingerprinted import fingerprinted
from pseudocount.classify.data.kinds import DNA, Examples
from pseudocount.classify.data.label_sets import (
    LIST_TYPES,
    LISTS,
    as_lists,
    is_list,
    label_lists,
    labels_from_indicators,
)
from pseudocount.classify.data.labels import Label, in_order
from pseudocount.classify.data.origin import Origin
from pseudocount.classify.data.places import placed
from pseudocount.classify.fitting.tuning import Finding, LeaveOneOut
from pseudocount.classify.prediction.explanation import Explanation
from pseudocount.classify.prediction.model import Classifier, Settings
from pseudocount.classify.registry import classifier_of, from_saved
from pseudocount.classify.shards import Shard
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.classify.statistics.weights import Floats
from pseudocount.compat.pickles import upgrade_classifier
from pseudocount.concurrency import one_blas_thread
from pseudocount.errors import InputError, warn
from pseudocount.estimators.alignment import aligned, row_weights
from pseudocount.estimators.scoring import ScoringClassifier, in_turn
from pseudocount.io.atomic import StrPath
from pseudocount.io.batch import Batch
from pseudocount.io.cluster import is_dask, sum_over_partitions
from pseudocount.io.container import Saved, opened_bytes
from pseudocount.io.frames import as_column, frame_columns
from pseudocount.io.seen_inputs import Fingerprints
from pseudocount.io.spelling import MIXED, spelled, spelling

_MODEL_FILE = "model_file"
"""The key of a pickle's state that holds the model. Saved pickles depend on it."""
_NEVER = -700.0
"""The log probability of a matrix's label that no row had. Its exponential is still a float."""


def one_column(values: Any, what: str) -> Any:
    """A column as a list or an Arrow array, from any sequence or from a table of one column."""
    if isinstance(values, str | bytes):
        raise InputError(f"Expected a list of {what}, not one string.")
    if values is None:
        raise InputError("This classifier requires y to be passed, but the target y is None.")
    if hasattr(values, "__array__") and not hasattr(values, "__iter__"):
        values = np.asarray(values)
    if len(getattr(values, "shape", ())) == 2:
        columns = list(frame_columns(values).values())
        if len(columns) != 1:
            raise InputError(f"Expected one column of {what}, not {len(columns)}.")
        values = columns[0]
    if isinstance(values, np.ndarray):
        return values.tolist()
    if isinstance(values, pa.Array | pa.ChunkedArray) or hasattr(values, "__arrow_c_stream__"):
        return as_column(values)
    return values if isinstance(values, list) else list(values)


class _Checked(NamedTuple):
    labels: pa.Array
    given: Any


class _Related(NamedTuple):
    """Each row's unit and time, as they were given."""

    groups: Any = None
    over: Any = None

    def placing(self, inputs: Batch, date_format: str | None) -> Batch:
        names: list[str | None] = []
        for name, values in self._asdict().items():
            names.append(None if values is None else f"{name}=")
            if values is not None:
                if len(column := as_column(one_column(values, name))) != len(inputs):
                    raise InputError(f"`{name}=` needs a value for each of {len(inputs)} rows.")
                inputs = inputs.with_column(f"{name}=", column)
        return next(placed([inputs], names[0], names[1], date_format))

    @property
    def given(self) -> bool:
        return self.groups is not None or self.over is not None


_UNRELATED = _Related()


def _label_sets(labels: list[Any]) -> pa.Array:
    sizes = {len(each) if is_list(each) else 0 for each in labels}
    lists = label_lists(each if is_list(each) or each is None else [each] for each in labels)
    if lists.null_count:
        raise InputError("A row's labels are missing. Give an empty list for none.")
    marks = {"0", "1", "true", "false"}
    if len(sizes) == 1 and min(sizes) > 1 and set(lists.flatten().to_pylist()) <= marks:
        raise InputError("y looks like a matrix of indicators. Give it as an array or a frame.")
    return lists


def _label_names(y: Any) -> list[str]:
    """Of a frame's columns, if it has several and they are named."""
    names = list(getattr(y, "column_names", getattr(y, "columns", ())))
    return names if len(names) > 1 and all(isinstance(name, str) for name in names) else []


def _matrix_columns(y: Any) -> list[str]:
    """The labels of a matrix of indicators, and none for any other y.

    Columns without names are numbered from 0, with zeros in front so that they sort in order.
    """
    shape: tuple[int, ...] = () if is_dask(y) else getattr(y, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return []
    return _label_names(y) or [str(at).zfill(len(str(shape[1] - 1))) for at in range(shape[1])]


def _indicated(y: Any, names: list[str]) -> pa.Array:
    cells = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    columns = {name: as_column(own) for name, own in zip(names, cells.T, strict=True)}
    lists = labels_from_indicators(Batch("y", columns, np.arange(1, len(cells) + 1)), names)
    if lists.null_count:
        raise InputError("A row's labels are missing. Give 0 for a label that it does not have.")
    return lists


def labels_of(y: Any) -> pa.Array:
    """A label for each row, or a list of them. A matrix has a column of 0 and 1 for each label."""
    if names := _matrix_columns(y):
        return _indicated(y, names)
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    if getattr(y, "dtype", None) == np.dtype(object) and np.ndim(y) == 1 and not is_dask(y):
        y = list(y) if any(map(is_list, np.asarray(y)[:100])) else y
    if isinstance(y, _Checked):
        return y.labels
    labels = one_column(y, "labels")
    if hasattr(getattr(labels, "type", None), "value_type"):
        return _label_sets(labels.to_pylist())
    if isinstance(labels, list) and any(issubclass(t, LIST_TYPES) for t in set(map(type, labels))):
        return _label_sets(labels)
    if isinstance(labels, list):
        given = {label.item() if isinstance(label, np.generic) else label for label in set(labels)}
        in_order(
            each for each in given if spelling(each) and not isinstance(each, date | timedelta)
        )
    column = as_column(labels)
    # Dates, periods and the like are classes under their spellings.
    return spelled(column) if pa.types.is_temporal(column.type) or column.type == MIXED else column


def _name_of(column: Any, otherwise: str) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else otherwise


def _columns_of(model: Classifier[Any]) -> list[Label]:
    """The labels in the order of `classes_`. A matrix's come first, even those with no rows."""
    return list(dict.fromkeys([*model.origin.matrix_columns, *model.labels]))


def by_column(model: Classifier[Any], values: NDArray[Any], otherwise: float) -> NDArray[Any]:
    """Values whose last axis is by the model's labels, in the order of `classes_`."""
    if not model.origin.matrix_columns:
        return values.copy()
    places = {label: at for at, label in enumerate(_columns_of(model))}
    found = np.full((*values.shape[:-1], len(places)), otherwise, values.dtype)
    found[..., [places[label] for label in model.labels]] = values
    return found


class Estimator(ScoringClassifier):
    KIND: ClassVar[str]
    cost: Mapping[Any, float] | None = None

    @abstractmethod
    def _settings(self, X: Any) -> Settings: ...

    @abstractmethod
    def _inputs(self, X: Any) -> Batch: ...

    def _input_names(self, X: Any) -> tuple[str, ...]:
        return (_name_of(X, "text"),)

    @property
    def _model(self) -> Classifier[Any]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model file's bytes, and so names no class that may move."""
        state: dict[str, Any] = dict(BaseEstimator.__getstate__(self._snapshot()))
        if "model_" in state:
            state[_MODEL_FILE] = state.pop("model_").to_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if _MODEL_FILE in state:
            with opened_bytes(state.pop(_MODEL_FILE), "The pickled model") as saved:
                state["model_"] = from_saved(saved)
        elif "model_" in state:
            upgrade_classifier(state["model_"])
        super().__setstate__(state)

    def __copy__(self) -> Self:
        """The model is immutable, so a shallow copy shares it and need not write it out."""
        return self._snapshot()

    def _become(self, model: Classifier[Any]) -> Self:
        self.model_ = model
        textual = any(isinstance(label, str) for label in model.classes[:1])
        self.classes_: NDArray[Any] = np.array(_columns_of(model), object if textual else None)
        self.class_count_ = by_column(model, model.label_rows, 0)
        return self

    def _examples(
        self, X: Any, y: Any, weights: Any, settings: Settings, related: _Related = _UNRELATED
    ) -> Examples:
        inputs = self._inputs(X)
        labels = labels_of(y)
        if len(inputs) != len(labels):
            raise InputError(f"X has {len(inputs)} rows but y has {len(labels)}.")
        y = y.given if isinstance(y, _Checked) else y
        weights = row_weights(weights, X, y, labels)
        related = _Related(*(aligned(name, each, X, y) for name, each in related._asdict().items()))
        inputs = related.placing(inputs, getattr(settings, "date_format", None))
        if settings.multi_label and labels.type != LISTS:
            labels = _label_sets(labels.to_pylist())
        elif labels.type == LISTS and not settings.multi_label:
            raise InputError("This model has one label a row, and y holds lists of them.")
        if weights is not None:
            if (weights := np.asarray(weights, np.float64)).shape != (len(labels),):
                raise InputError(f"`sample_weight=` needs a number for each of {len(labels)} rows.")
            if len(weights) and not weights.any():
                raise InputError("Every weight is zero.")
            kept = np.flatnonzero(weights)
            inputs = weighted(inputs, weights).take(kept)
            labels = labels.take(kept)
        return [(inputs, labels)] if len(labels) else []

    def _count(
        self,
        settings: Settings,
        X: Any,
        y: Any,
        weights: Any,
        cutoff: int | None = None,
        related: _Related = _UNRELATED,
        noting: Callable[[Examples], Examples] = iter,
    ) -> ClassStats:
        """Rows that are in memory pass through `noting`."""
        if related.given and (is_dask(X) or self.KIND == DNA):
            raise InputError("`groups=` and `over=` are not for sequences or Dask frames.")

        def count(_: int, X: Any, y: Any, weights: Any = None) -> Shard:
            examples = self._examples(X, y, weights, settings, related)
            return Shard(settings, settings.count(examples, cutoff))

        if not is_dask(X):
            return settings.count(noting(self._examples(X, y, weights, settings, related)), cutoff)
        if not all(map(is_dask, columns := [y] if weights is None else [y, weights])):
            raise InputError("With a Dask X, y must be a Dask series with the same partitions.")
        return sum_over_partitions(count, X, *columns).stats

    def _started(
        self, X: Any, y: Any, weights: Any, related: _Related, *, whole: bool
    ) -> Classifier[Any]:
        """A `whole` data set is remembered as an input, and the start of a stream is not."""
        settings = self._settings(X)
        origin = Origin(_name_of(y, "label"), self._input_names(X))
        origin = origin.labelled_by(_label_names(y))
        unit, over = (_name_of(each, "") or None for each in related)
        origin = replace(origin, unit=unit, over=over, matrix_columns=tuple(_matrix_columns(y)))
        y = y if is_dask(y) else _Checked(labels_of(y), y)
        if labels_of(y.partitions[0].compute()[:100] if is_dask(y) else y).type == LISTS:
            settings = settings.with_label_sets()
        found = Fingerprints()
        noting = partial(fingerprinted, found=found, kind=self.KIND, origin=origin, by_file=False)
        stats = self._count(
            settings, X, y, weights, related=related, noting=noting if whole else iter
        )
        model = classifier_of(settings)(settings, stats, origin)
        model = model.with_costs(self.cost, any_labels=not whole)
        return model.with_fingerprints(found.in_any_order().values())

    @in_turn
    @one_blas_thread()
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, over: Any = None
    ) -> Self:
        """Learn from these rows alone. `y` has a label for each, or a list of labels.

        A row of weight 2 counts as two rows. `groups` has each row's unit, such as its customer,
        and `over` its time. Tuning then holds out whole units, or scores later rows from earlier.
        """
        model = clone(self)._started(X, y, sample_weight, _Related(groups, over), whole=True)
        if len(model.classes) < 2:
            raise InputError(
                f"A classifier needs two classes, and y has {len(model.classes)} class(es)."
            )
        if mistake := model.label_mistake():
            if any(isinstance(label, float) and label % 1 for label in model.classes):
                raise InputError(f"y is continuous, and a classifier needs classes. {mistake}")
            warn(mistake)
        model.warn_of_slips()
        for finding in model.findings_in_words():
            warn(finding)
        return self._become(model.prepared())

    @in_turn
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        over: Any = None,
    ) -> Self:
        """Learn from more rows, with any new words and classes. It tunes again when next used.

        `classes` declares classes that may have no rows yet.
        """
        related = _Related(groups, over)
        if not self.__sklearn_is_fitted__():
            model = self._started(X, y, sample_weight, related, whole=False)
        elif is_dask(X):
            counted = self._count(self._model.counting, X, y, sample_weight, related=related)
            model = self._model.updated(counted)
        else:
            examples = self._examples(X, y, sample_weight, self._model.settings, related)
            model = self._model.learning(examples)
        if classes is not None:
            named = labels_of(classes)
            model = model.with_classes((spelled(named) if model.several else named).to_pylist())
        return self._become(model)

    @in_turn
    def forget(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, over: Any = None
    ) -> Self:
        """Unlearn these rows exactly. If they were not all learned, nothing changes."""
        model, found, related = self._model, Fingerprints(), _Related(groups, over)
        noting = partial(
            fingerprinted, found=found, kind=self.KIND, origin=model.origin, by_file=False
        )
        counted = self._count(model.counting, X, y, sample_weight, model.cutoff, related, noting)
        return self._become(model.forgetting(counted, found.in_any_order().values()))

    def merge(self, other: "Estimator", *, again: bool = False) -> Self:
        """A new classifier, as if trained on the rows of both.

        Two that have learned the same input are refused, unless it is to count `again`.
        """
        if not isinstance(other, Estimator):
            raise InputError(f"A classifier cannot merge with a {type(other).__name__}.")
        model = self._model.merged(other._model)
        if not again:
            self._model.refuse_overlap(other._model)
        merged: Self = clone(self)._become(model)
        if model.costs != self._model.costs:
            merged.cost = dict(model.costs.by_label)
        return merged

    def explain(self, x: Any, label: Any = None) -> Explanation:
        """For one row, each term's share of the log odds of the leading class, or of `label`."""
        inputs = self._inputs(self._as_batch(x))
        if len(inputs) != 1:
            raise InputError(f"explain takes one row, not {len(inputs)}.")
        return self._model.explain(inputs, label)

    def _as_batch(self, x: Any) -> Any:
        return [x] if isinstance(x, str) else x

    def telling_terms(self, top: int = 10) -> pa.Table:
        """Each class's most telling terms, judged with their uncertainty."""
        return self._model.top_terms(top)

    @property
    def leave_one_out_(self) -> LeaveOneOut | None:
        """Accuracy and log loss on training rows scored as if unseen, for a self-tuning model."""
        tuning = self._model.tuning
        return tuning.leave_one_out if tuning else None

    @property
    def findings_(self) -> list[Finding]:
        """Columns that give the label away or group related rows, and the accuracy without that."""
        return list(self._model.findings)

    def save(self, path: StrPath, *, sample: bool = True) -> None:
        """Write the model, which is safe to pass on, and what learning needs to `path`.private.

        With ``sample=False`` there is no private file.
        """
        self._model.save(path, private=sample)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The estimator in an opened file. `pseudocount.load` opens one."""
        return cls._holding(from_saved(saved))

    @classmethod
    def _holding(cls, model: Classifier[Any]) -> Self:
        settings = asdict(model.settings) | {"cost": dict(model.costs.by_label) or None}
        if settings.get("char_ngrams") == 0 and settings["tries_characters"]:
            settings["char_ngrams"] = None
        return cls(
            **{name: settings[name] for name in cls._get_param_names() if name in settings}
        )._become(model)

    def _scores(self, X: Any) -> Floats:
        if is_dask(X):
            return np.concatenate(sum_over_partitions(lambda _, part: [self._scores(part)], X))
        inputs = self._inputs(X)
        return self._model.scores(inputs) if len(inputs) else np.zeros((0, len(self._model.labels)))

    def _labelled(self, scores: Floats) -> NDArray[Any]:
        if not self._model.several:
            return np.asarray(self.classes_[self._model.costs.choose(scores, self._model.labels)])
        if self._model.origin.matrix_columns:
            return by_column(self._model, (scores >= 0).astype(np.int64), 0)
        return self._label_lists(scores)

    def _label_lists(self, scores: Floats) -> NDArray[Any]:
        lists = as_lists(pa.array(self._model.labels, pa.string()), scores >= 0, scores)
        return np.fromiter(lists.to_pylist(), object, len(lists))

    def _logs(self, scores: Floats) -> Floats:
        logs = self._model.log_probabilities(scores)
        return by_column(self._model, logs, _NEVER) if self._model.several else logs

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose label, or whole set of labels, is predicted right."""
        if not self._model.several:
            return float(super().score(X, y, sample_weight))
        predicted = self._label_lists(self._scores(X))
        pairs = zip(predicted, _label_sets(labels_of(y).to_pylist()).to_pylist(), strict=True)
        return float(np.average([sorted(a) == b for a, b in pairs], weights=sample_weight))
