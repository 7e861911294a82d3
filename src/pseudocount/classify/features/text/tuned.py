"""Texts under the tuner: the views that it weighs, and the scores that follow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from pseudocount.classify.class_stats import ClassStats
from pseudocount.classify.features.base import PIECE, Evidence, Kernel, LeftOut, Trials
from pseudocount.classify.features.text.terms import WORDS, TermShare, Texts, TextTerms, text_costs
from pseudocount.classify.features.text.views import VIEWS, FamilyViews, damping
from pseudocount.classify.term_counts import TermCounts, canonical_order
from pseudocount.classify.tuning import Tuning
from pseudocount.classify.weights import Floats, WeightedTerms, Weights
from pseudocount.counting.bags import Bags, bag
from pseudocount.counting.spans import Ids, Ints, Spans
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.counting.words import split

_COMMON_WORDS = 2_000
"""How many of the commonest words the regression uses."""
_START = 6
"""The one view that counts before any tuning: words by rarity, under the strongest prior."""
_START_PRECISION = 10.0
_DOUBT = 100
"""With this many documents a class, the prior on the blend is twice as firm as with very many."""


def _engaged(known_words: Ints) -> Floats:
    return np.asarray(known_words / (known_words + 1))


def _regression_amounts(bags: Bags, rarity: Floats) -> tuple[Ints, Ids, Floats]:
    """Bags of just the words that have a `rarity`, with TF-IDF of unit length for their uses."""
    entries = rarity[bags.terms]
    common = np.flatnonzero(entries)
    offsets = np.searchsorted(common, bags.offsets)
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    amounts = (1 + np.log(bags.uses[common])) * entries[common]
    return offsets, bags.terms[common], amounts / np.sqrt(np.bincount(rows, amounts**2))[rows]


def _common_words(words: TermCounts, most: int) -> Ids:
    """Those in the most documents. Ties are left out, so that ids play no part in the choice."""
    documents = words.documents
    floor = np.partition(documents, -most - 1)[-most - 1] if len(documents) > most else 0
    ids = np.flatnonzero(documents > max(floor, documents.min(initial=np.iinfo(np.int64).max)))
    return ids[canonical_order(words.terms.strings(ids))].astype(np.int32)


def left_out_views(
    block: TextTerms,
    stats: ClassStats,
    known: Mapping[str, TermCounts],
    sampled: pa.Array,
    trials: Trials,
    views: Floats,
) -> LeftOut:
    rows, texts = int(stats.rows.sum()), sampled.take(trials.rows)
    families = {family: FamilyViews(counts, rows) for family, counts in known.items()}
    common = _common_words(known[WORDS], _COMMON_WORDS)
    rarity = np.zeros(len(known[WORDS].terms))
    rarity[common] = families[WORDS].rarity(known[WORDS].documents[common])

    def score(piece: slice) -> tuple[Floats, csr_array]:
        rests = []
        for at, (family, spans, starts) in enumerate(block.tokeniser.terms(split(texts[piece]))):
            terms, every_term = known[family].terms, stats.parts[block.named(family)].terms
            bags = whole = bag(terms.find(spans), starts, len(terms))
            if terms is not every_term:
                whole = bag(every_term.find(spans), starts, len(every_term))
            views[piece, :, VIEWS * at : VIEWS * (at + 1)], rest = families[family].left_out(
                bags, trials.removed[piece], block.min_count, whole.sizes()
            )
            rests.append(rest)
        offsets, ids, amounts = _regression_amounts(rests[0], rarity)
        features = csr_array((amounts, ids, offsets), shape=(len(offsets) - 1, len(rarity)))
        return _engaged(rests[0].sizes()), features[:, common]

    engaged, features = zip(*in_threads(score, pieces(text_costs(texts), PIECE)), strict=True)
    words = [block.named(word.decode()) for word in known[WORDS].terms.strings(common).to_pylist()]
    # Leaving a document out of a small class distorts it, and a free blend would learn that. So
    # with few documents it learns only how far to trust the one view that it starts from.
    distinct_rows = max(rows * len(trials.copies) / max(trials.copies.sum(), 1), 1)
    firmness = 1 + (_DOUBT * len(stats.classes) / distinct_rows) ** 3
    start = np.arange(views.shape[2] + 1) == _START
    return LeftOut(
        np.concatenate(engaged),
        Kernel(vstack(features), words, 1.0),
        1.0 * start[:-1],
        np.where(start, min(firmness, _START_PRECISION), firmness),
        np.zeros(views.shape[2], np.bool_),
        firmness,
        lambda weights: {block.named("views"): weights.reshape(-1, VIEWS)},
    )


@dataclass(frozen=True)
class BlendedTerms:
    block: TextTerms
    known: Mapping[str, TermCounts]
    weights: dict[str, Weights]
    regression: Weights
    rarity: Floats
    """Of each word that the regression uses, and 0 for the others."""
    alpha: None = None

    @classmethod
    def of(
        cls, block: TextTerms, stats: ClassStats, known: Mapping[str, TermCounts], tuning: Tuning
    ) -> "BlendedTerms":
        families = [FamilyViews(counts, int(stats.rows.sum())) for counts in known.values()]
        blends = zip(families, tuning.shared[block.named("views")], strict=True)
        weights = dict(
            zip(known, in_threads(lambda pair: pair[0].folded(pair[1]), blends), strict=True)
        )
        words = known[WORDS].terms
        mark = block.named("")
        own = [name[len(mark) :] * name.startswith(mark) for name in tuning.features]
        ids = words.find(Spans.of(pa.array(own, pa.string())))
        cells = csr_array(tuning.for_classes("regression", stats.classes)[ids >= 0]).tocoo()
        ids = ids[ids >= 0]
        shape = len(words), len(stats.classes)
        cells = csr_array((cells.data, (ids[cells.coords[0]], cells.coords[1])), shape=shape)
        rarity = np.zeros(len(words))
        rarity[ids] = weights[WORDS].rarity[ids]
        regression = Weights(cells, np.zeros(len(stats.classes)))
        return cls(block, known, weights, regression, rarity)

    def evidence(self, texts: Texts) -> Evidence:
        bags = self.block.bags(texts, self.known)
        regressed = WeightedTerms(self.regression, *_regression_amounts(bags[WORDS], self.rarity))
        shares = [TermShare(WORDS, self.known[WORDS], regressed)]
        for family, (offsets, terms, _) in bags.items():
            sizes = bags[family].sizes()
            amounts = np.repeat(damping(sizes), sizes)
            weighted = WeightedTerms(self.weights[family], offsets, terms, amounts)
            shares.append(TermShare(family, self.known[family], weighted))
        return Evidence(shares, _engaged(bags[WORDS].sizes()))
