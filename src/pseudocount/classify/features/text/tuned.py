"""Texts under the tuner: the views that it weighs, and the scores that follow."""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.features.base import PIECE, Evidence
from pseudocount.classify.features.text.linear import LinearBags, LinearTerms
from pseudocount.classify.features.text.process import Sampled, TextProcess, process_of
from pseudocount.classify.features.text.terms import (
    TRIED,
    TRIED_CHARACTERS,
    WORDS,
    Texts,
    TextTerms,
)
from pseudocount.classify.features.text.views import VIEWS, FamilyViews
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import FIRST_LABELS, Folded, Tuning
from pseudocount.classify.fitting.views import Kernel, LeftOut
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats, Weights
from pseudocount.compat import format_1
from pseudocount.counting.bags import Bags, bag
from pseudocount.counting.spans import Ints
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.counting.vocabulary import Vocabulary
from pseudocount.counting.words import Words, split
from pseudocount.numerics.arrays import divide

PROCESSES = 2
"""The views from Gaussian processes: one on the counted terms, and one on runs of characters."""
_FEW_WORDS = 20_000
"""Are not worth starting threads for."""
_SHORT_BYTES = 400
"""Runs of characters are tried only on texts that average at most this length."""
_SMALL_SET = 50_000
"""And only on at most this many of them."""
_PAIRED_BYTES = 2**22
"""With more text than this in the sample, the process takes only single words."""
_OTHER_TERMS = 0.5
"""The share of the kernel that runs of words or characters get, where words get 1."""
_START = 6
"""The one view that counts before any tuning: words by IDF, under the strongest prior."""
_START_PRECISION = 10.0
"""The cap on the prior precision of the weights of that view and of the processes."""
_FEW_ROWS_A_CLASS = 100
"""With this many documents a class, the prior on the blend is twice as firm as with very many."""
_FIRST_WEIGHT = 1.5
"""What the processes weigh at first, for each nat of log(classes) that a winner must make up. This
and the next two were chosen on one to five rows a class of CLINC150, R8 and airline tweets."""
_FIRST_SHARES = {1: np.array([1.0]), 2: np.array([0.1, 0.9])}
"""How one process, or two, share that weight. Runs of characters tell more than so few words do."""
_FIRST_PRECISION = 3.0
"""Of the prior on each."""
_HANDFUL_WEIGHT = 2.0
"""Added to the weight of `_START` for a handful of texts with several labels each. Nothing can be
tuned on them, and it takes this much for a text's own words to outweigh a label's rarity."""


def engaged_by(known_words: Ints) -> Floats:
    return np.asarray(known_words / (known_words + 1))


def _process_views(
    block: TextTerms,
    stats: ClassStats,
    known: Mapping[str, TermCounts],
    sampled: pa.Array,
    trials: LeftOutTrials,
    few: float,
) -> list[TextProcess]:
    """One on the counted terms; and for a small set of short texts, one on runs of characters."""
    rows = stats.rows.sum()
    words = split(sampled)
    short = words.spaces[-1] <= _SHORT_BYTES * len(sampled)
    families = {}
    tokeniser = block.tokeniser
    # Of a large sample's other terms there are too many, each too rare for it to weigh.
    if words.spaces[-1] > _PAIRED_BYTES:
        tokeniser = replace(tokeniser, ngrams=1)
    if words.spaces[-1] * tokeniser.char_ngrams > _PAIRED_BYTES:
        tokeniser = replace(tokeniser, char_ngrams=0)
    for family, spans, starts in tokeniser.terms(words):
        counts = known[family]
        bags = bag(counts.terms.find(spans), starts, len(counts.terms))
        idf = FamilyViews(counts, rows).idf(counts.documents)
        share = 1.0 if family == WORDS else _OTHER_TERMS
        families[block.named(family)] = Sampled(counts.terms, bags, idf, counts.documents, share)
    processes = [process_of(families, trials, few)]
    small = short and rows <= _SMALL_SET * trials.repeats
    if block.tries_characters and small and not (trials.quick or trials.several):
        terms = Vocabulary()
        spans, starts = words.character_ngrams(TRIED_CHARACTERS)
        bags = bag(terms.add(spans), starts, len(terms))
        copies = np.repeat(trials.copies.sum(axis=1), bags.sizes())
        documents = np.bincount(bags.terms, copies, len(terms))
        idf = np.log1p(divide(np.full(len(terms), trials.copies.sum(), np.float64), documents))
        tried = Sampled(terms, bags, idf, documents)
        processes.append(process_of({block.named(TRIED): tried}, trials, few))
    return processes


