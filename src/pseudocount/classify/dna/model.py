"""The sequence classifier."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array

from pseudocount.classify.dna.calibration import calibrate
from pseudocount.classify.dna.index import Index
from pseudocount.classify.dna.profiles import Profiles
from pseudocount.classify.dna.scorer import CONFIDENCE_PRIOR, SHARPNESS_PRIOR, Matches, ReadScorer
from pseudocount.classify.dna.settings import (
    MAX_TAXA,
    SequenceSettings,
    bases_of,
    record_pieces,
)
from pseudocount.classify.dna.tree import Tree
from pseudocount.classify.explanation import Explanation
from pseudocount.classify.labels import Label
from pseudocount.classify.model import Classifier
from pseudocount.classify.sample import Sample
from pseudocount.classify.top_terms import rank_terms
from pseudocount.classify.tuning import Tuning
from pseudocount.classify.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.kmers import spelled
from pseudocount.counting.spans import Ints
from pseudocount.counting.threads import in_threads
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.container import Saved, require
from pseudocount.io.lineages import unprefixed

UNASSIGNED = "Unassigned"
DEFAULT_CONFIDENCE = 0.8

T = TypeVar("T")


class Placements(NamedTuple):
    """Each read's leading taxon, and reads × ranks of confidence in it: −1 where there is none."""

    taxa: Ints
    confidences: Floats

    def depths(self, confidence: float) -> Ints:
        """How many ranks of each read reach this confidence."""
        if not 0 <= confidence <= 1:
            raise InputError(f"`confidence=` must be from 0 to 1, not {confidence}.")
        return np.asarray((self.confidences >= confidence).sum(axis=1))

    def at(self, depths: Ints) -> Floats:
        """The confidence at these depths. An unassigned read has that of the first rank."""
        return np.asarray(
            np.maximum(self.confidences[np.arange(len(depths)), np.maximum(depths - 1, 0)], 0)
        )


@dataclass(frozen=True, eq=False)
class DnaClassifier(Classifier[SequenceSettings]):
    MAX_CLASSES = MAX_TAXA

    @property
    def profiles(self) -> Profiles:
        profiles: Profiles = self.stats.parts["profiles"]
        return profiles

    @cached_property
    def scorer(self) -> ReadScorer:
        self.require_classes()
        k, sequences = self.settings.k, self.stats.rows
        index = Index.of(self.profiles, sequences, k)
        return ReadScorer(k, self.profiles, sequences, Tree.of(self.classes), index)

    def _tuned(self, name: str) -> Floats:
        self.require_classes()
        assert self.tuning
        return self.tuning.shared[name]

    def scored(self, reads: Batch, use: Callable[[slice, Matches, Floats], T]) -> Iterator[T]:
        """``use(rows, matches, scores)`` for a few reads at a time, as the taxa may be many."""
        scorer, sharpness = self.scorer, self._tuned("sharpness")

        def work(piece: slice) -> T:
            matches, _ = scorer.matches(bases_of(reads, piece))
            return use(piece, matches, scorer.scores(matches, sharpness))

        return in_threads(work, record_pieces(reads, row_cost=len(self.classes)))

    def scores(self, inputs: Batch) -> Floats:
        return np.concatenate(list(self.scored(inputs, lambda _, __, scores: scores)))

    def placing(self, matches: Matches, scores: Floats) -> Placements:
        return Placements(*self.scorer.confidences(matches, scores, self._tuned("confidence")))

    def place(self, reads: Batch) -> Placements:
        parts = self.scored(reads, lambda _, matches, scores: self.placing(matches, scores))
        return Placements(*map(np.concatenate, zip(*parts, strict=True)))

    def names(self, taxa: Ints, depths: Ints) -> list[str]:
        """The lineages of these taxa, cut to these depths."""
        lineages = self.scorer.tree.lineages
        pairs = zip(taxa.tolist(), depths.tolist(), strict=True)
        return [
            ";".join(lineages[taxon][:depth]) if depth else UNASSIGNED for taxon, depth in pairs
        ]

    def explain(self, inputs: Batch, label: Label | None = None) -> Explanation:
        scorer, sharpness = self.scorer, self._tuned("sharpness")
        matches, words = scorer.matches(bases_of(inputs, slice(0, 1)))
        weights = scorer.index.totals(np.arange(len(words) + 1), words)
        shares = (each * scorer.sharpness(matches, sharpness) for each in weights)
        terms = zip(spelled(words, scorer.k), shares, strict=True)
        return replace(
            Explanation.of(self.classes, sharpness[-1] * scorer.log_sizes, terms, label),
            caveat="This probability is among the reference's taxa alone. The confidence from "
            "predict also allows for a taxon that it lacks.",
        )

    @cached_property
    def _sequences_by_word(self) -> Ints:
        sequences = np.zeros(4**self.settings.k, np.int64)
        for _, words, counts in self.profiles.blocks():
            np.add.at(sequences, words, counts)
        return sequences

    def top_terms(self, top: int) -> pa.Table:
        totals = self._sequences_by_word
        shares = (self.stats.rows + 1) / (self.stats.rows + 1).sum()
        return pa.concat_tables(
            rank_terms(
                coo_array((counts, (words, taxa)), shape=(len(totals), len(shares))),
                totals,
                shares,
                self.classes,
                lambda ids: spelled(ids, self.settings.k),
                top,
            )
            for taxa, words, counts in self.profiles.blocks()
        )

    def label_mistake(self) -> str | None:
        """A reference may well have one sequence for each taxon."""
        return super().label_mistake() if len(self.classes) == 1 else None

    def roots(self) -> set[str]:
        """The names at the first rank."""
        return {str(lineage).partition(";")[0] for lineage in self.classes}

    def doubts(self) -> list[str]:
        first: dict[str, str] = {}
        for root in sorted(self.roots()):
            if (twin := first.setdefault(unprefixed(root), root)) != root:
                return [f"Lineages begin with both {twin!r} and {root!r}. Use one convention."]
        return []

    def size(self) -> dict[str, int]:
        return {"words": int(np.count_nonzero(self._sequences_by_word))}

    def _tune(self, sample: Sample) -> Tuning:
        return calibrate(self.scorer, self.classes, sample)

    def _read_tuning(self, saved: Saved) -> Tuning:
        shapes = {"sharpness": SHARPNESS_PRIOR.shape, "confidence": (None, len(CONFIDENCE_PRIOR))}
        tuning = Tuning.from_saved(saved, shapes, by_class=())
        require(len(tuning.shared["confidence"]), "its tuning has no ranks")
        return tuning

    def _fault(self) -> str | None:
        pairs = zip(self.profiles.by_taxon, self.stats.rows.tolist(), strict=True)
        if any(profile.counts.max(initial=0) > sequences for profile, sequences in pairs):
            return "a word would be in more of a taxon's sequences than there are"
        return None

    def _damage(self) -> str | None:
        last = (int(profile.words[-1]) for profile in self.profiles.by_taxon if len(profile.words))
        return (
            "it holds words longer than k" if max(last, default=0) >= 4**self.settings.k else None
        )
