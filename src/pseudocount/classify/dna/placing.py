"""Placing reads in the tree, under what is known of their errors and of the sample's mix."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import scipy
from numpy.typing import NDArray

from pseudocount.classify.dna.calibration import Calibration, calibrate
from pseudocount.classify.dna.fragments import LEAST_NOVEL
from pseudocount.classify.dna.matches import Matches
from pseudocount.classify.dna.mislabels import discount_leaders
from pseudocount.classify.dna.novelty import PRIOR_READS, novel_share_of, surveyed
from pseudocount.classify.dna.scorer import ReadScorer
from pseudocount.classify.dna.settings import bases_of, record_pieces
from pseudocount.classify.statistics.sample import Sample
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.kmers import error_rates
from pseudocount.counting.spans import Ints, buffers
from pseudocount.counting.threads import in_threads
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch
from pseudocount.io.readers.sequences import QUALITIES

UNASSIGNED = "Unassigned"
DEFAULT_CONFIDENCE = 0.8
"""A read is named down to the deepest rank that reaches this."""

_LEVELS = np.array([0.002, 0.02, 0.05, 0.1, 0.2])
"""The error rates that are calibrated for, when a read needs them. The first counts as none."""
_MOSTLY = 0.7
"""The share of the reads that must fit poorly for a warning."""
_FEWEST = 4
"""And the fewest such reads."""
_MOST_NOVEL = 0.95
"""The largest novel share that can be given or estimated."""
_MANY_NOVEL = 0.4
"""An estimated share of novel reads above this gets a note."""
_MANY_CHIMERAS = 0.05
"""So does a share of chimeras above this, which is more than plain reads give by chance."""

T = TypeVar("T")


class Placements(NamedTuple):
    """Each read's leading taxon, and reads × ranks of confidence in it: −1 where there is none."""

    taxa: Ints
    confidences: Floats
    chimeric: NDArray[np.bool_]
    """Whether its halves disagree. Its confidence is then 0 below the ranks that they share."""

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


class Scored(NamedTuple):
    """A few reads."""

    rows: slice
    matches: Matches
    scores: Floats
    placed: Placements
    novelty: Floats
    """The log odds that each is novel, at the share that the calibration assumes."""