def _without(
    block: TextTerms,
    stats: ClassStats,
    families: Mapping[str, FamilyViews],
    words: Words,
    removed: Counts,
) -> Iterator[tuple[Floats, Bags]]:
    """Each family's views with these copies left out, and the terms that are then still known."""
    for family, spans, starts in block.tokeniser.terms(words):
        terms = families[family].counts.terms
        every_term = stats.parts[block.named(family)].terms
        bags = whole = bag(terms.find(spans), starts, len(terms))
        if families[family].counts.lost:
            whole = bag((every_term := Vocabulary()).add(spans), starts, len(every_term))
        elif terms is not every_term:
            whole = bag(every_term.find(spans), starts, len(every_term))
        yield families[family].left_out(bags, removed, block.min_count, whole.sizes())


def left_out_views(
    block: TextTerms,
    stats: ClassStats,
    known: Mapping[str, TermCounts],
    sampled: pa.Array,
    trials: LeftOutTrials,
    views: Floats,
) -> LeftOut:
    rows = stats.rows.sum()
    distinct_rows = max(rows * len(trials.copies) / max(trials.copies.sum(), 1), 1)
    few = 1 / (1 + (distinct_rows / len(stats.classes) / FIRST_LABELS) ** 3)
    # Between two classes the process leans to the one with longer texts, and loses to `_START`.
    # A quick tuning is for a stream, whose rows reach the processes only at the next one.
    if trials.several or trials.quick or len(stats.classes) == 2:
        few = 0.0
    texts = sampled.take(trials.rows)
    families = {family: FamilyViews(counts, rows) for family, counts in known.items()}

    def score(piece: slice) -> Floats:
        found = list(_without(block, stats, families, split(texts[piece]), trials.removed[piece]))
        for at, (own, _) in enumerate(found):
            views[piece, :, VIEWS * at : VIEWS * (at + 1)] = own
        return engaged_by(found[0][1].sizes())

    tasks: list[Any] = [partial(_process_views, block, stats, known, sampled, trials, few)]
    tasks += [partial(score, piece) for piece in pieces(block.tokeniser.costs(texts), PIECE)]
    processes, *parts = in_threads(operator.call, tasks, ahead=len(tasks))
    engaged = np.concatenate(parts)
    naive = VIEWS * len(known)
    views[..., naive:] = 0
    for at, process in enumerate(processes, naive):
        views[..., at] = process.left_out

    def tuned(weights: Floats) -> tuple[dict[str, Floats], list[Folded]]:
        pairs = zip(processes, weights[naive:], strict=False)
        folded = [each for process, weight in pairs for each in process.folded(weight)]
        return {block.named("views"): weights[:naive].reshape(-1, VIEWS)}, folded

    # Leaving a document out of a small class distorts it, and a free blend would learn that. So
    # with few documents it learns only how far to trust the one view that it starts from.
    prior_strength = 1 + (_FEW_ROWS_A_CLASS * len(stats.classes) / distinct_rows) ** 3
    place = np.arange(views.shape[2] + 1)
    start = place == _START
    process = (place >= naive) & (place < views.shape[2])
    mean = (1 - few) * start[:-1]
    first_weights = _FIRST_WEIGHT * np.log(len(stats.classes)) * _FIRST_SHARES[len(processes)]
    mean[naive : naive + len(processes)] = few * first_weights
    if trials.several:
        mean[_START] += _HANDFUL_WEIGHT / (1 + (distinct_rows / FIRST_LABELS) ** 3)
    precision = np.where(start | process, min(prior_strength, _START_PRECISION), prior_strength)
    precision += few * (np.where(process, _FIRST_PRECISION, prior_strength) - precision)
    # With several labels, a free blend can turn a row's own rare words against its labels.
    return LeftOut(
        engaged,
        Kernel(csr_array((len(engaged), 0)), [], 1.0),
        mean,
        precision,
        process[:-1] | trials.several,
        prior_strength,
        tuned,
        costly=(naive + 1,) if few < 0.5 else (),
    )


