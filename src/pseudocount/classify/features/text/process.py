"""The Gaussian process views of texts, whose kernel is the cosine of their TF-IDF.

It is linear in the terms, so it folds into a weight for each. It is solved in the cheaper of two
ways: by its kernel matrix, for few rows or many classes, or else by passes over the rows.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from pseudocount.classify.features.text.linear import rounded
from pseudocount.classify.fitting import gaussian_process
from pseudocount.classify.fitting.gaussian_process import MOST_ROWS, MOST_WEIGHTS, Singles
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import Folded
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.bags import Bags
from pseudocount.counting.compiler import kernel, u
from pseudocount.counting.machine import prefetch
from pseudocount.counting.spans import Ids, Ints
from pseudocount.counting.threads import in_threads
from pseudocount.counting.vocabulary import Vocabulary
from pseudocount.numerics.arrays import divide

_NOISE = 1.0
"""The Gaussian process's noise variance."""
_CONSTANT = 0.1
"""Added to the kernel: the prior variance of the intercept."""
_PASSES = 4
"""Of Gauss-Seidel. Seven do no better on SMS messages and tweets."""
_FOLD_SHARE = 0.1
"""The most of the sample that a fold leaves out."""
_SWEEP_COST = 300
"""If a kernel of n rows costs n³, the cost of one entry for one class in one fold. As timed on
SMS messages and 20 Newsgroups, it is 250 to 500."""


class Sampled(NamedTuple):
    """One family's terms in the sample's rows, with each term's IDF and documents."""

    terms: Vocabulary
    bags: Bags
    idf: Floats
    documents: NDArray[Any]
    share: float = 1.0
    """Of the kernel."""


class TextProcess(NamedTuple):
    left_out: Floats
    families: Mapping[str, tuple[Sampled, Ids, Singles]]

    def folded(self, weight: float) -> list[Folded]:
        """For each family, its terms with their IDFs and weights."""
        return [
            Folded(
                name,
                each.terms.strings(ids),
                each.idf[ids],
                rounded(np.float32(weight * each.share**0.5) * scores),
            )
            for name, (each, ids, scores) in self.families.items()
            if weight
        ]


def _tf_idf(bags: Bags, idf: Floats, known: NDArray[np.bool_], few: float) -> Floats:
    """Each entry's amount, such that the `known` ones and `few` of the rest have unit length."""
    rows = np.repeat(np.arange(len(bags.offsets) - 1), bags.sizes())
    amounts = (1 + np.log(bags.uses)) * idf[bags.terms]
    shared, own = (np.bincount(rows, amounts**2 * each) for each in (known, ~known))
    # A bag with nothing known fades out with `few`, where dividing by it would blow the bag up.
    scales = np.where(shared > 0, divide(1, shared + few * own), divide(few, own))
    return np.asarray(amounts * np.sqrt(scales)[rows])


