"""A column of texts as the predictor has it: scores under the keys of terms, and no term itself."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from pseudocount.classify.features.base import Evidence, Frozen, Share, TermOdds
from pseudocount.classify.features.text.linear import LinearBags, LinearScores
from pseudocount.classify.features.text.plain import TextbookTerms
from pseudocount.classify.features.text.terms import (
    TRIED,
    TRIED_CHARACTERS,
    WORDS,
    Texts,
    TextTerms,
    shown,
)
from pseudocount.classify.features.text.tuned import BlendedTerms, engaged_by
from pseudocount.classify.features.text.views import length_normalisation
from pseudocount.classify.statistics.textbook import length_scores
from pseudocount.classify.statistics.weights import Floats, WeightedTerms, Weights
from pseudocount.counting.bags import bag
from pseudocount.counting.hashed import HashedTerms
from pseudocount.counting.spans import Ids, Ints, Spans
from pseudocount.counting.unicode_14 import ENDS
from pseudocount.counting.words import UNKNOWN
from pseudocount.io.batch import Batch
from pseudocount.io.container import Arrays, Saved, require
from pseudocount.io.packing import finite, pack_cells, pack_floats, unpack_cells, unpack_floats


class FrozenFamily(NamedTuple):
    """One family's terms, with their naive Bayes weights, a folded process, or both."""

    terms: HashedTerms
    weights: Weights | None
    linear: LinearScores | None

    def arrays(self, name: str) -> Arrays:
        """In order of key, since the order in which terms came would spell out the rows."""
        order = np.argsort(self.terms.keys)
        arrays: Arrays = {f"{name}.keys": self.terms.keys[order]}
        if weights := self.weights:
            arrays |= pack_cells(name, weights.cells[order])
            arrays[f"{name}.level"] = weights.level
            if len(weights.tilt):
                arrays |= pack_floats(f"{name}.idf", weights.idf[order])
                arrays[f"{name}.tilt"] = weights.tilt
        if linear := self.linear:
            if not (weights and linear.idf is weights.idf):
                arrays |= pack_floats(f"{name}.linear.idf", linear.idf[order])
            places = linear.places[order]
            rows = places[places >= 0]
            arrays[f"{name}.linear.terms"] = np.flatnonzero(places >= 0).astype(np.int32)
            arrays[f"{name}.linear.scores"] = linear.scores[rows]
            arrays[f"{name}.linear.steps"] = linear.steps[rows]
        return arrays

    @classmethod
    def from_saved(cls, saved: Saved, name: str, classes: int) -> Self:
        keys = saved.array(f"{name}.keys", np.uint64, None)
        require(np.all(keys[1:] >= keys[:-1]), f"{name} is out of order")
        weights = linear = None
        idf = tilt = np.zeros(0)
        if f"{name}.tilt" in saved.arrays:
            idf = unpack_floats(saved, f"{name}.idf", len(keys))
            tilt = finite(saved, f"{name}.tilt", np.float64, classes)
        if f"{name}.level" in saved.arrays:
            level = finite(saved, f"{name}.level", np.float64, classes)
            weights = Weights(unpack_cells(saved, name, len(keys), classes), level, idf, tilt)
        if f"{name}.linear.terms" in saved.arrays:
            if f"{name}.linear.idf.codes" in saved.arrays or len(idf) != len(keys):
                idf = unpack_floats(saved, f"{name}.linear.idf", len(keys))
            terms = saved.indices(f"{name}.linear.terms", len(keys))
            places = np.full(len(keys), -1, np.int32)
            places[terms] = np.arange(len(terms))
            is_rounded = saved.arrays[f"{name}.linear.scores"].dtype == np.int8
            kind = np.int8 if is_rounded else np.float32
            scores = finite(saved, f"{name}.linear.scores", kind, len(terms), classes)
            steps = finite(saved, f"{name}.linear.steps", np.float32, len(terms))
            linear = LinearScores(idf, places, scores, steps)
        return cls(HashedTerms(keys), weights, linear)


class TermShare(NamedTuple):
    """The evidence of one family's terms, which are named as the texts themselves spell them."""

    block: TextTerms
    family: str
    spans: Spans
    ids: Ids
    weighted: WeightedTerms | LinearBags

    def add_to(self, scores: Floats) -> None:
        self.weighted.add_to(scores)

    def named(self) -> Iterable[tuple[str, Floats]]:
        return zip(self._names(slice(None)), self.weighted.by_term(), strict=True)

    def contrasts(self, first: Ints, second: Ints) -> list[TermOdds]:
        key = self.block.column, self.family
        return [TermOdds(key, *self.weighted.between(first, second), self._names)]

    def _names(self, entries: Ints | slice) -> list[str]:
        data, starts, stops = self.spans
        distinct, places = np.unique(self.weighted.terms[entries], return_inverse=True)
        uses = np.flatnonzero(np.isin(self.ids, distinct))
        uses = uses[np.unique(self.ids[uses], return_index=True)[1]]
        terms = pa.array([data[starts[at] : stops[at]].tobytes() for at in uses], pa.binary())
        names = list(map(self.block.named, shown(self.family, terms)))
        return [names[at] for at in places.tolist()]