def diluted(block: TextTerms, stats: ClassStats, tuning: Tuning, share: float) -> Tuning:
    """Processes that stood in for `_START` give way to it, once they know only a share of rows."""
    views = tuning.shared[block.named("views")]
    if stats.rows.sum() >= FIRST_LABELS * len(stats.classes) or views[0, _START] >= 0.5:
        return tuning
    views = share * views
    views[0, _START] += 1 - share
    own = set(map(block.named, (*block.tokeniser.families, TRIED)))
    folded = (f._replace(scores=f.scores * share) if f.name in own else f for f in tuning.folded)
    shared = tuning.shared | {block.named("views"): views}
    return replace(tuning, shared=shared, folded=tuple(folded))


@dataclass(frozen=True)
class BlendedTerms:
    block: TextTerms
    known: Mapping[str, TermCounts]
    stats: ClassStats
    families: dict[str, FamilyViews]
    blends: Floats
    """Families × views."""
    weights: dict[str, Weights]
    linear: dict[str, LinearTerms]
    """The folded processes, by family."""
    alpha: None = None

    @classmethod
    def of(
        cls, block: TextTerms, stats: ClassStats, known: Mapping[str, TermCounts], tuning: Tuning
    ) -> "BlendedTerms":
        families = [FamilyViews(counts, stats.rows.sum()) for counts in known.values()]
        blends = zip(families, tuning.shared[block.named("views")], strict=True)
        each = in_threads if len(known[WORDS].terms) > _FEW_WORDS else map
        weights = dict(zip(known, each(lambda pair: pair[0].folded(pair[1]), blends), strict=True))
        folded = tuning.folded_for(stats.classes)
        linear = {}
        for family, counts in known.items():
            if found := folded.get(block.named(family)):
                linear[family] = LinearTerms.of(counts.terms, found, weights[family].idf)
        if found := folded.get(block.named(TRIED)):
            linear[TRIED] = LinearTerms.of(Vocabulary.of(found.keys), found, found.numbers)
        if format_1.has_word_regression(tuning, block.column):
            words, coefficients = format_1.word_regression(tuning, stats.classes)
            found = Folded(WORDS, words, np.zeros(0), cast(Any, coefficients))
            common = LinearTerms.of(known[WORDS].terms, found, weights[WORDS].idf)
            # A text's length is taken over those words alone.
            idf = common.scores.idf * (common.scores.places >= 0)
            linear[WORDS] = common._replace(scores=common.scores._replace(idf=idf))
        views = dict(zip(known, families, strict=True))
        return cls(block, known, stats, views, tuning.shared[block.named("views")], weights, linear)

    def evidence(self, texts: Texts, removed: Counts) -> Evidence:
        words = self.block.tokeniser.words(texts)
        scores = np.zeros(removed.shape)
        bags = {}
        found = _without(self.block, self.stats, self.families, words, removed)
        for family, blend, (views, rest) in zip(self.known, self.blends, found, strict=True):
            bags[family] = rest
            scores += views @ blend
        self.add_folded(words, bags, scores)
        return Evidence((), engaged_by(bags[WORDS].sizes()), scores)

    def add_folded(self, words: Words, bags: Mapping[str, Bags], scores: Floats) -> None:
        """Add the processes' scores, given the bags of known terms."""
        for family, linear in self.linear.items():
            if (own := bags.get(family)) is None:
                spans, starts = words.character_ngrams(TRIED_CHARACTERS)
                own = bag(linear.terms.find(spans), starts, len(linear.terms))
            LinearBags(linear.scores, own).add_to(scores)
