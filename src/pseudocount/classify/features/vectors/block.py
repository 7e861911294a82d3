"""A column of vectors, or the meaning of some texts, as a feature block."""

import hashlib
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from scipy.sparse import csr_array

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.features.base import (
    PIECE,
    Block,
    Evidence,
    Features,
    Frozen,
    NamedShare,
    recounted_stats,
)
from pseudocount.classify.features.text.terms import as_strings
from pseudocount.classify.features.vectors.cells import STEPS, Codes, coded, vectors_in
from pseudocount.classify.features.vectors.centres import Process, on_centres
from pseudocount.classify.features.vectors.products import Products, require_length
from pseudocount.classify.features.vectors.views import VIEWS, LinearViews, rbf_kernel
from pseudocount.classify.fitting import gaussian_process
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import Folded, Tuning
from pseudocount.classify.fitting.views import Kernel, LeftOut
from pseudocount.classify.statistics.class_stats import ClassStats, StatsPart
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.spans import Ints, Spans
from pseudocount.encoders.sources import Encoder
from pseudocount.io.batch import Batch
from pseudocount.io.container import Arrays, Saved, require
from pseudocount.io.frames import lone_column
from pseudocount.io.options import Wanted
from pseudocount.io.packing import finite

MEANING = "(meaning)"
_NOISE = 0.1
"""The Gaussian process's noise variance."""
_START = np.array([0.0, 0.0, 1.0])
"""The views' weights before any tuning: the Gaussian process alone."""
_EXCERPT = 160
"""The characters of a text that the sample keeps."""
_DIGEST = 8
"""The bytes of the hash of the whole text. Saved samples depend on it."""
_SIZE = 4
"""The bytes that give the size of the codes. Saved samples depend on it."""
_ROWS_A_PIECE = 1024
"""The vectors that a thread takes at a time."""


