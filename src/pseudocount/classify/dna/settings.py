"""A sequence classifier's settings, and the one pass that counts its reference."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np

from pseudocount.classify.data.copies import copies_of
from pseudocount.classify.data.kinds import DNA, Examples
from pseudocount.classify.data.labels import Label, LabelCodes
from pseudocount.classify.dna import strands
from pseudocount.classify.dna.calibration import calibrate
from pseudocount.classify.dna.mislabels import likely_mislabelled
from pseudocount.classify.dna.primers import Primers, checked_primers
from pseudocount.classify.dna.profiles import EMPTY, Profile, Profiles, profiles_of
from pseudocount.classify.dna.ranks import checked_rank_names
from pseudocount.classify.dna.scorer import ReadScorer
from pseudocount.classify.prediction.model import Settings, whole
from pseudocount.classify.statistics.class_stats import ClassStats, StatsPart
from pseudocount.classify.statistics.sample import EVERYTHING, Sample, Sampler
from pseudocount.counting.kmers import Bases, ForeignLetterError
from pseudocount.counting.spans import Ids, Ints, buffers
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch
from pseudocount.io.readers.sequences import SEQUENCE

MAX_TAXA = 1_000_000
"""The limit on a reference's distinct lineages."""
MAX_K = 12
"""The longest word. Some tables have an entry for each of the 4ᵏ words."""

_PIECE_BASES = 2**18
"""The work that a thread takes at a time, in bases."""


class SequenceSample(Sample):
    ROWS: ClassVar[int] = 3_000
    """The sequences that it calibrates on."""


def record_pieces(records: Batch, row_cost: int = 0) -> list[slice]:
    """Slices of the records, each a fair share of work for a thread."""
    return pieces(np.diff(buffers(records.columns[SEQUENCE])[1]) + 32 + row_cost, _PIECE_BASES)


def bases_of(records: Batch, piece: slice) -> Bases:
    try:
        return Bases.of(records.columns[SEQUENCE][piece])
    except ForeignLetterError as error:
        index, letter = error.args
        guess = " Is this a protein file?" if letter.isalpha() or letter == "*" else ""
        raise records.error(
            piece.start + index, f"{letter!r} is not a DNA or RNA letter.{guess}"
        ) from None


class _Piece(NamedTuple):
    starts: Ints
    words: Ids
    taxa: Ints
    candidates: Sample