def process_of(families: Mapping[str, Sampled], trials: LeftOutTrials, few: float) -> TextProcess:
    """`few` runs from 0, with many rows a class, to 1."""
    classes = trials.targets.shape[1]
    chosen = [
        _features(each, trials, MOST_WEIGHTS // classes // len(families), few)
        for each in families.values()
    ]
    features = csr_array(hstack([matrix for _, matrix in chosen], format="csr"))
    folds = math.ceil(len(trials.rows) / max(_FOLD_SHARE * features.shape[0], 1))
    sweeping = _SWEEP_COST * features.nnz * classes * (folds + 1)
    if sweeping < min(len(trials.rows), MOST_ROWS) ** 3:
        weights, left_out = _by_folds(features, trials, folds)
    else:
        weights, left_out = _by_kernel(features, trials)
    scores = np.split(weights, np.cumsum([len(ids) for ids, _ in chosen])[:-1])
    parts = zip(families.items(), chosen, scores, strict=True)
    return TextProcess(left_out, {name: (each, ids, own) for (name, each), (ids, _), own in parts})


def _by_kernel(features: csr_array, trials: LeftOutTrials) -> tuple[Singles, Floats]:
    """The terms' weights, and each trial's scores with itself left out.

    Sampled rows that are no trial give the prior mean, so it learns from more than a kernel holds.
    """
    theirs = trials.centred_targets(trials.copies[trials.further])
    weights = _swept(features[trials.further], theirs, np.ones(theirs.shape), 0.0)
    tried = features[trials.rows]
    first = tried[:MOST_ROWS].sorted_indices()
    centred_targets = trials.centred_targets(trials.targets[:MOST_ROWS])
    gram = np.full((first.shape[0],) * 2, _CONSTANT, np.float32)
    by_term = first.tocsc()
    _add_products(
        first.indptr,
        first.indices,
        first.data,
        by_term.indptr.copy(),
        by_term.indptr,
        by_term.indices,
        by_term.data,
        gram,
    )
    fit = gaussian_process.fitted(
        gram,
        centred_targets - first @ weights,
        _NOISE,
        trials.sizes(trials.targets[:MOST_ROWS]),
        trials.leaves_whole()[:MOST_ROWS],
    )
    weights += first.T @ fit.weights.astype(np.float32)
    # The process's constant is left to the blend's biases.
    left_out = (tried @ weights).astype(np.float64)
    left_out[:MOST_ROWS] -= fit.self_influence
    return weights, left_out


def _by_folds(features: csr_array, trials: LeftOutTrials, folds: int) -> tuple[Singles, Floats]:
    """The same with a trial's whole fold left out, which needs no kernel matrix.

    All the folds are solved side by side, and after them the process on every row.
    """
    count, classes = trials.targets.shape
    rows = features[np.append(trials.further, trials.rows)]
    centred_targets = trials.centred_targets(
        np.concatenate([trials.copies[trials.further], trials.targets])
    )
    fold_of = trials.rows % folds
    copies = np.ones((rows.shape[0], folds + 1))
    copies[-count:] = trials.sizes(trials.targets)[:, None]
    copies[-count:][np.arange(count), fold_of] = 0

    def solved(some: Ints) -> list[Singles]:
        targets, own = np.tile(centred_targets, len(some)), np.repeat(copies[:, some], classes, 1)
        return np.split(_swept(rows, targets, own, _CONSTANT), len(some), axis=1)

    first, second = in_threads(solved, np.array_split(np.arange(folds + 1), 2))
    *by_fold, weights = first + second
    left_out = np.empty((count, classes))
    for fold, own in enumerate(by_fold):
        left_out[fold_of == fold] = features[trials.rows[fold_of == fold]] @ own
    return np.ascontiguousarray(weights), left_out


def _swept(rows: csr_array, centred_targets: Floats, copies: Floats, constant: float) -> Singles:
    """Terms × columns, by Gauss-Seidel. Each column has its own targets and copies of the rows."""
    columns = centred_targets.shape[1]
    weights = np.zeros((rows.shape[1], columns), np.float32)
    if rows.shape[0]:
        given = centred_targets.astype(np.float32), (copies / _NOISE).astype(np.float32)
        own, vectors = np.zeros_like(given[0]), np.zeros((2, columns), np.float32)
        _gauss_seidel(
            rows.indptr, rows.indices, rows.data, *given, constant, _PASSES, weights, own, *vectors
        )
    return weights


def _features(
    sampled: Sampled, trials: LeftOutTrials, most: int, few: float
) -> tuple[Ids, csr_array]:
    """The commonest terms, in order of first use, so that ids play no part; and their amounts."""
    bags = sampled.bags
    firsts = np.zeros(len(sampled.terms), np.int64)
    firsts[bags.terms[::-1]] = np.arange(len(bags.terms), 0, -1)
    ids = bags.terms[np.sort(firsts[firsts > 0]) - 1]
    if len(ids) > most:
        commonest = np.argsort(-np.bincount(bags.terms)[ids], kind="stable")[:most]
        ids = ids[np.sort(commonest)]
    places = np.full(len(sampled.terms), -1, np.int32)
    places[ids] = np.arange(len(ids))
    # A new text's length is that of its known terms, so a trial's is of those that others have.
    # But with few rows most terms are a text's own, and leaving them out would inflate it.
    known = sampled.documents[bags.terms] > np.repeat(trials.copies.sum(axis=1), bags.sizes())
    amounts = _tf_idf(bags, sampled.idf, known, few) * sampled.share**0.5
    kept = places[bags.terms] >= 0
    offsets = np.append(0, np.cumsum(kept))[bags.offsets]
    parts = amounts[kept].astype(np.float32), places[bags.terms[kept]], offsets.astype(np.int32)
    return ids, csr_array(parts, shape=(len(offsets) - 1, len(ids)))


@kernel
def _gauss_seidel(
    offsets: NDArray[Any],
    terms: Ids,
    amounts: Singles,
    centred_targets: Singles,
    precisions: Singles,
    constant: float,
    passes: int,
    weights: Singles,
    own: Singles,
    intercepts: Singles,
    step: Singles,
) -> None:
    """A few of Gauss and Seidel's passes over the process's equations, with no kernel matrix."""
    for _ in range(passes):
        for row in range(len(centred_targets)):
            length = constant
            for column in range(len(step)):
                step[column] = centred_targets[row, column] - intercepts[column]
            for at in range(offsets[row], offsets[row + 1]):
                prefetch(weights, terms[u(min(at + 8, len(terms) - 1))] * len(step))
                term = u(terms[u(at)])
                amount = amounts[u(at)]
                length += amount * amount
                for column in range(len(step)):
                    step[column] -= amount * weights[term, column]
            for column in range(len(step)):
                precision = precisions[row, column]
                step[column] = (precision * step[column] - own[row, column]) / (
                    1 + precision * length
                )
                own[row, column] += step[column]
                intercepts[column] += constant * step[column]
            for at in range(offsets[row], offsets[row + 1]):
                term = u(terms[u(at)])
                amount = amounts[u(at)]
                for column in range(len(step)):
                    weights[term, column] += amount * step[column]


@kernel
def _add_products(
    offsets: NDArray[Any],
    terms: Ids,
    amounts: Singles,
    reached: NDArray[Any],
    starts: NDArray[Any],
    rows: NDArray[Any],
    values: Singles,
    upper: Singles,
) -> None:
    """Add XX' to an upper triangle, given X by row and by term. `reached` begins as `starts`."""
    for row in range(len(upper)):
        for at in range(offsets[row], offsets[row + 1]):
            term = u(terms[u(at)])
            amount = amounts[u(at)]
            for other in range(reached[term], starts[term + u(1)]):
                upper[row, u(rows[u(other)])] += amount * values[u(other)]
            reached[term] += 1
