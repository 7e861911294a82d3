"""The classifiers of texts, tables and sequences."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.utils import check_array

from pseudocount.classify.data.inputs import is_one_row, mentioned
from pseudocount.classify.data.kinds import JOINED, Examples
from pseudocount.classify.dna.model import DnaClassifier
from pseudocount.classify.dna.nearest import References
from pseudocount.classify.dna.placing import DEFAULT_CONFIDENCE, UNASSIGNED
from pseudocount.classify.dna.settings import SequenceSettings
from pseudocount.classify.features.columns.live import WARM_UP_ROWS
from pseudocount.classify.features.text.budget import DEFAULT_MEGABYTES
from pseudocount.classify.features.text.plain import TextbookTerms
from pseudocount.classify.features.text.terms import as_strings, shown
from pseudocount.classify.features.vectors.cells import holds_vectors
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.prediction.settings import KINDS, TableSettings, TextSettings
from pseudocount.classify.statistics import textbook
from pseudocount.errors import InputError, warn
from pseudocount.estimators.base import Estimator, one_column
from pseudocount.estimators.online import OnlineEstimator
from pseudocount.io.batch import Batch
from pseudocount.io.cluster import is_dask
from pseudocount.io.frames import (
    SOURCE,
    as_column,
    coded_columns,
    frame_batch,
    frame_columns,
    lone_column,
)
from pseudocount.io.options import Wanted, numbered
from pseudocount.io.readers.sequences import SEQUENCE, SequenceBatch


class _OfStrings(Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class TextClassifier(_OfStrings, OnlineEstimator):
    """Naive Bayes on raw texts in any language.

    >>> spam = TextClassifier().fit(["win cash now", "lunch at noon"], ["spam", "ham"])
    >>> spam.predict(["Cash!"]).tolist()
    ['spam']

    Parameters
    ----------
    model
        ``"auto"`` tunes itself. ``"multinomial"``, ``"bernoulli"`` and ``"polya"`` are the textbook
        models.
    alpha
        A textbook model's pseudocount for each term, or ``"evidence"`` to learn it. The default is
        1, or ``"evidence"`` for Pólya.
    class_alpha
        The pseudocount of each class.
    ngrams
        The longest run of words to count: by default 2 for ``"auto"`` and 1 for the others.
    char_ngrams
        The longest run of characters to count, or 0 for none. By default ``"auto"`` tries some on
        a small set of short texts, and keeps them if they help.
    min_length, min_count
        Ignore words with fewer characters, and terms with fewer uses in all the training texts.
    stop_words
        Words to ignore, or ``"english"`` for scikit-learn's list.
    vocabulary
        The only words to tell apart. All others count as one unknown word.
    embed
        An ONNX sentence encoder to use as well: its name on the Hugging Face hub, or its folder.
    memory
        The megabytes that training may take, beyond which the rarest terms are dropped.
    half_life
        A row counts half as much as one that comes this many rows later.
    cost
        For any label, the cost of missing a row of it, 1 by default. `predict` minimises the cost.
    """

    KIND = TextSettings.KIND
    # For those that were pickled before these were parameters.
    embed: str | None = None
    memory: int = DEFAULT_MEGABYTES
    half_life: int | None = None

    def __init__(
        self,
        model: str = "auto",
        *,
        alpha: float | str | None = None,
        class_alpha: float = 1.0,
        ngrams: int | None = None,
        char_ngrams: int | None = None,
        min_length: int = 1,
        min_count: int = 1,
        stop_words: Iterable[str] | None = None,
        vocabulary: Iterable[str] | None = None,
        embed: str | None = None,
        memory: int = DEFAULT_MEGABYTES,
        half_life: int | None = None,
        cost: Mapping[Any, float] | None = None,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.class_alpha = class_alpha
        self.ngrams = ngrams
        self.char_ngrams = char_ngrams
        self.min_length = min_length
        self.min_count = min_count
        self.stop_words = stop_words
        self.vocabulary = vocabulary
        self.embed = embed
        self.memory = memory
        self.half_life = half_life
        self.cost = cost

    def _settings(self, X: Any) -> TextSettings:
        given = self.get_params()
        del given["cost"]
        return TextSettings.of(**given)

    def _inputs(self, X: Any) -> Batch:
        texts = one_column(X, "texts")
        return lone_column(JOINED, texts if isinstance(texts, list) else as_strings(texts))

    def _textbook(self, attribute: str) -> tuple[TextbookTerms, list[str], Any]:
        """A textbook model's counts, its terms, and the order that sorts those."""
        model = self._model
        assert isinstance(model, BlockClassifier)
        if model.settings.model not in ("multinomial", "bernoulli") or model.several:
            raise AttributeError(
                f"{attribute} is for model='multinomial' or 'bernoulli', with one label a row. "
                "The others do not score a term by one probability in each class: see "
                "telling_terms and explain."
            )
        if model.alone:
            raise AttributeError(f"{attribute} needs the counts in the model's private file.")
        (counts,) = model.scorer
        assert isinstance(counts, TextbookTerms)
        terms = [
            term
            for family, known in counts.known.items()
            for term in shown(family, known.terms.strings())
        ]
        return counts, terms, sorted(range(len(terms)), key=terms.__getitem__)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each term's column in `feature_log_prob_`. They are in alphabetical order."""
        _, terms, order = self._textbook("vocabulary_")
        return {terms[at]: column for column, at in enumerate(order)}

    @property
    def feature_count_(self) -> csr_array:
        """Classes × terms, sparse: a term's uses, or in Bernoulli's model the texts with it."""
        counts, _, order = self._textbook("feature_count_")
        return csr_array(counts.cells[order].T)

    @property
    def feature_log_prob_(self) -> NDArray[np.float64]:
        """Classes × terms: the log of each smoothed probability, in a textbook model.

        >>> spam = TextClassifier("multinomial").fit(["cash cash", "noon"], ["spam", "ham"])
        >>> spam.vocabulary_, np.exp(spam.feature_log_prob_).round(2).tolist()
        ({'cash': 0, 'noon': 1}, [[0.33, 0.67], [0.75, 0.25]])
        """
        counts, _, order = self._textbook("feature_log_prob_")
        cells = csr_array(counts.cells[order].T)
        if counts.block.model == "bernoulli":
            return textbook.bernoulli_log_probabilities(cells, counts.rows, counts.alpha)
        return textbook.multinomial_log_probabilities(cells, counts.alpha)

    def _one(self, x: Any) -> str:
        if isinstance(x, Mapping) and len(x) == 1:  # as river's streams give it
            (x,) = x.values()
        if not isinstance(x, str):
            raise InputError(f"Expected one text, not {type(x).__name__}.")
        return x