@dataclass(frozen=True)
class SequenceSettings(Settings):
    KIND: ClassVar[str] = DNA

    k: int = 8
    primers: tuple[str, str] | None = None
    rank_names: tuple[str, ...] | None = field(default=None, compare=False)
    drop_mislabelled: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        self._settle(k=whole("k", self.k, 2, MAX_K))
        if self.primers is not None:
            self._settle(primers=checked_primers(self.primers))
        if self.rank_names is not None:
            self._settle(rank_names=checked_rank_names(self.rank_names))

    def parts(self) -> dict[str, type[StatsPart]]:
        return {"profiles": Profiles, "sample": SequenceSample}

    def aligned(self, stats: ClassStats, earlier: ClassStats) -> ClassStats:
        """They are turned if they are on the other strand."""
        ours, theirs = earlier.parts["profiles"], stats.parts["profiles"]
        totals = ours.sequences_by_word(self.k), theirs.sequences_by_word(self.k)
        if not strands.are_opposed(*totals, self.k):
            return stats
        turned = Profiles([strands.on_other_strand(each, self.k) for each in theirs.by_taxon])
        return replace(stats, parts={**stats.parts, "profiles": turned})

    def count(self, examples: Examples, cutoff: int | None = None) -> ClassStats:
        if self.drop_mislabelled:
            return self._without_mislabelled(
                self._count(examples, EVERYTHING, strands.Orienter(self.k))
            )
        return self._count(examples, cutoff, strands.Orienter(self.k))

    def _without_mislabelled(self, stats: ClassStats) -> ClassStats:
        """The sample of these `stats` holds every sequence."""
        if not stats.classes:
            return stats
        learned, scorer = stats.parts["sample"], ReadScorer.of(self.k, stats, self.rank_names)
        tuning = strands.as_counted(learned.without_reserve(), scorer.profiles, self.k, vote=True)
        turned = strands.contents_as_counted(learned, scorer.profiles, self.k, vote=True)
        sharpness = calibrate(scorer, tuning)[0].sharpness
        dropped = likely_mislabelled(scorer, sharpness, replace(learned, contents=turned))
        wrong = learned.only(dropped)
        rows = np.repeat(np.arange(len(wrong.classes)), wrong.copies)
        warn(
            f"Left out {len(rows):,} of {stats.rows.sum():,} references, whose lineages "
            "contradict their neighbours'."
        )
        if len(rows):
            codes, offsets = buffers(turned.filter(dropped))
            bases = Bases.joining([codes[offsets[row] : offsets[row + 1]] for row in rows])
            found = profiles_of(*bases.words(self.k), wrong.classes[rows])
            profiles = Profiles([found.get(taxon, EMPTY) for taxon in range(len(stats.classes))])
            counts = np.bincount(wrong.classes[rows], minlength=len(stats.classes))
            stats -= replace(stats, rows=counts, parts={"profiles": profiles, "sample": wrong})
        sample = stats.parts["sample"].joined([], bounded=True)
        return replace(stats, parts={**stats.parts, "sample": sample})

    def _count(
        self, examples: Examples, cutoff: int | None, orienter: strands.AsGiven
    ) -> ClassStats:
        labels = LabelCodes(MAX_TAXA)
        sampler = Sampler(SequenceSample, cutoff)

        def labelled_pieces() -> Iterator[tuple[Batch, slice, Ints]]:
            for records, lineages in (
                Primers(*self.primers).cutting(examples) if self.primers else examples
            ):
                if copies_of(records) is not None:
                    raise InputError("A sequence model takes no weights. See `class_shares=`.")
                taxa = labels.encode(lineages)
                yield from ((records, piece, taxa[piece]) for piece in record_pieces(records))

        def read_piece(work: tuple[Batch, slice, Ints]) -> _Piece:
            records, piece, taxa = work
            bases = bases_of(records, piece)
            return _Piece(*bases.words(self.k), taxa, sampler.candidates(bases.spans(), taxa))

        def oriented_pieces() -> Iterator[_Piece]:
            """One at a time and in order, so that the threads cannot change the result."""
            for piece in in_threads(read_piece, labelled_pieces()):
                words = orienter.oriented(piece.starts, piece.words, piece.taxa, labels.codes)
                yield piece._replace(words=words)

        def count_piece(piece: _Piece) -> tuple[dict[int, Profile], Sample]:
            return profiles_of(piece.starts, piece.words, piece.taxa), piece.candidates

        totals: dict[int, Profile] = {}
        for profiles, candidates in in_threads(count_piece, oriented_pieces()):
            sampler.add(candidates)
            for taxon, profile in profiles.items():
                totals[taxon] = totals.get(taxon, EMPTY).plus(profile)
        by_taxon = orienter.finish([totals.get(taxon, EMPTY) for taxon in range(len(labels.codes))])
        return ClassStats.of(labels, {"profiles": Profiles(by_taxon), "sample": sampler.sample()})


@dataclass(frozen=True)
class FurtherCounting(SequenceSettings):
    """Counts more sequences on the strand that a model has."""

    learned: Mapping[Label, Profile] = field(default_factory=dict)
    seen: Ints | None = None
    """How many of its sequences hold each word; None if it takes sequences as they are given."""

    def count(self, examples: Examples, cutoff: int | None = None) -> ClassStats:
        if cutoff is not None:  # they are to be forgotten
            retracer = strands.Retracer(self.k, self.learned, vote=self.seen is not None)
            return self._count(examples, cutoff, retracer)
        orienter = strands.AsGiven() if self.seen is None else strands.Orienter(self.k, self.seen)
        return self._count(examples, cutoff, orienter)

    def aligned(self, stats: ClassStats, earlier: ClassStats) -> ClassStats:
        """Every part already follows the model."""
        return stats
