"""Naive Bayes on counts as the textbooks have it, with the parameters integrated out.

Each model takes a sparse matrix of terms × classes and gives a weight for every pair, of which only
the nonzero cells are stored. `alpha` is the prior's pseudocount for each term.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy.sparse import csr_array

from pseudocount.classify.statistics.priors import best_alpha, log_rising_factorials, log_shares
from pseudocount.classify.statistics.weights import Floats, Weights, with_values

_CONCENTRATIONS = (1e-2, 1e7)
"""Within which a class's concentration in the Pólya model is found."""


@dataclass(frozen=True)
class Textbook:
    """A document's log likelihood is its `baseline` plus the `weights` of its terms."""

    alpha: float
    weights: Weights
    repeats: bool
    """Whether a term counts for each use, or once."""
    absent: Floats | float = 0.0
    concentration: Floats | None = None

    def baseline(self, lengths: Floats) -> Floats:
        """Documents × classes, for documents of these many known terms."""
        scores = np.zeros((len(lengths), len(self.weights.level))) + self.absent
        if self.concentration is not None:
            scores += length_scores(self.concentration, lengths)
        return scores


def length_scores(concentration: Floats, lengths: Floats) -> Floats:
    """In Pólya's model, ln Γ(s) − ln Γ(s + n), less ln Γ(n), which all the classes share."""
    scores = np.zeros((len(lengths), len(concentration)))
    scores[lengths > 0] = scipy.special.betaln(concentration, lengths[lengths > 0, None])
    return scores


def multinomial(uses: csr_array, alpha: float | str) -> Textbook:
    """Each use of term t has probability (N_tc + α) / (N_c + αV) in class c."""
    terms = max(uses.shape[0], 1)
    totals = uses.sum(axis=0)
    if isinstance(alpha, str):
        cells = log_rising_factorials(uses.data)
        classes = log_rising_factorials(totals, terms)
        alpha = best_alpha(lambda each: cells(each) - classes(each))
    level = np.log(alpha) - np.log(totals + alpha * terms)
    return Textbook(alpha, Weights(with_values(uses, np.log1p(uses.data / alpha)), level), True)


def bernoulli(documents: csr_array, rows: Any, alpha: float | str) -> Textbook:
    """Term t is present with probability (N_tc + α) / (N_c + 2α), and absent terms count too."""
    terms, classes = documents.shape
    without = np.maximum(rows[documents.indices] - documents.data, 0)
    if isinstance(alpha, str):
        empty = terms - np.bincount(documents.indices, minlength=classes)
        sums = [
            log_rising_factorials(documents.data),
            log_rising_factorials(without),
            log_rising_factorials(rows, 1, empty),
            log_rising_factorials(rows, 2, -terms),
        ]
        alpha = best_alpha(lambda each: sum(part(each) for part in sums))
    # Each is relative to a term that the class never had.
    absence = np.log(without + alpha) - np.log(rows + alpha)[documents.indices]
    cells = with_values(documents, np.log1p(documents.data / alpha) - absence)
    absent = np.bincount(documents.indices, absence, classes)
    absent = absent + terms * np.log1p(-alpha / (rows + 2 * alpha))
    return Textbook(alpha, Weights(cells, np.log(alpha) - np.log(rows + alpha)), False, absent)


def multinomial_log_probabilities(uses: csr_array, alpha: float) -> Floats:
    """Every term's, from counts that are classes × terms, as the result is."""
    return log_shares(uses.toarray(), alpha)


def bernoulli_log_probabilities(documents: csr_array, rows: Any, alpha: float) -> Floats:
    """The same, that each term is present."""
    return np.asarray(np.log(documents.toarray() + alpha) - np.log(rows + 2 * alpha)[:, None])


def polya(documents: csr_array, lengths: Any, by_length: csr_array, alpha: float | str) -> Textbook:
    """Elkan's exponential-family form of the Dirichlet-multinomial, for bursty terms.

    A document of n terms has likelihood ∝ Γ(s) / Γ(s + n) · Π s·θ_t over its distinct terms. θ is
    the multinomial's predictive on document counts. The concentration s is the one at which the
    class's documents (`by_length` counts those of each of the `lengths`) would be expected to hold
    as many distinct terms as they do. A learned α is at most 1.
    """
    from scipy.optimize import elementwise

    shares = multinomial(documents, alpha)
    if isinstance(alpha, str) and shares.alpha > 1:
        # In a handful of documents most terms occur just once, which looks like perfect evenness.
        shares = multinomial(documents, 1.0)
    distinct = documents.sum(axis=0)
    cells = by_length.tocoo()
    sizes, labels = lengths[cells.coords[0]], cells.coords[1]

    def surplus(log_concentration: Floats, classes: Any) -> Floats:
        """The distinct terms that these classes would be expected to hold, less those they do."""
        each = np.exp(np.bincount(classes, log_concentration, len(distinct)))[labels]
        expected = (
            cells.data * each * (scipy.special.digamma(each + sizes) - scipy.special.digamma(each))
        )
        return np.asarray((np.bincount(labels, expected, len(distinct)) - distinct)[classes])

    least, most = np.log(_CONCENTRATIONS)
    root = elementwise.find_root(surplus, (least, most), args=(np.arange(len(distinct)),))
    low = np.where(root.success, root.x, np.where(root.f_bracket[1] <= 0, most, least))
    # A class that has shown few repeats says little about s, so it leans on the others.
    repeats = np.bincount(labels, cells.data * sizes, len(distinct)) - distinct
    repeats = np.maximum(repeats, 0)
    usual = np.average(low, weights=repeats) if repeats.any() else np.log(_CONCENTRATIONS[1])
    log_concentration = (repeats * low + 10 * usual) / (repeats + 10)
    weights = Weights(shares.weights.cells, shares.weights.level + log_concentration)
    return Textbook(shares.alpha, weights, False, concentration=np.exp(log_concentration))


def categorical_alpha(features: Sequence[csr_array], alpha: float | str) -> float:
    """The given α, or the best one for these features, each a matrix of categories × classes."""
    if not isinstance(alpha, str):
        return alpha
    cells = [log_rising_factorials(counts.data) for counts in features]
    classes = [
        log_rising_factorials(counts.sum(axis=0), counts.shape[0] + 1) for counts in features
    ]
    return best_alpha(
        lambda each: sum(a(each) - b(each) for a, b in zip(cells, classes, strict=True))
    )


def categorical_scores(counts: Floats, totals: Floats, categories: Any, alpha: float) -> Floats:
    """log (N_vc + α) / (N_c + α(V + 1)): the 1 is room for a category not yet seen."""
    return np.asarray(np.log(counts + alpha) - np.log(totals + alpha * (categories + 1)))