_WHOLE = "vector"


def _counted_from_zero(names: Iterable[Any]) -> bool:
    """Whether these are the numbers that pandas gives to nameless columns, and not years."""
    names = list(names)
    return all(isinstance(name, Integral) for name in names) and min(names, default=1000) < 1000


def _is_nameless_frame(X: Any) -> bool:
    return hasattr(X, "rename") and _counted_from_zero(getattr(X, "columns", ()))


def _as_table(X: Any) -> Any:
    """Nameless columns must have the numbers that they would in a file or an array."""
    if isinstance(X, np.ndarray) and (X.dtype.kind == "c" or not X.shape[-1:] > (0,)):
        check_array(X)  # which refuses it in scikit-learn's words
    if issparse(X):
        raise InputError("A sparse matrix is not supported here. Use pseudocount.estimators.")
    return X.rename(columns={n: n + 1 for n in X.columns}) if _is_nameless_frame(X) else X


def _misspelling(new: Iterable[str], absent: set[str]) -> tuple[str, str] | None:
    """A new key that is nearly the name of an absent column, and that name.

    Numbered keys are distinct, and so are the levels of one encoded category, as in ``size_s``.
    """
    for key, name in product(new, sorted(absent)):
        words = [re.sub(r"\d", "", each.lower()).split("_") for each in (key, name)]
        if words[0][:-1] == words[1][:-1]:
            words = [each[-1:] for each in words]
        first, second = map("_".join, words)
        if first != second and SequenceMatcher(None, first, second).ratio() >= 0.8:
            return key, name
    return None