@dataclass(frozen=True)
class Vectors:
    """The sample keeps each as a digest and the start of its text, its codes, and their size."""

    codes: Codes
    texts: list[str]

    def __getitem__(self, rows: slice) -> "Vectors":
        return Vectors(self.codes[rows], self.texts[rows])

    def contents(self) -> pa.Array:
        def content(codes: Codes, text: str) -> bytes:
            digest = hashlib.blake2b(text.encode(), digest_size=_DIGEST).digest()
            own = codes.astype("<i2").tobytes() if codes[-1] else b""
            return digest + text[:_EXCERPT].encode() + own + len(own).to_bytes(_SIZE, "little")

        return pa.array(map(content, self.codes, self.texts), pa.large_binary())

    @classmethod
    def restored(cls, contents: pa.Array, width: int) -> "Vectors":
        codes = np.zeros((len(contents), width), np.int16)
        texts = []
        for row, content in zip(codes, contents.to_pylist(), strict=True):
            size = int.from_bytes(content[-_SIZE:], "little")
            require(
                size in (0, 2 * width) and len(content) >= _DIGEST + size + _SIZE,
                "its vectors are wrong",
            )
            row[: size // 2] = np.frombuffer(content[-_SIZE - size : -_SIZE], "<i2")
            texts.append(content[_DIGEST : -_SIZE - size].decode(errors="replace"))
        return cls(codes, texts)


@dataclass(frozen=True)
class VectorBlock(Block):
    """One column of vectors, or with an `encoder`, columns of texts that are read as one."""

    columns: tuple[str, ...]
    encoder: Encoder | None = None
    several: bool = False

    @property
    def name(self) -> str:
        return MEANING if self.encoder else self.columns[0]

    def named(self, part: str) -> str:
        return f"{self.name}: {part}"

    def parts(self) -> dict[str, type[StatsPart]]:
        return {self.named("vectors"): Products}

    def tuned_shapes(self) -> dict[str, tuple[int, ...]]:
        return {self.named("views"): (VIEWS,)}

    def costs(self, rows: Vectors) -> Ints:
        return np.full(len(rows.codes), PIECE // _ROWS_A_PIECE)

    def counter(self) -> "_VectorCounter":
        return _VectorCounter(self)

    def features(self, stats: ClassStats) -> "VectorFeatures":
        return VectorFeatures(self, stats, stats.parts[self.named("vectors")])

    def read(self, batch: Batch) -> Vectors:
        """A column that a query does not mention gives no evidence."""
        known = list(batch.columns)
        names = [
            known[at] for at in Wanted(optional=self.columns).locate(known, batch.source).values()
        ]
        if not (self.encoder and names):
            found = vectors_in(batch, names[0]) if names else np.zeros((len(batch), 0))
            return Vectors(coded(found), [""] * len(batch))
        cells = (as_strings(batch.columns[name]).cast(pa.string()).fill_null("") for name in names)
        texts = arrow.utf8_trim_whitespace(arrow.binary_join_element_wise(*cells, "\n"))
        distinct = arrow.dictionary_encode(texts)
        codes = coded(self.encoder.vectors(distinct.dictionary.to_pylist()))
        return Vectors(codes[np.asarray(distinct.indices)], texts.to_pylist())

    def read_query(self, batch: Batch, width: int) -> Vectors:
        """For a model whose codes are so long."""
        rows = self.read(batch)
        require_length(rows.codes.shape[1], width)
        if rows.codes.shape[1] == width:
            return rows
        return Vectors(np.zeros((len(batch), width), np.int16), rows.texts)

    def read_frozen(self, saved: Saved, classes: int) -> "FrozenVectors":
        linear = finite(saved, "linear", np.float64, None, classes)
        if "centres" not in saved.arrays:
            return FrozenVectors(self, linear, None)
        centres = saved.array("centres", np.int16, None, len(linear))
        scores = finite(saved, "process", np.float64, len(centres) + len(linear), classes)
        return FrozenVectors(self, linear, Process(centres, scores))


class _VectorCounter:
    def __init__(self, block: VectorBlock) -> None:
        self._block = block
        self._lock = threading.Lock()
        self._total = Products(np.zeros((0, 2)), np.zeros((2, 2)))

    def read(self, batch: Batch) -> Vectors:
        Wanted(dict.fromkeys(self._block.columns, "vector")).locate(
            list(batch.columns), batch.source
        )
        return self._block.read(batch)

    def count(self, rows: Vectors, classes: Ints, copies: Counts | None = None) -> Spans:
        found = Products.of(rows.codes, classes, copies, self._block.several)
        with self._lock:
            self._total = self._total.combined(found, 1)
        return Spans.of(rows.contents())

    def parts(self, classes: int) -> dict[str, StatsPart]:
        return {self._block.named("vectors"): self._total.padded_to(classes)}


@dataclass(frozen=True)
class VectorFeatures(Features):
    block: VectorBlock
    stats: ClassStats
    moments: Products

    @cached_property
    def linear(self) -> LinearViews:
        return LinearViews(self.moments, self.block.several)

    def read(self, batch: Batch) -> Vectors:
        return self.block.read_query(batch, len(self.moments.products))

    def restore(self, contents: pa.Array) -> Vectors:
        return Vectors.restored(contents, len(self.moments.products))

    @property
    def view_count(self) -> int:
        return VIEWS

    def left_out_views(self, rows: Vectors, trials: LeftOutTrials, views: Floats) -> LeftOut:
        tried = rows.codes[trials.rows]
        engaged = tried[:, -1] / STEPS
        views[..., :2] = self.linear(tried, trials.removed)
        kept = np.flatnonzero(rows.codes[:, -1] * trials.copies.any(axis=1))[
            : gaussian_process.MOST_ROWS
        ]
        kept = kept[: len(tried)] if trials.quick else kept
        codes = rows.codes[kept]
        centred_targets = trials.centred_targets(trials.copies[kept])
        fit = gaussian_process.fitted(
            rbf_kernel(codes, codes, np.float32), centred_targets, _NOISE, np.ones(len(kept))
        )
        own = np.zeros(trials.copies.shape)
        own[kept] = fit.self_influence
        scores = fit.weights.astype(np.float32)
        views[..., 2] = (
            rbf_kernel(tried, codes, np.float32) @ scores - own[trials.rows]
        ) * engaged[:, None]

        def tuned(weights: Floats) -> tuple[dict[str, Floats], list[Folded]]:
            views = {self.block.named("views"): weights}
            if not (len(kept) and weights[2]):
                return views, []
            classes = np.column_stack([np.zeros(len(kept)), trials.copies[kept, trials.several :]])
            centres, own = on_centres(codes, classes.argmax(axis=1), fit.weights)
            keys = Vectors(centres, [""] * len(centres)).contents()
            name = self.block.named("centres")
            return views, [Folded(name, keys, np.zeros(0), own.astype(np.float32))]

        # With few rows a class, leaving one out says nothing of the class's bias.
        prior_strength = 1 + (100 * trials.copies.shape[1] / max(len(trials.copies), 1)) ** 3
        nothing = Kernel(csr_array((len(engaged), 0)), [], 1.0)
        return LeftOut(
            engaged,
            nothing,
            _START,
            np.append(np.ones(VIEWS), prior_strength),
            np.ones(VIEWS, np.bool_),
            prior_strength,
            tuned,
        )

    def fold_views(self, rows: Vectors, trials: LeftOutTrials, views: Floats) -> LeftOut:
        def rows_at(chosen: Ints) -> Vectors:
            return Vectors(rows.codes[chosen], [""] * len(chosen))

        stats = recounted_stats(self.block, self.stats, rows_at, trials.copies)
        return self.block.features(stats).left_out_views(rows, trials, views)

    def scorer(self, tuning: Tuning | None) -> "BlendedVectors":
        assert tuning
        weights = tuning.shared[self.block.named("views")]
        folded = tuning.folded_for(self.stats.classes)
        width = len(self.moments.products)
        if old := folded.get(self.block.named("neighbours")):  # format 3 kept the rows themselves
            near = old._replace(scores=np.pad(old.scores, ((0, width), (0, 0))))
        elif not (near := folded.get(self.block.named("centres"))):  # type: ignore[assignment]
            return BlendedVectors(self, weights)
        require(len(near.keys) + width == len(near.scores), "its tuning is wrong")
        scores = weights[2] * near.scores.astype(np.float64)
        return BlendedVectors(self, weights, Process(self.restore(near.keys).codes, scores))

    def live(self, scorer: "BlendedVectors") -> "BlendedVectors":
        return scorer

    def frozen(self, scorer: "BlendedVectors") -> "FrozenVectors":
        return FrozenVectors(self.block, self.linear.folded(scorer.weights), scorer.process)

    def nearest(self, row: Vectors, sampled: pa.Array) -> list[tuple[int, float, str]]:
        others = self.restore(sampled)
        cosines = others.codes[:, :-2] @ (row.codes[0, :-2] / STEPS**2)
        order = np.argsort(-cosines, kind="stable")[:3].tolist()
        return [(at, min(cosines[at].item(), 1), others.texts[at]) for at in order if cosines[at]]

    @property
    def needed(self) -> list[str]:
        return list(self.block.columns)

    def size(self) -> dict[str, int]:
        return {"dimensions": len(self.moments.products) - 2}

    def column_types(self, classes: slice) -> dict[str, tuple[str, int]]:
        missing = self.stats.rows[classes].sum() - self.moments.sums[classes, -1].sum() / STEPS
        return {} if self.block.encoder else {self.block.name: ("vector", round(missing))}

    def fault(self) -> str | None:
        products = self.moments.products
        counts = self.moments.sums[:, -1] / STEPS
        # An encoder's last digit may differ on another processor.
        slack = STEPS**2 / 100 + 1e-9 * abs(products[-1, -1])
        if np.any(counts < 0) or np.linalg.eigvalsh(products)[0] < -slack:
            return "their vectors are not among those that were counted"
        return None

    def damage(self, sampled: pa.Array | None) -> str | None:
        return None


@dataclass(frozen=True)
class BlendedVectors:
    """Also the block's `Live`. A row that it learns counts from the next tuning on."""

    features: VectorFeatures
    weights: Floats
    process: Process | None = None
    alpha: None = None

    def evidence(self, rows: Vectors, removed: Counts | None = None) -> Evidence:
        scores = self.features.linear(rows.codes, removed) @ self.weights[:2]
        engaged = rows.codes[:, -1] / STEPS
        if self.process:
            scores += self.process(rows.codes) * engaged[:, None]
        return Evidence([NamedShare(self.features.block.name, scores)], engaged)

    def read(self, row: Batch | str) -> Vectors:
        return self.features.read(lone_column("", [row]) if isinstance(row, str) else row)

    def learn(self, row: Vectors, label: int) -> None:
        pass

    def add_to(self, row: Vectors, scores: Floats) -> float:
        for share in (found := self.evidence(row)).shares:
            share.add_to(scores)
        return float(np.sum(found.engaged))


@dataclass(frozen=True)
class FrozenVectors(Frozen):
    block: VectorBlock
    linear: Floats
    """Codes × classes."""
    process: Process | None

    def read(self, batch: Batch) -> Vectors:
        return self.block.read_query(batch, len(self.linear))

    def evidence(self, rows: Vectors) -> Evidence:
        engaged = rows.codes[:, -1] / STEPS
        scores = rows.codes / STEPS @ self.linear
        if self.process:
            scores += self.process(rows.codes)
        return Evidence([NamedShare(self.block.name, scores * engaged[:, None])], engaged)

    def known_cells(self, rows: Vectors) -> Floats:
        return np.tile(rows.codes[:, -1] / STEPS, (2, 1))

    def packed(self) -> tuple[dict[str, Any], Arrays]:
        arrays: Arrays = {"linear": self.linear}
        if self.process:
            arrays |= {"centres": self.process.centres, "process": self.process.scores}
        return {"type": "vectors"}, arrays
