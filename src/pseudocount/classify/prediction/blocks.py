"""A classifier made of feature blocks: one pass to count them, and one sum to score with."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pseudocount.classify.data.copies import Counts, copies_of, tidy
from pseudocount.classify.data.kinds import Examples
from pseudocount.classify.data.label_sets import one_label_a_row
from pseudocount.classify.data.labels import Label, LabelCodes
from pseudocount.classify.data.places import Places, is_one_place, places_of
from pseudocount.classify.features.base import (
    PIECE,
    Block,
    Evidence,
    Features,
    Frozen,
    Rows,
    Scorer,
    Share,
)
from pseudocount.classify.fitting.tuning import LEFT_OUT, LEFT_OUT_BY_CLASS, Tuning
from pseudocount.classify.prediction.ageing import aged
from pseudocount.classify.prediction.explanation import Explanation
from pseudocount.classify.prediction.model import Classifier, Settings
from pseudocount.classify.statistics.class_stats import ClassStats, StatsPart, positions
from pseudocount.classify.statistics.priors import log_shares
from pseudocount.classify.statistics.sample import Sample, Sampler, joined, unjoined
from pseudocount.classify.statistics.weights import Floats
from pseudocount.compat import format_1, format_2, format_3
from pseudocount.concurrency import cached_property
from pseudocount.counting.spans import Ints
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.container import Saved, pack_strings
from pseudocount.io.pairs import Content

_LabelledPiece = tuple[list[Rows], Ints, Counts | None, Places | None]

LISTED_TERMS = 50
"""NAME lists so many of the most telling terms of each class and block, for `inspect`."""

_SCORE_COST = 4
"""The work of scoring one row for one class, in the units of `PIECE`."""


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
    def has_vectors(self) -> bool:
        return False

    @property
    def sample_kind(self) -> type[Sample]:
        return Sample

    def parts(self) -> dict[str, type[StatsPart]]:
        parts = {name: kind for block in self.blocks for name, kind in block.parts().items()}
        return parts | ({"sample": self.sample_kind} if self.tuned else {})

    def pieces(self, rows: Sequence[Rows], row_cost: int = 0) -> Iterator[tuple[slice, list[Rows]]]:
        """Every block's rows, a fair share of work for a thread at a time."""
        costs: Any = sum(block.costs(each) for block, each in zip(self.blocks, rows, strict=True))
        return ((cut, [each[cut] for each in rows]) for cut in pieces(costs + row_cost, PIECE))

    def count(self, examples: Examples, cutoff: int | None = None) -> ClassStats:
        if self.half_life:
            return aged(self.count_evenly, examples, self.half_life, self.tuned)
        return self.count_evenly(examples, cutoff)

    def count_evenly(self, examples: Examples, cutoff: int | None = None) -> ClassStats:
        """Whatever the half-life."""
        labels = LabelCodes()
        sampler = Sampler(self.sample_kind, cutoff)
        counters = [block.counter() for block in self.blocks]
        signs: dict[str, str] = {}

        def labelled_pieces() -> Iterator[_LabelledPiece]:
            for batch, names in (
                starmap(one_label_a_row, examples) if self.multi_label else examples
            ):
                copies, places = copies_of(batch), places_of(batch)
                classes = labels.encode(names, copies)
                rows = [c.read(batch) for c in counters]
                signs.update(batch.signs or {})
                for cut, piece in self.pieces(rows):
                    yield (
                        piece,
                        classes[cut],
                        None if copies is None else copies[cut],
                        None if places is None else places[cut],
                    )

        def count_piece(piece: _LabelledPiece) -> Sample | None:
            rows, classes, copies, places = piece
            contents = [
                c.count(own, classes, copies) for c, own in zip(counters, rows, strict=True)
            ]
            if not self.tuned:
                return None
            return sampler.candidates(joined(contents), classes, copies, places)

        for candidates in filter(None, in_threads(count_piece, labelled_pieces())):
            sampler.add(candidates)
        parts = {n: part for each in counters for n, part in each.parts(len(labels.codes)).items()}
        stats = ClassStats.of(labels, parts | ({"sample": sampler.sample()} if self.tuned else {}))
        return replace(stats, signs=tuple(sorted(signs.items())))


