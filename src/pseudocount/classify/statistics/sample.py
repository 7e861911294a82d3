"""The training rows that a classifier keeps, to tune itself on.

They are the rows whose content has the smallest hashes. That choice does not depend on row order or
sharding, it merges, and it keeps all the copies of a row together. A row's unit and time, if it has
them, are part of what is hashed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.classify.data.copies import Counts, tidy
from pseudocount.classify.data.places import Places, nowhere, place_hashes
from pseudocount.classify.statistics.class_stats import never_learned
from pseudocount.classify.statistics.term_counts import pack_terms, unpack_terms
from pseudocount.counting.spans import Ints, Spans, binary_array, buffers
from pseudocount.counting.vocabulary import Words64, content_hashes
from pseudocount.io.container import Arrays, Saved, require

EVERYTHING = 2**64 - 1
"""The cutoff of a sample that has every row: the largest hash."""
_WITH_RESERVE = 1.4
"""Forgetting a fifth leaves 1.12 times what tuning needs, which is room for chance."""


class Held(NamedTuple):
    """Distinct contents, and how many copies of each were learned under each class."""

    contents: pa.Array
    copies: Counts
    places: Places | None = None


@dataclass(frozen=True)
class Sample:
    """Every learned row with a hash below `cutoff`, in order of hash and class."""

    ROWS: ClassVar[int] = 16_000
    """The most distinct rows for tuning."""
    BYTES: ClassVar[int] = 12 * 2**20
    """Tuning works on the first rows within these. Those after them are a reserve."""
    TRIALS: ClassVar[int] = 4_000
    """How many of them are scored leave-one-out."""
    ROW_BYTES: ClassVar[int] = 2**19
    """A longer row is never sampled."""

    contents: pa.Array
    hashes: Words64
    classes: Ints
    copies: Counts
    cutoff: int
    places: Places | None = None

    @classmethod
    def empty(cls, cutoff: int = EVERYTHING) -> Self:
        none = np.zeros(0, np.int64)
        return cls(pa.array([], pa.large_binary()), none.view(np.uint64), none, none, cutoff)

    @staticmethod
    def hashes_of(contents: Spans) -> Words64:
        return content_hashes(contents)

    @classmethod
    def _placed_hashes(cls, contents: Spans, places: Places | None) -> Words64:
        hashes = cls.hashes_of(contents)
        return hashes if places is None else hashes ^ place_hashes(places)

    def _places_at(self, rows: NDArray[Any]) -> Places | None:
        return None if self.places is None else self.places[rows]

    def candidates(
        self,
        contents: Spans,
        classes: Ints,
        copies: Counts | None = None,
        places: Places | None = None,
    ) -> Self:
        """Those of these rows that could join this sample. Their spans must lie end to end."""
        hashes = self._placed_hashes(contents, places)
        fits = contents.stops - contents.starts <= self.ROW_BYTES
        chosen = np.flatnonzero(fits & (hashes < np.uint64(self.cutoff)))
        rows = _array(contents)
        copies = np.ones(len(chosen), np.int64) if copies is None else copies[chosen]
        parts = rows.take(chosen), hashes[chosen], classes[chosen], copies
        return type(self)(*parts, self.cutoff, None if places is None else places[chosen])

    def joined(self, others: Sequence[Self], bounded: bool = False) -> Self:
        """All of these as one. If `bounded`, the cutoff falls until the sample fits its limits."""
        samples = [self, *others]
        hashes = np.concatenate([each.hashes for each in samples])
        classes = np.concatenate([each.classes for each in samples])
        cutoff = min(each.cutoff for each in samples)
        order = np.lexsort((classes, hashes))
        order = order[hashes[order] < np.uint64(cutoff)]
        if not len(order):
            return self.empty(cutoff)
        firsts = np.flatnonzero(_changes(hashes[order]) | _changes(classes[order]))
        copies = np.add.reduceat(np.concatenate([each.copies for each in samples])[order], firsts)
        if copies.min() < 0:
            raise never_learned(
                "the model's sample lacks one of them, or has it under another label"
                + ("" if self.places is None else ", unit or time")
            )
        order = order[firsts][copies > 0]
        copies = tidy(copies[copies > 0])
        sizes = np.concatenate([each._sizes() for each in samples])[order]
        over = self._beyond(hashes[order], sizes, _WITH_RESERVE)
        if bounded and over.any():
            cutoff = int(hashes[order][over][0])
            order, copies = order[~over], copies[~over]
        contents = pa.concat_arrays([each.contents for each in samples]).take(order)
        places = _joined_places(samples, order)
        return type(self)(contents, hashes[order], classes[order], copies, cutoff, places)

    @property
    def is_spent(self) -> bool:
        """Whether so much was forgotten that a fresh fit would tune on more rows than this has."""
        whole = self.cutoff in (0, EVERYTHING)
        return not whole and not self._beyond(self.hashes, self._sizes()).any()

    def _sizes(self) -> Ints:
        return np.diff(buffers(self.contents)[1])

    def _beyond(self, hashes: Words64, sizes: Ints, times: float = 1) -> NDArray[np.bool_]:
        new = _changes(hashes)
        return (np.cumsum(new) > times * self.ROWS) | (np.cumsum(sizes * new) > times * self.BYTES)

    def without_reserve(self) -> Self:
        return self.only(~self._beyond(self.hashes, self._sizes()))

    def only(self, kept: NDArray[np.bool_]) -> Self:
        parts = self.hashes[kept], self.classes[kept], self.copies[kept]
        return type(self)(self.contents.filter(kept), *parts, self.cutoff, self._places_at(kept))

    def copies_of(self, hashes: Words64, classes: Ints) -> Counts:
        """Under these classes, of the contents that have these hashes."""
        found = np.zeros(len(hashes), self.copies.dtype)
        at, stops = (np.searchsorted(self.hashes, hashes, side) for side in ("left", "right"))
        while len(rows := np.flatnonzero(at < stops)):
            found[rows] += self.copies[at[rows]] * (self.classes[at[rows]] == classes[rows])
            at[rows] += 1
        return found

    def held(self, classes: int, most: int) -> Held:
        """The first distinct contents, up to `most` of them."""
        new = _changes(self.hashes)
        rows = np.cumsum(new) - 1
        kept = rows < most
        copies = np.zeros((int(np.sum(new & kept)), classes), self.copies.dtype)
        copies[rows[kept], self.classes[kept]] = self.copies[kept]
        return Held(self.contents.filter(new & kept), copies, self._places_at(new & kept))

    def moved(self, places: Ints, classes: int) -> Self:
        if np.any(places[self.classes] < 0):
            raise never_learned("a class would be left in the sample with no rows")
        return replace(self, classes=places[self.classes]).joined([])

    def combined(self, other: Self, sign: int) -> Self:
        if sign > 0:
            return self.joined([other], bounded=True)
        return self.joined([replace(other, copies=-other.copies)])

    def arrays(self, name: str) -> Arrays:
        return {
            **pack_terms(f"{name}.contents", self.contents),
            f"{name}.classes": self.classes.astype(np.int32),
            f"{name}.copies": self.copies,
            f"{name}.cutoff": np.array(self.cutoff, np.uint64),
        } | ({} if self.places is None else {f"{name}.places": self.places})

    @classmethod
    def from_saved(cls, saved: Saved, name: str, classes: int) -> Self:
        contents = unpack_terms(saved, f"{name}.contents")
        labels = saved.indices(f"{name}.classes", classes, len(contents)).astype(np.int64)
        copies = saved.counts(f"{name}.copies", len(contents))
        require(np.all(copies > 0), f"{name} holds impossible counts")
        cutoff = saved.array(f"{name}.cutoff", np.uint64).item()
        places = None
        if f"{name}.places" in saved.arrays:
            places = saved.array(f"{name}.places", np.float64, len(contents), 2)
        hashes = cls._placed_hashes(Spans.of(contents), places)
        return cls(contents, hashes, labels, copies, cutoff, places).joined([])


class Sampler:
    """A sample as it is gathered, a piece of the data at a time."""

    _PENDING_BYTES = 16 * 2**20
    """Candidates are merged into the sample when they pass this."""

    def __init__(self, kind: type[Sample], cutoff: int | None) -> None:
        """With a `cutoff`, it keeps every row below that, however many."""
        self._sample = kind.empty(EVERYTHING if cutoff is None else cutoff)
        self._bounded = cutoff is None
        self._pending: list[Sample] = []
        self._bytes = 0

    def candidates(
        self,
        contents: Spans,
        classes: Ints,
        copies: Counts | None = None,
        places: Places | None = None,
    ) -> Sample:
        """Any thread may call this."""
        return self._sample.candidates(contents, classes, copies, places)

    def add(self, candidates: Sample) -> None:
        if len(candidates.hashes):
            self._pending.append(candidates)
            self._bytes += candidates.contents.nbytes + 64 * len(candidates.hashes) + 2**10
        if self._bytes > self._PENDING_BYTES:
            self.sample()

    def sample(self) -> Sample:
        self._sample = self._sample.joined(self._pending, self._bounded)
        self._pending = []
        self._bytes = 0
        return self._sample


def _joined_places(samples: Sequence[Sample], order: Ints) -> Places | None:
    if all(each.places is None for each in samples):
        return None
    parts = [nowhere(len(each.hashes)) if each.places is None else each.places for each in samples]
    places: Places = np.concatenate(parts)[order]
    return None if np.isnan(places).all() else places


def _changes(values: Words64 | Ints) -> NDArray[np.bool_]:
    changes = np.ones(len(values), np.bool_)
    changes[1:] = values[1:] != values[:-1]
    return changes


def joined(contents: Sequence[Spans]) -> Spans:
    """Each row's contents from several blocks as one, with a length before all but the last."""
    if len(contents) == 1:
        return contents[0]
    parts = []
    for each in contents:
        sizes = (each.stops - each.starts).astype("<i8")
        parts += [binary_array(sizes.view(np.uint8), 8 * np.arange(len(sizes) + 1)), _array(each)]
    nothing = pa.scalar(b"", pa.large_binary())
    return Spans.of(arrow.binary_join_element_wise(*parts[:-2], parts[-1], nothing))


def unjoined(contents: pa.Array, blocks: int) -> list[pa.Array]:
    """The inverse of `joined`."""
    if blocks == 1:
        return [contents]
    rows = [(row, 8 + int.from_bytes(row[:8], "little")) for row in contents.to_pylist()]
    first = pa.array([row[8:end] for row, end in rows], contents.type)
    return [first, *unjoined(pa.array([row[end:] for row, end in rows], contents.type), blocks - 1)]


def _array(contents: Spans) -> pa.Array:
    return binary_array(contents.data, np.append(contents.starts[:1], contents.stops))
