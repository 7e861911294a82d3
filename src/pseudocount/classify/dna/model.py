"""The sequence classifier."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array

from pseudocount.classify.data.labels import Label
from pseudocount.classify.dna import strands
from pseudocount.classify.dna.calibration import SHIFTS, Calibration, calibrate
from pseudocount.classify.dna.mislabels import likely_mislabelled
from pseudocount.classify.dna.placing import UNASSIGNED, Placer
from pseudocount.classify.dna.profiles import Profiles
from pseudocount.classify.dna.ranks import Ranks
from pseudocount.classify.dna.scorer import CONFIDENCE_PRIOR, SHARPNESS_PRIOR, ReadScorer
from pseudocount.classify.dna.settings import (
    MAX_TAXA,
    FurtherCounting,
    SequenceSettings,
)
from pseudocount.classify.fitting.tuning import Tuning
from pseudocount.classify.prediction.explanation import Explanation
from pseudocount.classify.prediction.model import Classifier
from pseudocount.classify.statistics.sample import Sample
from pseudocount.classify.statistics.top_terms import rank_terms
from pseudocount.classify.statistics.weights import Floats
from pseudocount.compat import format_1, format_2
from pseudocount.concurrency import cached_property
from pseudocount.counting.kmers import spelled
from pseudocount.counting.spans import Ints
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.container import Saved, require
from pseudocount.io.lineages import to_last_name, unprefixed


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
        return ReadScorer.of(self.settings.k, self.stats, self.settings.rank_names)

    @property
    def ranks(self) -> Ranks:
        return self.scorer.ranks

    def with_rank_names(self, names: Any) -> Self:
        settings = replace(self.settings, rank_names=names)
        return replace(self, settings=settings, inherited=self.tuning)

    @property
    def _orients(self) -> bool:
        return not format_2.takes_references_as_given(self.origin)

    @property
    def counting(self) -> SequenceSettings:
        self.require_private()
        return FurtherCounting(
            **asdict(self.settings),
            learned=dict(zip(self.classes, self.profiles.by_taxon, strict=True)),
            seen=self._sequences_by_word if self._orients else None,
        )

    def merged(self, other: Classifier[Any]) -> Self:
        """The other's counts are turned if they are on the other strand."""
        k = self.settings.k
        if not isinstance(other, DnaClassifier) or other.settings.k != k:
            return super().merged(other)
        ours, theirs = self.settings.rank_names, other.settings.rank_names
        if ours and theirs and ours[: len(theirs)] != theirs[: len(ours)]:
            raise InputError(f"The models differ in rank_names ({ours} and {theirs}).")
        if self._orients and other._orients:
            other = replace(other, stats=self.settings.aligned(other.stats, self.stats))
        names = max(ours or (), theirs or (), key=len) or None
        return replace(super().merged(other), settings=replace(self.settings, rank_names=names))

    @cached_property
    def working_sample(self) -> Sample:
        """The sequences to tune on, each on the strand that was counted."""
        return self._as_counted(self.stats.parts["sample"].without_reserve())

    def _as_counted(self, sample: Sample) -> Sample:
        return strands.as_counted(sample, self.profiles, self.settings.k, vote=self._orients)

    def placer(
        self,
        error_rate: float | None = None,
        novel_share: float | None = None,
        log_shares: Floats | None = None,
    ) -> Placer:
        self.require_classes()
        assert self.tuning
        shared = self.tuning.shared
        sample = self.working_sample
        is_format_1 = format_1.is_dna_tuning(shared)
        arrays = format_1.dna_arrays(shared) if is_format_1 else shared
        tuned = Calibration(**arrays) if "novelty" in arrays else Calibration.fixed(**arrays)
        kept = sample if self.cutoff else None
        return Placer(self.scorer, tuned, kept, is_format_1, error_rate, novel_share, log_shares)

    def scores(self, inputs: Batch) -> Floats:
        return np.concatenate(list(self.placer().scored(inputs, lambda found: found.scores)))

    def names(self, taxa: Ints, depths: Ints) -> list[str]:
        """The lineages of these taxa, cut to these depths."""
        lineages = self.scorer.tree.lineages
        pairs = zip(taxa.tolist(), depths.tolist(), strict=True)
        return [
            ";".join(to_last_name(lineages[taxon][:depth])) or UNASSIGNED for taxon, depth in pairs
        ]

    def explain(self, inputs: Batch, label: Label | None = None) -> Explanation:
        scorer = self.scorer
        placer = self.placer()
        (found,) = placer.scored(inputs, lambda each: each)
        words, sharpness = found.matches.reads.words, placer.tuned.sharpness
        weights = scorer.index.totals(np.arange(len(words) + 1), words)
        shares = weights * scorer.sharpness(found.matches, sharpness)
        terms = zip(spelled(words, scorer.k), shares, strict=True)
        return replace(
            Explanation.of(self.classes, found.scores[0] - shares.sum(axis=0), terms, label),
            caveat="This probability assumes that the read's taxon is in the reference. "
            "The confidence from predict does not.",
        )

    @cached_property
    def _sequences_by_word(self) -> Ints:
        return self.profiles.sequences_by_word(self.settings.k)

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

    def input_warnings(self) -> list[str]:
        first: dict[str, str] = {}
        for root in sorted(self.roots()):
            if (twin := first.setdefault(unprefixed(root), root)) != root:
                return [f"Lineages begin with both {twin!r} and {root!r}. Use one convention."]
        return []

    def label_warnings(self) -> list[str]:
        if self.settings.drop_mislabelled or not self.classes:
            return []
        sample = self.working_sample
        wrong = likely_mislabelled(self.scorer, self.placer().tuned.sharpness, sample)
        if not wrong.any():
            return []
        checked = sample.copies.sum()
        return [
            f"{sample.copies[wrong].sum():,} of {checked:,} "
            f"{'references' if checked == self.rows else 'sampled references'} contradict their "
            "neighbours, and may be mislabelled. `audit` lists suspects, and training with "
            "`drop_mislabelled=True` leaves them out."
        ]

    def size(self) -> dict[str, int]:
        return {"words": int(np.count_nonzero(self._sequences_by_word))}

    def _tune(self, sample: Sample) -> Tuning:
        tuned, quality = calibrate(self.scorer, self._as_counted(sample))
        return Tuning(self.classes, tuned._asdict(), {}, (), quality)

    def _read_tuning(self, saved: Saved) -> Tuning:
        shapes: dict[str, tuple[int | None, ...]] = {
            "sharpness": (len(SHARPNESS_PRIOR),),
            "confidence": (None, len(CONFIDENCE_PRIOR) - 1),  # formats 1 and 2 lack the last
            "poor_fit": (1,),
        }
        if "tuning.novelty" in saved.arrays:
            shapes["confidence"] = len(SHIFTS), None, len(CONFIDENCE_PRIOR)
            shapes |= {"novelty": (len(CONFIDENCE_PRIOR),), "novel_share": (1,)}
        if format_1.is_dna_tuning(saved.arrays, "tuning."):
            shapes = format_1.dna_shapes(shapes)
        tuning = Tuning.from_saved(saved, shapes, by_class=())
        require(tuning.shared["confidence"].size, "its tuning has no ranks")
        require(0 < tuning.shared.get("novel_share", [0.5])[0] < 1, "its tuning is wrong")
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