class BlockClassifier(Classifier[BlockSettings]):
    @cached_property
    def features(self) -> list[Features]:
        self.require_private()
        return [block.features(self.stats) for block in self._blocks()]

    def _blocks(self) -> list[Block]:
        blocks = (format_1.counting_block(block, self.origin) for block in self.settings.blocks)
        blocks = (format_2.dating_block(block, self.origin) for block in blocks)
        return [format_3.reading_block(block, self.origin) for block in blocks]

    @property
    def counting(self) -> BlockSettings:
        settings = copy.copy(self.settings)
        vars(settings)["blocks"] = [each.block for each in self.features]
        return settings

    def learning(self, examples: Examples) -> Self:
        settings = self.counting
        if not settings.half_life:
            return super().learning(examples)
        self.require_learnable()
        return self._with(
            aged(settings.count_evenly, examples, settings.half_life, settings.tuned, self.stats)
        )

    def require_learnable(self) -> None:
        if self.settings.half_life and self.cutoff == 0:
            raise InputError(
                "The model kept no training rows, so its tuning cannot follow `half_life=`. "
                "Update a copy that was saved with them."
            )

    def _with(self, stats: ClassStats, tuned: Classifier[Any] | None = None) -> Self:
        parts = dict(stats.parts)
        for block in self._blocks():
            parts |= block.bounded(parts)
        return super()._with(replace(stats, parts=parts), tuned)

    @cached_property
    def scorer(self) -> list[Scorer]:
        self.require_classes()
        return [each.scorer(self.tuning) for each in self.features]

    @cached_property
    def frozen(self) -> list[Frozen]:
        """The predictor. Every prediction goes through it, and it is all that NAME needs."""
        return [each.frozen(own) for each, own in zip(self.features, self.scorer, strict=True)]

    def prepared(self) -> Self:
        _ = self.tuning, self.frozen
        return self

    @property
    def alpha(self) -> float | None:
        return None if self.settings.tuned or not self.classes else self.scorer[0].alpha

    @cached_property
    def log_shares(self) -> Floats:
        return self.stats.log_shares(self.settings.class_alpha)

    @cached_property
    def bias(self) -> Floats:
        """Each block's part of it."""
        if not self.tuning:
            return np.zeros(len(self.classes))
        return self.tuning.for_classes("bias", self.classes) / len(self.settings.blocks)

    def scores_from_evidence(self, evidence: Floats, log_shares: Floats) -> Floats:
        """The `scores` of rows, from the sum of their evidence."""
        evidence += log_shares
        return evidence

    def _evidence(self, found: Sequence[Evidence], count: int) -> tuple[Floats, Iterator[Share]]:
        """The evidence that belongs to no term, and the shares of those that do."""
        baseline = np.zeros((count, len(self.classes)))
        for each in found:
            baseline += each.baseline
            if self.tuning:
                baseline += np.multiply.outer(each.engaged, self.bias)
        return baseline, (share for each in found for share in each.shares)

    def scores(self, inputs: Batch, removed: Counts | None = None) -> Floats:
        """`removed` (rows × classes) copies of each row are first taken out of the counts."""

        def score(piece: tuple[slice, list[Rows]]) -> Floats:
            cut, rows = piece
            own = None if removed is None else removed[cut]
            if own is None:
                found = [b.evidence(r) for b, r in zip(self.frozen, rows, strict=True)]
            else:
                found = [b.evidence(r, own) for b, r in zip(self.scorer, rows, strict=True)]
            scores, shares = self._evidence(found, len(inputs.rows[cut]))
            for share in shares:
                share.add_to(scores)
            if own is None or self.tuning:
                return self.scores_from_evidence(scores, self.log_shares)
            return scores + log_shares(self.stats.rows - own, self.settings.class_alpha)

        self.prepared()
        rows = [each.read(inputs) for each in (self.frozen if removed is None else self.features)]
        if len(inputs) == 1:
            return score((slice(1), rows))
        work = self.settings.pieces(rows, _SCORE_COST * len(self.classes))
        return np.concatenate(list(in_threads(score, work)))

    def known_shares(self, inputs: Batch) -> Floats:
        """Of each row's words and cells, those that the model has seen."""
        known, given = sum(each.known_cells(each.read(inputs)) for each in self.frozen)  # type: ignore[misc]
        return np.asarray(known / np.maximum(given, 1))

    def left_out_probabilities(self) -> Floats:
        tuning = self.tuning
        sample = self.stats.parts.get("sample")
        if tuning and LEFT_OUT not in tuning.shared and sample and sample.cutoff:
            tuning = self._tune(sample.without_reserve())
        if not tuning or LEFT_OUT not in tuning.shared:
            raise InputError(
                "`coverage=` needs the leave-one-out scores of a model with one label a row. "
                "Retrain it with `model=auto`."
            )
        return tuning.shared[LEFT_OUT]

    def left_out_by_class(self) -> list[Floats]:
        """For each class, the probabilities that its own rows gave it when left out."""
        tuning = self.tuning
        if not tuning or LEFT_OUT_BY_CLASS not in tuning.shared:
            raise InputError(
                "`each_class=` needs each class's leave-one-out scores, which this model lacks. "
                "Retrain it with `model=auto` and one label a row."
            )
        places, truths = tuning.shared[LEFT_OUT_BY_CLASS].T
        return [truths[places == at] for at in positions(self.classes, tuning.classes)]

    def _terms(self, inputs: Batch) -> tuple[Floats, list[tuple[str, Floats]]]:
        baseline, shares = self._evidence(
            [each.evidence(each.read(inputs)) for each in self.frozen], 1
        )
        return baseline, [term for share in shares for term in share.named()]

    def explain(self, inputs: Batch, label: Label | None = None) -> Explanation:
        baseline, terms = self._terms(inputs)
        if label is None and self.costs:
            label = self.classes[self.costs.choose(self.scores(inputs)[0], self.classes)]
        found = Explanation.of(self.classes, baseline[0] + self.log_shares, terms, label)
        return replace(found, nearest=self._nearest(inputs))

    def _nearest(self, inputs: Batch) -> list[dict[str, Any]]:
        if not (self.settings.has_vectors and self.cutoff):
            return []
        sample = self.stats.parts["sample"]
        if self.several:
            sample = sample.only(sample.classes > 0)
        parts = zip(self.features, unjoined(sample.contents, len(self.features)), strict=True)
        return [
            {"label": self.classes[sample.classes[at]], "similarity": similarity, "text": text}
            for each, own in parts
            for at, similarity, text in each.nearest(each.read(inputs), own)
        ]

    def top_terms(self, top: int) -> pa.Table:
        return self._ranked_terms(top).drop_columns("rank")

    def _ranked_terms(self, top: int) -> pa.Table:
        """With each term's `rank` in its class and block."""
        sample = self.stats.parts.get("sample")
        sampled = [None] * len(self.features)
        if sample and (self.several or self.stats.heaviest > 1):  # the counts are not of rows
            contents = (
                sample.contents.filter(sample.classes == 0) if self.several else sample.contents
            )
            sampled = unjoined(contents, len(self.features))
        none = dict.fromkeys(["label", "term"], pa.array([], pa.string()))
        none |= dict.fromkeys(["rows", "log_odds", "lower"], pa.array([], pa.float64()))
        tables = []
        for each, own in zip(self.features if self.classes else (), sampled, strict=False):
            if (found := each.top_terms(top, self.several, own)) is not None:
                labels = positions(found["label"].to_pylist(), self.classes)
                ranks = np.arange(len(labels)) - np.searchsorted(labels, labels)
                tables.append(found.append_column("rank", pa.array(ranks)))
        empty = pa.table(none | {"rank": pa.array([], pa.int64())})
        return pa.concat_tables(tables or [empty], promote_options="permissive")

    def shareable(self) -> Self:
        """A tuning that holds the vectors of training rows is made again, without them."""
        is_outdated = self.tuning and format_3.holds_vectors_of_rows(self.tuning)
        return replace(self, inherited=None) if is_outdated else self

    def _shared(self) -> Content:
        tuning = self.tuning
        if tuning:  # what names a term or a column's value is in the frozen blocks, under its key
            by_class = tuning.by_class | {"regression": tuning.by_class["regression"][:0]}
            tuning = replace(tuning, by_class=by_class, features=(), folded=())
        header, arrays = self._content(replace(self.stats, parts={}, heaviest=1.0), tuning)
        header["described"] = {
            "alpha": self.alpha,
            "sample_rows": self.sample_rows,
            "size": self.size(),
            "needed": self.needed,
            "types": self.column_types(),
        }
        header["blocks"] = []
        for at, block in enumerate(self.frozen if self.classes else ()):
            own_header, own = block.packed()
            header["blocks"].append(own_header)
            arrays |= {f"{at}.{name}": array for name, array in own.items()}
        terms = self._ranked_terms(LISTED_TERMS)
        arrays |= pack_strings("listed.terms", terms["term"].to_pylist())
        arrays["listed.labels"] = positions(terms["label"].to_pylist(), self.classes).astype(
            np.int32
        )
        arrays["listed.ranks"] = np.asarray(terms["rank"], np.int32)
        arrays["listed.rows"] = tidy(np.asarray(terms["rows"], np.float64))
        return header, arrays | {f"listed.{n}": np.asarray(terms[n]) for n in ("log_odds", "lower")}

    def size(self) -> dict[str, int]:
        sizes = [each.size() for each in self.features]
        return {name: sum(size.get(name, 0) for size in sizes) for each in sizes for name in each}

    @property
    def needed(self) -> tuple[str, ...]:
        used = {name for each in self.features for name in each.needed}
        return tuple(name for name in self.origin.inputs if name in used or self.kind == "text")

    def _diluted(self, tuning: Tuning, share: float) -> Tuning:
        for each in self.features:
            tuning = each.diluted(tuning, share)
        return tuning

    def _pruned(self, tuning: Tuning) -> Tuning:
        for each in self.features:
            tuning = each.pruned(tuning)
        return tuning

    def input_warnings(self) -> list[str]:
        found = [message for each in self.features for message in each.input_warnings()]
        sample = self.stats.parts.get("sample")
        if not (sample and sample.cutoff):
            return found
        if sample.places is None and not self.several:
            found += [message for each in self.features for message in each.time_warnings()]
        elif sample.places is not None and is_one_place(sample.places):
            found.append(
                "All rows have the same `unit=` or `over=`, so they were left out one at a time."
            )
        return found

    def column_types(self) -> dict[str, tuple[str, int]]:
        rows = slice(1 if self.several else None)
        found = {n: kind for each in self.features for n, kind in each.column_types(rows).items()}
        return {name: found[name] for name in self.origin.inputs if name in found} or found

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]:
        return {name: read for each in self.features for name, read in each.date_readers().items()}

    def retuned(self, sample: Sample, quick: bool = False) -> Self:
        """The same counts, tuned on these rows."""
        model = replace(self, inherited=self._tune(sample, quick))
        vars(model)["features"] = self.features
        return model

    def _tune(self, sample: Sample, quick: bool = False) -> Tuning:
        from pseudocount.classify.fitting.tuner import tune

        return tune(self.features, self.stats, self.log_shares, sample, self.several, quick)

    def _read_tuning(self, saved: Saved) -> Tuning:
        shapes: dict[str, tuple[int | None, ...]] = {
            n: s for block in self.settings.blocks for n, s in block.tuned_shapes().items()
        }
        for name in (LEFT_OUT, LEFT_OUT_BY_CLASS):
            if f"tuning.{name}" in saved.arrays:
                shapes[name] = (None, 2)
        by_class = ["bias", "regression"]
        if self.several:
            by_class.append("stretch")
        return Tuning.from_saved(saved, shapes, by_class)

    def _fault(self) -> str | None:
        return next(filter(None, (each.fault() for each in self.features)), None)

    def _damage(self) -> str | None:
        sample = self.stats.parts.get("sample")
        count = len(self.features)
        sampled = [None] * count if sample is None else unjoined(sample.contents, count)
        pairs = zip(self.features, sampled, strict=True)
        return next(filter(None, (each.damage(own) for each, own in pairs)), None)
