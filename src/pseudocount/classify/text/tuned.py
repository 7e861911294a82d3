"""The self-tuning text model: how it learns its blend, and how it then scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack, vstack

from pseudocount.classify.blend import Blend, BlendProblem, affordable_rows
from pseudocount.classify.counts import Counts, canonical_order
from pseudocount.classify.ridge import ridge_view
from pseudocount.classify.sample import Sample
from pseudocount.classify.stats import Stats
from pseudocount.classify.text.settings import TextSettings
from pseudocount.classify.text.terms import WORDS, text_pieces
from pseudocount.classify.text.views import VIEWS, FamilyViews, damping
from pseudocount.classify.tuning import LeaveOneOut, Tuning
from pseudocount.classify.weights import Evidence, Floats, Weights
from pseudocount.counting.bags import Bags, bag
from pseudocount.counting.spans import Ids, Ints, Spans
from pseudocount.counting.threads import in_threads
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


def _common_words(words: Counts, most: int) -> Ids:
    """Those in the most documents. Ties are left out, so that ids play no part in the choice."""
    documents = words.documents
    floor = np.partition(documents, -most - 1)[-most - 1] if len(documents) > most else 0
    ids = np.flatnonzero(documents > max(floor, documents.min(initial=np.iinfo(np.int64).max)))
    return ids[canonical_order(words.terms.strings(ids))].astype(np.int32)


def tune(
    settings: TextSettings, stats: Stats, known: Mapping[str, Counts], sample: Sample
) -> Tuning:
    """Score the sample leave-one-out under every view, and fit the blend to those scores."""
    classes, rows = len(stats.classes), int(stats.rows.sum())
    families = {family: FamilyViews(counts, rows) for family, counts in known.items()}
    held = sample.held(classes, affordable_rows(classes, VIEWS * len(families) + 2))
    targets = held.copies / held.copies.sum(axis=1, keepdims=True)
    common = _common_words(known[WORDS], _COMMON_WORDS)
    rarity = np.zeros(len(known[WORDS].terms))
    rarity[common] = families[WORDS].rarity(known[WORDS].documents[common])

    def score(piece: slice) -> tuple[Floats, Floats, csr_array]:
        views, rests = [], []
        for family, spans, starts in settings.tokeniser.terms(split(held.contents[piece])):
            terms, every_term = known[family].terms, stats.parts[family].terms
            bags = whole = bag(terms.find(spans), starts, len(terms))
            if terms is not every_term:
                whole = bag(every_term.find(spans), starts, len(every_term))
            view, rest = families[family].left_out(
                bags, held.copies[piece], settings.min_count, whole.sizes()
            )
            views.append(view)
            rests.append(rest)
        offsets, ids, amounts = _regression_amounts(rests[0], rarity)
        features = csr_array((amounts, ids, offsets), shape=(len(offsets) - 1, len(rarity)))
        return np.concatenate(views, axis=2), _engaged(rests[0].sizes()), features[:, common]

    scored = list(zip(*in_threads(score, text_pieces(held.contents)), strict=True))
    engaged = np.concatenate(scored[1])
    features = hstack([vstack(scored[2]), csr_array(engaged[:, None])], format="csr")
    regression, regressed = ridge_view(features, targets, precision=1.0)
    log_shares = stats.log_shares(settings.class_alpha)
    extra = np.stack([regressed, np.outer(engaged, log_shares)], axis=2)
    views = np.concatenate([np.concatenate(scored[0]), extra], axis=2)
    distinct_rows = rows * len(targets) / max(held.copies.sum(), 1)
    blend = _fit_blend(views, targets, engaged, log_shares, max(distinct_rows, 1) / classes)
    regression *= blend.weights[-2]
    return Tuning(
        stats.classes,
        {"views": blend.weights[:-2].reshape(-1, VIEWS)},
        {
            "bias": blend.bias + blend.weights[-1] * log_shares + regression[-1],
            "regression": regression[:-1],
        },
        tuple(word.decode() for word in known[WORDS].terms.strings(common).to_pylist()),
        LeaveOneOut.of(blend.log_probabilities, targets),
    )


def _fit_blend(
    views: Floats, targets: Floats, engaged: Floats, log_shares: Floats, class_size: float
) -> Blend:
    """Leaving a document out of a small class distorts it, and a free blend would learn that.

    So with few documents it learns only how far to trust the one view that it starts from.
    """
    places = np.arange(views.shape[2])
    start, regression = places == _START, places == len(places) - 2
    firmness = 1 + (_DOUBT / class_size) ** 3
    precision = np.where(start, min(firmness, _START_PRECISION), firmness)
    return BlendProblem(
        views, targets, engaged, log_shares, 1.0 * start, regression, precision, firmness
    ).solve()


@dataclass(frozen=True)
class TunedScorer:
    weights: dict[str, Weights]
    regression: Weights
    rarity: Floats
    """Of each word that the regression uses, and 0 for the others."""
    bias: Floats

    @classmethod
    def of(cls, stats: Stats, known: Mapping[str, Counts], tuning: Tuning) -> "TunedScorer":
        families = [FamilyViews(counts, int(stats.rows.sum())) for counts in known.values()]
        blends = zip(families, tuning.shared["views"], strict=True)
        weights = dict(
            zip(known, in_threads(lambda pair: pair[0].folded(pair[1]), blends), strict=True)
        )
        words = known[WORDS].terms
        ids = words.find(Spans.of(pa.array(tuning.features, pa.string())))
        cells = csr_array(tuning.for_classes("regression", stats.classes)[ids >= 0]).tocoo()
        ids = ids[ids >= 0]
        shape = len(words), len(stats.classes)
        cells = csr_array((cells.data, (ids[cells.coords[0]], cells.coords[1])), shape=shape)
        rarity = np.zeros(len(words))
        rarity[ids] = weights[WORDS].rarity[ids]
        regression = Weights(cells, np.zeros(len(stats.classes)))
        return cls(weights, regression, rarity, tuning.for_classes("bias", stats.classes))

    def evidence(self, bags: Mapping[str, Bags]) -> tuple[Floats, list[tuple[str, Evidence]]]:
        """The scores that belong to no term, and the evidence of each family's terms."""
        evidence = [
            (WORDS, Evidence(self.regression, *_regression_amounts(bags[WORDS], self.rarity)))
        ]
        for family, (offsets, terms, _) in bags.items():
            sizes = bags[family].sizes()
            amounts = np.repeat(damping(sizes), sizes)
            evidence.append((family, Evidence(self.weights[family], offsets, terms, amounts)))
        return np.outer(_engaged(bags[WORDS].sizes()), self.bias), evidence