@dataclass
class Placer:
    scorer: ReadScorer
    tuned: Calibration
    sample: Sample | None
    """To calibrate afresh on."""
    whole: bool = False
    """Whether `tuned` is of format 1, which knows nothing of overhang or errors."""
    error_rate: float | None = None
    novel_share: float | None = None
    log_shares: Floats | None = None
    _levels: dict[int, Calibration] = field(default_factory=dict)
    _reads: int = 0
    _poor: int = 0
    _chimeras: int = 0
    _estimate: float | None = None

    def __post_init__(self) -> None:
        for name, value, most in (
            ("error_rate", self.error_rate, _LEVELS[-1]),
            ("novel_share", self.novel_share, _MOST_NOVEL),
        ):
            if value is not None and not 0 <= value <= most:
                raise InputError(f"`{name}=` must be from 0 to {most}, not {value}.")
        outdated = self.novel_share is not None and not self.tuned.adapts
        if self.error_rate or outdated:
            if not self.sample:
                raise InputError(
                    f"`{'novel_share' if outdated else 'error_rate'}=` calibrates on the model's "
                    "sample, which is in its private file. Put that beside it, or train it again."
                )
            if self.whole or outdated:
                self.tuned = calibrate(self.scorer, self.sample)[0]
                self.whole = False
        self._levels[0] = self.tuned

    def survey(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Estimate the run's novel share, unless it was given. Returns the same batches."""
        if self.novel_share is not None or not self.tuned.adapts:
            return iter(batches)

        def novelty(found: Scored) -> Floats:
            usable = self.scorer.long_enough(found.matches) & ~found.placed.chimeric
            return np.asarray(found.novelty[usable])

        some, batches = surveyed(batches)
        log_odds = [each for reads in some for each in self.scored(reads, novelty)]
        prior = float(self.tuned.novel_share[0])
        log_ratios = np.concatenate([[], *log_odds]) - scipy.special.logit(prior)
        # A new taxon that equals a known one over the read goes unseen, so the estimate runs low.
        share = max(novel_share_of(log_ratios, prior), LEAST_NOVEL)
        self.novel_share = min(share, _MOST_NOVEL)
        self._estimate = self.novel_share if len(log_ratios) >= PRIOR_READS else None
        self._reads = self._poor = self._chimeras = 0
        return batches

    def _errors(self, reads: Batch) -> Floats:
        if self.error_rate is not None or self.whole or QUALITIES not in reads.columns:
            return np.full(len(reads), self.error_rate or 0.0)
        rates = error_rates(*buffers(reads.columns[QUALITIES]), self.scorer.k)
        return rates.clip(0, _LEVELS[-1])

    def _blends(self, errors: Floats) -> tuple[Floats, list[Calibration]]:
        """Reads × levels of weights, and those levels."""
        places = np.interp(errors, _LEVELS, np.arange(len(_LEVELS)))
        if not self.sample:
            if places.mean() > 1:
                warn(
                    "The model kept no training rows, so its confidence is not calibrated for "
                    "these noisy reads."
                )
            return np.ones((len(errors), 1)), [self.tuned]
        blends = np.maximum(1 - np.abs(places[:, None] - np.arange(len(_LEVELS))), 0)
        needed = np.flatnonzero(blends.any(axis=0)).tolist()
        for at in set(needed) - self._levels.keys():
            self._levels[at] = calibrate(self.scorer, self.sample, _LEVELS[at])[0]
        return blends[:, needed], [self._levels[at] for at in needed]

    def scored(self, reads: Batch, use: Callable[[Scored], T]) -> Iterator[T]:
        """For a few reads at a time, as the taxa may be many."""
        scorer = self.scorer
        errors = self._errors(reads)
        blends, levels = self._blends(errors)
        fits = [
            (each.sharpness, each.confidence_at(self.novel_share), each.poor_fit, each.novelty)
            for each in levels
        ]

        def work(piece: slice) -> tuple[T, int, int]:
            sharpness, confidence, poor_fit, novelty = (
                np.asarray(
                    parts[0]
                    if len(parts) == 1
                    else sum(map(np.multiply.outer, blends[piece].T, parts))
                )
                for parts in zip(*fits, strict=True)
            )
            matches, halves = scorer.matches(bases_of(reads, piece), errors[piece], self.whole)
            scores = scorer.scores(matches, sharpness, self.log_shares)
            doubts = discount_leaders(scorer, matches, scores, sharpness)
            best = scores.argmax(axis=1)
            predictors = scorer.predictors(matches, scores, best, doubts)
            confidences = scorer.confidences(matches, predictors, best, confidence)
            shared = np.logical_and(*(scorer.tree.agree(best, each) for each in halves.taxa.T))
            confidences[halves.disagree[:, None] & ~shared & (confidences > 0)] = 0
            placed = Placements(best, confidences, halves.disagree)
            log_odds = (scorer.at_last_rank(predictors, best) * novelty).sum(axis=1)
            found = use(Scored(piece, matches, scores, placed, log_odds))
            return found, int(np.sum(matches.fit < np.ravel(poor_fit))), int(halves.disagree.sum())

        self._reads += len(reads)
        for found, poor, chimeras in in_threads(work, record_pieces(reads, len(scorer.sequences))):
            self._poor += poor
            self._chimeras += chimeras
            yield found

    def place(self, reads: Batch) -> Placements:
        parts = self.scored(reads, lambda found: found.placed)
        return Placements(*map(np.concatenate, zip(*parts, strict=True)))

    def check_fit(self) -> None:
        """Say if the reads so far were far less like the reference than it expects."""
        if self._chimeras > _MANY_CHIMERAS * self._reads:
            warn(
                f"{self._chimeras:,} of {self._reads:,} reads may be chimeras: their halves match "
                "different taxa. They are named only as far as the halves agree."
            )
        if self._poor >= max(_MOSTLY * self._reads, _FEWEST):
            message = (
                f"{self._poor / self._reads:.0%} of the reads fit the reference poorly. If they "
                "are noisy, give `error_rate=`. Or they may be of taxa that it lacks, or of "
                "another gene or region."
            )
            if self.whole:
                message += " Retrain the model, so that primers and uncovered regions are ignored."
            warn(message)
        elif self._estimate and self._estimate > _MANY_NOVEL:
            warn(
                f"About {self._estimate:.0%} of the reads seem to be of taxa that the reference "
                "lacks, and every read's confidence allows for that. `novel_share=` overrides it."
            )
