"""A classifier made of feature blocks: one pass to count them, and one sum to score with."""

import copy
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.classify.class_stats import ClassStats, Part
from pseudocount.classify.explanation import Explanation
from pseudocount.classify.features.base import PIECE, Block, Features, Rows, Scorer, Share
from pseudocount.classify.labels import LabelCodes
from pseudocount.classify.model import Classifier, Examples, Settings
from pseudocount.classify.sample import Sample, Sampler, joined, unjoined
from pseudocount.classify.tuner import tune
from pseudocount.classify.tuning import Tuning
from pseudocount.classify.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.spans import Ints
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.io.batch import Batch
from pseudocount.io.container import Saved

_SCORE_COST = 4


class BlockSettings(Settings):
    model: str
    class_alpha: float

    @cached_property
    @abstractmethod
    def blocks(self) -> Sequence[Block]: ...

    @property
    def tuned(self) -> bool:
        return self.model == "auto"

    @property
    def sample_kind(self) -> type[Sample]:
        return Sample

    def parts(self) -> dict[str, type[Part]]:
        parts = {name: kind for block in self.blocks for name, kind in block.parts().items()}
        return parts | ({"sample": self.sample_kind} if self.tuned else {})

    def pieces(self, rows: Sequence[Rows], row_cost: int = 0) -> Iterator[tuple[slice, list[Rows]]]:
        """Every block's rows, a fair share of work for a thread at a time."""
        costs: Any = sum(block.costs(each) for block, each in zip(self.blocks, rows, strict=True))
        return ((cut, [each[cut] for each in rows]) for cut in pieces(costs + row_cost, PIECE))

    def count(self, examples: Examples, cutoff: int | None = None) -> ClassStats:
        labels, sampler = LabelCodes(), Sampler(self.sample_kind, cutoff)
        counters = [block.counter() for block in self.blocks]

        def labelled_pieces() -> Iterator[tuple[list[Rows], Ints]]:
            for batch, names in examples:
                classes, rows = labels.encode(names), [each.read(batch) for each in counters]
                yield from ((piece, classes[cut]) for cut, piece in self.pieces(rows))

        def count_piece(piece: tuple[list[Rows], Ints]) -> Sample | None:
            rows, classes = piece
            contents = [each.count(own, classes) for each, own in zip(counters, rows, strict=True)]
            return sampler.candidates(joined(contents), classes) if self.tuned else None

        for candidates in filter(None, in_threads(count_piece, labelled_pieces())):
            sampler.add(candidates)
        parts = {n: part for each in counters for n, part in each.parts(len(labels.codes)).items()}
        return ClassStats.of(labels, parts | ({"sample": sampler.sample()} if self.tuned else {}))


class BlockClassifier(Classifier[BlockSettings]):
    @cached_property
    def features(self) -> list[Features]:
        return [
            each.as_of(self.origin.version).features(self.stats) for each in self.settings.blocks
        ]

    @property
    def counting(self) -> BlockSettings:
        settings = copy.copy(self.settings)
        vars(settings)["blocks"] = [each.block for each in self.features]
        return settings

    @cached_property
    def scorer(self) -> list[Scorer]:
        self.require_classes()
        return [each.scorer(self.tuning) for each in self.features]

    @property
    def alpha(self) -> float | None:
        return None if self.settings.tuned or not self.classes else self.scorer[0].alpha

    @cached_property
    def _log_shares(self) -> Floats:
        return self.stats.log_shares(self.settings.class_alpha)

    @cached_property
    def _bias(self) -> Floats:
        """Each block's part of it."""
        assert self.tuning
        return self.tuning.for_classes("bias", self.classes) / len(self.features)

    def _evidence(self, rows: Sequence[Rows], count: int) -> tuple[Floats, Iterator[Share]]:
        """The scores that belong to no term, and the shares of those that do."""
        found = [scorer.evidence(each) for scorer, each in zip(self.scorer, rows, strict=True)]
        baseline = self._log_shares + np.zeros((count, 1))
        for each in found:
            baseline += each.baseline
            if self.tuning:
                baseline += np.multiply.outer(each.engaged, self._bias)
        return baseline, (share for each in found for share in each.shares)

    def scores(self, inputs: Batch) -> Floats:
        def score(piece: tuple[slice, list[Rows]]) -> Floats:
            scores, shares = self._evidence(piece[1], len(inputs.rows[piece[0]]))
            for share in shares:
                share.add_to(scores)
            return scores

        rows = [each.read(inputs) for each in self.prepared().features]
        if len(inputs) == 1:
            return score((slice(1), rows))
        work = self.settings.pieces(rows, _SCORE_COST * len(self.classes))
        return np.concatenate(list(in_threads(score, work)))

    def explain(self, inputs: Batch) -> Explanation:
        baseline, shares = self._evidence([each.read(inputs) for each in self.features], 1)
        return Explanation.of(self.classes, baseline[0], (t for s in shares for t in s.named()))

    def top_terms(self, top: int) -> pa.Table:
        return pa.concat_tables(each.top_terms(top) for each in self.features)

    def size(self) -> dict[str, int]:
        sizes = [each.size() for each in self.features]
        return {name: sum(size.get(name, 0) for size in sizes) for each in sizes for name in each}

    @property
    def needed(self) -> tuple[str, ...]:
        used = {name for each in self.features for name in each.needed}
        return tuple(name for name in self.origin.inputs if name in used or self.kind == "text")

    def _pruned(self, tuning: Tuning) -> Tuning:
        for each in self.features:
            tuning = each.pruned(tuning)
        return tuning

    def doubts(self) -> list[str]:
        return [doubt for each in self.features for doubt in each.doubts()]

    def column_types(self) -> dict[str, tuple[str, int]]:
        found = {name: kind for each in self.features for name, kind in each.column_types().items()}
        return {name: found[name] for name in self.origin.inputs if name in found} or found

    def _tune(self, sample: Sample) -> Tuning:
        return tune(self.features, self.stats, self._log_shares, sample)

    def _read_tuning(self, saved: Saved) -> Tuning:
        shapes = {n: s for block in self.settings.blocks for n, s in block.tuned_shapes().items()}
        return Tuning.from_saved(saved, shapes, by_class=True)

    def _fault(self) -> str | None:
        return next(filter(None, (each.fault() for each in self.features)), None)

    def _damage(self) -> str | None:
        sample, count = self.stats.parts.get("sample"), len(self.features)
        sampled = [None] * count if sample is None else unjoined(sample.contents, count)
        pairs = zip(self.features, sampled, strict=True)
        return next(filter(None, (each.damage(own) for each, own in pairs)), None)
