"""A column of texts as a feature block."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.classify.data.copies import UNIT
from pseudocount.classify.data.near_copies import near_copies
from pseudocount.classify.features.base import Block, Features, Scorer, recounted_stats
from pseudocount.classify.features.text.counter import TextCounter
from pseudocount.classify.features.text.frozen import FrozenText
from pseudocount.classify.features.text.live import LiveTerms
from pseudocount.classify.features.text.plain import TextbookTerms
from pseudocount.classify.features.text.terms import (
    LENGTHS,
    TRIED,
    TRIED_CHARACTERS,
    WORDS,
    Texts,
    TextTerms,
    shown,
)
from pseudocount.classify.features.text.tuned import (
    PROCESSES,
    BlendedTerms,
    diluted,
    left_out_views,
)
from pseudocount.classify.features.text.views import VIEWS
from pseudocount.classify.fitting.findings import Suspect, leak_by_presence
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import Tuning
from pseudocount.classify.fitting.views import LeftOut
from pseudocount.classify.statistics.class_stats import ClassStats, StatsPart
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.top_terms import (
    FEWEST_ROWS,
    are_common,
    distinctive_terms,
    function_words,
)
from pseudocount.classify.statistics.weights import Floats
from pseudocount.compat import format_1
from pseudocount.concurrency import cached_property
from pseudocount.counting.bags import bag
from pseudocount.counting.spans import Ints, Spans, buffers
from pseudocount.counting.vocabulary import Vocabulary
from pseudocount.counting.words import DOTTED_I, split
from pseudocount.formats import counted, listed
from pseudocount.io.batch import Batch
from pseudocount.io.container import Saved


class TextBlock(TextTerms, Block):
    def costs(self, rows: Texts) -> Ints:
        return self.tokeniser.costs(rows)

    def bounded(self, parts: Mapping[str, Any]) -> dict[str, Any]:
        own = {family: parts[self.named(family)] for family in self.counted}
        return {self.named(family): counts for family, counts in self.within_budget(own).items()}

    def parts(self) -> dict[str, type[StatsPart]]:
        return dict.fromkeys(map(self.named, self.counted), TermCounts)

    def tuned_shapes(self) -> dict[str, tuple[int, ...]]:
        return {self.named("views"): (len(self.tokeniser.families), VIEWS)}

    def counter(self) -> TextCounter:
        return TextCounter(self)

    def read_frozen(self, saved: Saved, classes: int) -> FrozenText:
        return FrozenText.from_saved(self, saved, classes)

    def features(self, stats: ClassStats) -> "TextFeatures":
        words = stats.parts[self.named(WORDS)].terms.strings()
        if arrow.match_substring(words, DOTTED_I).true_count:
            return TextFeatures(
                replace(self, tokeniser=replace(self.tokeniser, dotted=True)), stats
            )
        return TextFeatures(self, stats)


@dataclass(frozen=True)
class TextFeatures(Features):
    block: TextBlock
    stats: ClassStats

    @cached_property
    def known(self) -> dict[str, TermCounts]:
        """The counts of the terms that take part in a prediction, by family."""
        block = self.block
        known = {}
        for family in block.tokeniser.families:
            counts: TermCounts = self.stats.parts[self.block.named(family)]
            known[family] = counts.known(block.min_count)
        if block.tokeniser.vocabulary is not None and block.model != "auto":
            known[WORDS] = known[WORDS].including(block.tokeniser.fixed_words)
        return known

    def read(self, batch: Batch) -> Texts:
        return self.block.read(batch)

    def restore(self, contents: pa.Array) -> pa.Array:
        return contents

    @property
    def view_count(self) -> int:
        return VIEWS * len(self.known) + PROCESSES

    def left_out_views(self, rows: pa.Array, trials: LeftOutTrials, views: Floats) -> LeftOut:
        return left_out_views(self.block, self.stats, self.known, rows, trials, views)

    def fold_views(self, rows: pa.Array, trials: LeftOutTrials, views: Floats) -> LeftOut:
        texts = rows.view(pa.large_string())
        stats = recounted_stats(self.block, self.stats, texts.take, trials.copies)
        return TextFeatures(self.block, stats).left_out_views(rows, trials, views)

    def near_copies(self, rows: pa.Array) -> Ints:
        return near_copies(rows)

    def suspects(self, rows: pa.Array, labels: Ints) -> Iterator[Suspect]:
        filled = np.bincount(labels, np.asarray(arrow.binary_length(rows)) > 0).astype(np.float64)
        totals = np.bincount(labels).astype(np.float64)
        if self.block.column and (found := leak_by_presence(self.block.column, filled, totals)):
            yield found

    def without(self, names: Collection[str], rows: pa.Array) -> tuple["TextFeatures", pa.Array]:
        is_dropped = self.block.column in names
        return self, pa.repeat(pa.scalar(b"", rows.type), len(rows)) if is_dropped else rows

    def scorer(self, tuning: Tuning | None) -> Scorer:
        if tuning:
            return BlendedTerms.of(self.block, self.stats, self.known, tuning)
        return TextbookTerms.of(self.block, self.stats, self.known)

    def live(self, scorer: BlendedTerms | TextbookTerms) -> LiveTerms:
        families = self.block.tokeniser.families
        return LiveTerms(scorer, {f: self.stats.parts[self.block.named(f)] for f in families})

    def frozen(self, scorer: BlendedTerms | TextbookTerms) -> FrozenText:
        return FrozenText.of(scorer, len(self.stats.classes))

    def could_hold(self, rows: Texts, classes: Ints) -> NDArray[np.bool_]:
        held = np.ones(len(classes), np.bool_)
        for family, spans, starts in self.block.tokeniser.terms(self.block.tokeniser.words(rows)):
            counts: TermCounts = self.stats.parts[self.block.named(family)]
            if counts.lost:
                continue
            ids = counts.terms.find(spans)
            held &= np.diff(np.append(0, np.cumsum(ids < 0))[starts]) == 0
            held &= counts.hold(bag(ids, starts, len(counts.terms)), classes)
        return held

    def diluted(self, tuning: Tuning, share: float) -> Tuning:
        return diluted(self.block, self.stats, tuning, share)

    def pruned(self, tuning: Tuning) -> Tuning:
        def known(family: str, keys: pa.Array) -> NDArray[np.bool_]:
            if family != TRIED:
                return self.known[family].terms.find(Spans.of(keys)) >= 0
            # A run of characters stays if the words that are left have each of its parts.
            spans = split(self.known[WORDS].terms.strings()).character_ngrams(TRIED_CHARACTERS)[0]
            runs = Vocabulary()
            parts = split(keys)
            runs.add(spans)
            lacking = np.append(0, np.cumsum(runs.find(parts.spans()) < 0))
            return np.diff(lacking[parts.texts]) == 0  # type: ignore[no-any-return]

        families = {self.block.named(family): family for family in (*self.known, TRIED)}
        folded = [
            each.only(known(families[each.name], each.keys)) if each.name in families else each
            for each in tuning.folded
        ]
        if format_1.has_word_regression(tuning, self.block.column):
            tuning = format_1.pruned_word_regression(tuning, lambda words: known(WORDS, words))
        return replace(tuning, folded=tuple(folded))

    @property
    def needed(self) -> list[str]:
        return [self.block.column]

    def top_terms(self, top: int, several: bool, sampled: pa.Array | None) -> pa.Table:
        words = self.known[WORDS]
        common = are_common(words.cells, words.documents, self.stats.heaviest, several)
        if sampled is not None:
            held = split(sampled)
            bags = bag(words.terms.find(held.spans()), held.texts, len(words.terms))
            common |= np.bincount(bags.terms, minlength=len(common)) >= FEWEST_ROWS
        return distinctive_terms(
            words.cells,
            words.documents,
            self.stats.classes,
            lambda ids: list(map(self.block.named, shown(WORDS, words.terms.strings(ids)))),
            top,
            everyday=function_words(words.terms),
            shown=common,
        )

    def size(self) -> dict[str, int]:
        return {family: len(counts.terms) for family, counts in self.known.items()}

    def column_types(self, classes: slice) -> dict[str, tuple[str, int]]:
        return {self.block.column: ("text", 0)} if self.block.column else {}

    def input_warnings(self) -> Iterator[str]:
        lost = {
            self.block.named(f).replace("_ngrams", " n-grams"): c.lost
            for f, c in self.known.items()
        }
        if any(lost.values()):
            yield (
                f"Rare {listed([n for n in lost if lost[n]])} were dropped to stay within "
                f"`memory=`. A term may be undercounted by up to "
                f"{counted(max(lost.values()), 'row')}, so merging, forgetting and another order "
                "of rows no longer give exactly the same model. "
                "Raise `memory=`, or lower `ngrams=` or `char_ngrams=`."
            )

    def fault(self) -> str | None:
        ceiling = self.stats.rows * (UNIT if self.block.model == "auto" else 1)
        for family in self.block.tokeniser.families:
            counts: TermCounts = self.stats.parts[self.block.named(family)]
            too_many = counts.documents.max(initial=0) > self.stats.rows.sum()
            if self.block.model != "multinomial":
                too_many |= np.any(counts.cells.data > ceiling[counts.cells.indices])
            if too_many:
                return "a word would be in more documents than there are"
        return None

    def damage(self, sampled: pa.Array | None) -> str | None:
        if LENGTHS in self.stats.parts:
            data, offsets = buffers(self.stats.parts[LENGTHS].terms.strings())
            if np.any(np.diff(offsets) != 8) or np.any(data.view("<i8") < 0):
                return "its document lengths are wrong"
        return None