@dataclass(frozen=True)
class FrozenText(Frozen):
    block: TextTerms
    families: Mapping[str, FrozenFamily]
    absent: Floats
    """For each class, the score of a text with no known term."""
    concentration: Floats | None = None
    """Of each class, in Pólya's model."""

    @classmethod
    def of(cls, learned: BlendedTerms | TextbookTerms, classes: int) -> Self:
        linear = learned.linear if isinstance(learned, BlendedTerms) else {}
        vocabularies = {family: counts.terms for family, counts in learned.known.items()}
        vocabularies |= {family: each.terms for family, each in linear.items()}
        families = {
            family: FrozenFamily(
                HashedTerms.of(terms.strings()),
                learned.weights.get(family),
                linear[family].scores if family in linear else None,
            )
            for family, terms in vocabularies.items()
        }
        if isinstance(learned, BlendedTerms):
            return cls(learned.block, families, np.zeros(classes))
        absent = np.zeros(classes) + learned.model.absent
        return cls(learned.block, families, absent, learned.model.concentration)

    def read(self, batch: Batch) -> Texts:
        return self.block.read(batch)

    def evidence(self, texts: Texts) -> Evidence:
        words = self.block.tokeniser.words(texts)
        found = list(self.block.tokeniser.terms(words))
        if TRIED in self.families:
            found.append((TRIED, *words.character_ngrams(TRIED_CHARACTERS)))
        is_tuned = self.block.model == "auto"
        shares = list[Share]()
        engaged: Floats | float = 0.0
        lengths = np.zeros(len(texts))
        for family, spans, starts in found:
            terms, weights, linear = self.families[family]
            ids = terms.find(spans)
            bags = bag(ids, starts, len(terms))
            if weights:
                amounts = self._amounts(bags.sizes(), bags.uses)
                weighted = WeightedTerms(weights, bags.offsets, bags.terms, amounts)
                shares.append(TermShare(self.block, family, spans, ids, weighted))
            if linear:
                shares.append(TermShare(self.block, family, spans, ids, LinearBags(linear, bags)))
            if is_tuned and family == WORDS:
                engaged = engaged_by(bags.sizes())
            if self.concentration is not None:
                lengths += np.diff(np.append(0, np.cumsum(bags.uses))[bags.offsets])
        if self.concentration is None:
            return Evidence(shares, engaged, self.absent)
        return Evidence(shares, engaged, length_scores(self.concentration, lengths))

    def _amounts(self, sizes: Ints, uses: Ids) -> Floats:
        if self.block.model == "auto":
            return np.repeat(length_normalisation(sizes), sizes)
        return uses.astype(np.float64) if self.block.model == "multinomial" else np.ones(len(uses))

    def known_cells(self, texts: Texts) -> Floats:
        words, terms = self.block.tokeniser.words(texts), self.families[WORDS].terms
        ids = terms.find(words.spans())
        (unlisted,) = terms.find(Spans.of(pa.array([UNKNOWN])))
        running = np.append(0, np.cumsum((ids >= 0) & (ids != unlisted)))
        return np.diff([running[words.texts], words.texts]).astype(np.float64)

    def packed(self) -> tuple[dict[str, Any], Arrays]:
        header = {
            "type": "text",
            "column": self.block.column,
            "model": self.block.model,
            "tokeniser": asdict(self.block.tokeniser),
            "families": list(self.families),
        }
        arrays: Arrays = {"absent": self.absent, "unicode": np.array(ENDS, np.int32)}
        if self.concentration is not None:
            arrays["concentration"] = self.concentration
        for name, family in self.families.items():
            arrays |= family.arrays(name)
        return header, arrays

    @classmethod
    def from_saved(cls, block: TextTerms, saved: Saved, classes: int) -> Self:
        tokeniser = replace(block.tokeniser, dotted=bool(saved.header["tokeniser"]["dotted"]))
        names = list(tokeniser.families)
        if TRIED in saved.header["families"]:
            names.append(TRIED)
        concentration = None
        if block.model == "polya":
            concentration = finite(saved, "concentration", np.float64, classes)
        return cls(
            replace(block, tokeniser=tokeniser),
            {name: FrozenFamily.from_saved(saved, name, classes) for name in names},
            finite(saved, "absent", np.float64, classes),
            concentration,
        )