class TableClassifier(OnlineEstimator):
    """Naive Bayes on a table as it is: numbers, categories, dates, texts and missing cells.

    >>> sizes = TableClassifier().fit({"cm": [1, 2, 9]}, ["a", "a", "b"])
    >>> sizes.predict({"cm": [1.5]}).tolist()
    ['a']

    Parameters
    ----------
    model
        ``"auto"`` tunes itself; ``"plain"`` is the textbook Gaussian and categorical model.
    alpha
        The plain model's pseudocount for each category (by default 1), or ``"evidence"``.
    class_alpha
        The pseudocount of each class.
    numeric, categorical
        Columns whose type is not to be worked out. Those of an array go by number from 1, and
        those of a data frame by its own labels.
    date
        Columns of dates or times, in case they are not recognised.
    date_format
        How dates are written, in strftime codes such as ``"%d/%m/%Y"``.
    text
        Columns of free text, whose words are counted.
    vector
        Columns of embeddings; those that hold lists of numbers need not be named. True takes a
        whole 2-D array as one vector a row.
    embed
        An ONNX sentence encoder for the `text` columns, as in `TextClassifier`.
    memory
        The megabytes that training on `text` may take, as in `TextClassifier`.
    half_life
        A row counts half as much as one that comes this many rows later.
    cost
        For any label, the cost of missing a row of it, 1 by default. `predict` minimises the cost.
    """

    KIND = TableSettings.KIND
    # For those that were pickled before these were parameters.
    date: Sequence[str | int] = ()
    date_format: str | None = None
    text: Sequence[str | int] = ()
    vector: Sequence[str | int] | bool = ()
    embed: str | None = None
    memory: int = DEFAULT_MEGABYTES
    half_life: int | None = None

    def __init__(
        self,
        model: str = "auto",
        *,
        alpha: float | str | None = None,
        class_alpha: float = 1.0,
        numeric: Sequence[str | int] = (),
        categorical: Sequence[str | int] = (),
        date: Sequence[str | int] = (),
        date_format: str | None = None,
        text: Sequence[str | int] = (),
        vector: Sequence[str | int] | bool = (),
        embed: str | None = None,
        memory: int = DEFAULT_MEGABYTES,
        half_life: int | None = None,
        cost: Mapping[Any, float] | None = None,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.class_alpha = class_alpha
        self.numeric = numeric
        self.categorical = categorical
        self.date = date
        self.date_format = date_format
        self.text = text
        self.vector = vector
        self.embed = embed
        self.memory = memory
        self.half_life = half_life
        self.cost = cost

    @property
    def column_types_(self) -> dict[str, str]:
        """What each column was taken for."""
        return {name: kind for name, (kind, _) in self._model.column_types().items()}

    @property
    def n_features_in_(self) -> int:
        """How many columns it was trained on."""
        return len(self._model.origin.inputs)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """Their names, in the order of the training data, if they had any."""
        names = self._model.origin.inputs
        if all(map(str.isdecimal, names)):
            raise AttributeError("The training columns had no names.")
        return np.array(names, object)

    @property
    def _vectors(self) -> tuple[str, ...]:
        return getattr(self.model_.settings, "vector", ()) if self.__sklearn_is_fitted__() else ()

    def _table(self, X: Any) -> Any:
        """Where the only input is a vector, nameless rows of numbers are those vectors."""
        names = self.model_.origin.inputs if self.__sklearn_is_fitted__() else (_WHOLE,)
        whole = self.vector is True or (len(names) == 1 and self._vectors == names)
        if whole and not issparse(X) and not is_dask(X):
            nameless = isinstance(X, np.ndarray) or (
                isinstance(X, list) and not isinstance(next(iter(X), 0), Mapping)
            )
            if nameless or (hasattr(X, "columns") and names[0] not in X.columns):
                return {names[0]: check_array(X, ensure_min_samples=0)}
        return _as_table(X)

    def _input_names(self, X: Any) -> tuple[str, ...]:
        X = self._table(X)
        return tuple(map(str, X.columns) if is_dask(X) else frame_columns(X))

    def _settings(self, X: Any) -> TableSettings:
        given = self.get_params()
        del given["cost"]
        names = self._input_names(X)
        shift = _is_nameless_frame(X)
        given["vector"] = () if isinstance(self.vector, bool) else self.vector
        for kind in (*KINDS, "text", "vector"):
            listed = [given[kind]] if isinstance(given[kind], str) else given[kind]
            given[kind] = [str(int(name) + 1 if shift else name) for name in listed]
        texts = Wanted(dict.fromkeys(given["text"], "text")).locate(names, "X").values()
        given["text"] = [names[at] for at in texts]
        typed = {name for kind in ("numeric", "date", "text") for name in given[kind]}
        given["categorical"] += [name for name in coded_columns(_as_table(X)) if name not in typed]
        table = self._table(X.partitions[0].compute() if is_dask(X) else X)
        first = {
            name: column
            for name, column in frame_columns(table).items()
            if getattr(getattr(column, "dtype", 0), "kind", "O") == "O" or np.ndim(column) == 2
            if name not in (*typed, *given["categorical"])
        }
        listed = Wanted(dict.fromkeys(given["vector"], "vector")).locate(names, "X").values()
        given["vector"] = {
            *(names[at] for at in listed),
            *(n for n, c in first.items() if holds_vectors(as_column(c)[:100])),
        }
        return TableSettings(
            tuple(n for n in names if n not in (*given["text"], *given["vector"])), **given
        )

    def _inputs(self, X: Any) -> Batch:
        if isinstance(X, Batch):
            return X
        if is_one_row(X, self._vectors) and self.__sklearn_is_fitted__():
            return mentioned(X, self._model.origin.inputs)
        batch = frame_batch(self._table(X), Wanted(rest=True))
        unnamed = list(batch.columns) == numbered(len(batch.columns))
        if not self.__sklearn_is_fitted__():
            return batch
        if not unnamed:
            needed = dict.fromkeys(self._model.needed, "the model's columns")
            Wanted(needed).locate(list(batch.columns), batch.source)
            return batch
        names = self._model.origin.inputs
        if len(names) != len(batch.columns):
            raise InputError(
                f"X has {len(batch.columns)} features, but TableClassifier is expecting "
                f"{len(names)} features as input."
            )
        return replace(batch, columns=dict(zip(names, batch.columns.values(), strict=True)))

    def _one(self, x: Any) -> dict[str, Any]:
        row = self._as_batch(x)
        if isinstance(row, Mapping):
            return {str(name): value for name, value in row.items()}
        cells = self._inputs(row)
        if len(cells) != 1:
            raise InputError(f"Expected one row, not {len(cells)}.")
        return {name: column.to_pylist()[0] for name, column in cells.columns.items()}

    def _row(self, x: dict[str, Any], learning: bool) -> dict[str, Any]:
        """Under the model's spelling of each key. In a row to learn, an absent key is missing."""
        assert self._online
        names = self._online.inputs
        if not x.keys() <= names.keys():
            x = self._with_new_keys(x, list(names), learning)
        return names | x if learning else x

    def _with_new_keys(self, x: dict[str, Any], names: list[str], learning: bool) -> dict[str, Any]:
        found = Wanted(optional=list(x)).locate(names, "The model")
        row = {names[at]: x[key] for key, at in found.items()}
        new = {key: value for key, value in x.items() if key not in found and value is not None}
        if not learning:
            if new and len(row) < len(names):
                self._refuse_misspelt(list(new), row.keys())
            return row
        if new and self.model_.cutoff == 0:
            warn(f"The model kept no training rows, so it cannot learn the new key {min(new)!r}.")
            return row
        if not is_one_row(new):
            raise InputError("A key that holds vectors must be there from the first row.")
        return row | new

    def _refuse_misspelt(self, new: list[str], given: Iterable[str]) -> None:
        """A stream may gain one key as it loses another, unless they are spelled nearly alike."""
        assert self._online
        absent = self._online.usual_keys().difference(given)
        near = _misspelling(new, absent)
        if not self._is_stream and absent:
            near = near or (new[0], min(absent))
        if near:
            message = f"The model has no column {near[0]!r}. Did you mean {near[1]!r}?"
            if not self._is_stream or self.class_count_.sum() >= WARM_UP_ROWS:
                raise InputError(message)
            warn(message)

    def _waiting_examples(self, rows: list[Any], labels: list[Any]) -> Examples:
        assert self._online
        columns = {n: as_column([row.get(n) for row in rows]) for n in self._online.inputs}
        batch = Batch(SOURCE, columns, np.arange(1, len(rows) + 1))
        return super()._waiting_examples(batch, labels)

    def _as_batch(self, x: Any) -> Any:
        if hasattr(x, "to_dict") and np.ndim(x) == 1:
            x = (x.rename(lambda name: name + 1) if _counted_from_zero(x.index) else x).to_dict()
        if isinstance(x, Mapping):
            return x
        flat = isinstance(x, list | tuple | np.ndarray) and not any(
            np.ndim(value) or isinstance(value, Mapping) for value in x
        )
        return [list(x)] if flat else x

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


class SequenceClassifier(_OfStrings):
    """Naive Bayes on the words of `k` bases in DNA. Labels are lineages, with ``;`` between ranks.

    `predict` gives each read's whole lineage; `classify` stops at the rank that can be trusted.
    `primers`, forward and reverse, cut the reference to their amplicon. `rank_names` are what
    the ranks are called, from the top. `drop_mislabelled` makes `fit` leave out the references
    whose lineages contradict their neighbours'.
    """

    KIND = SequenceSettings.KIND
    primers: str | tuple[str, str] | None = None
    rank_names: str | tuple[str, ...] | None = None
    drop_mislabelled: bool = False

    def __init__(
        self,
        k: int = 8,
        *,
        primers: str | tuple[str, str] | None = None,
        rank_names: str | tuple[str, ...] | None = None,
        drop_mislabelled: bool = False,
    ) -> None:
        self.k = k
        self.drop_mislabelled = drop_mislabelled
        self.primers = primers
        self.rank_names = rank_names

    def _settings(self, X: Any) -> SequenceSettings:
        return SequenceSettings(**self.get_params())

    def _inputs(self, X: Any) -> Batch:
        reads = lone_column(SEQUENCE, as_strings(one_column(X, "sequences")))
        return SequenceBatch(reads.source, reads.columns, reads.rows)

    def classify(
        self,
        X: Any,
        confidence: float = DEFAULT_CONFIDENCE,
        *,
        error_rate: float | None = None,
        novel_share: float | None = None,
    ) -> list[tuple[str, float]]:
        """Each read's lineage to the deepest rank that reaches `confidence`, and its confidence.

        Unless `novel_share` is given it is estimated from `X`, so a call depends on the others.
        """
        model = self._model
        assert isinstance(model, DnaClassifier)
        placer = model.placer(error_rate, novel_share)
        (reads,) = placer.survey([self._inputs(X)])
        placed = placer.place(reads)
        placer.check_fit()
        depths = placed.depths(confidence)
        return list(zip(model.names(placed.taxa, depths), placed.at(depths).tolist(), strict=True))

    def nearest(self, X: Any, reference: Any, taxonomy: Any = None) -> pa.Table:
        """Each read's nearest sequence in the FASTA file `reference`, and its exact matches."""
        return References.read(self._model, reference, taxonomy).nearest(self._inputs(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable lineage of each read, or ``"Unassigned"`` if it has too few words."""
        model = (now := self._snapshot())._model
        assert isinstance(model, DnaClassifier)
        placed = model.placer().place(self._inputs(X))
        labels = now.classes_[placed.taxa]
        short = placed.depths(0) == 0
        return np.where(short, UNASSIGNED, labels.astype(object)) if short.any() else labels


_ALL: list[type[Estimator]] = [TextClassifier, TableClassifier, SequenceClassifier]
ESTIMATORS = {estimator.KIND: estimator for estimator in _ALL}
