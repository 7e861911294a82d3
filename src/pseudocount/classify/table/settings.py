"""A table classifier's settings, and the one pass that counts its training rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pseudocount.classify.counts import Counter, Counts
from pseudocount.classify.labels import LabelCodes
from pseudocount.classify.model import Examples, Settings
from pseudocount.classify.priors import checked_alpha
from pseudocount.classify.sample import Sample, Sampler
from pseudocount.classify.stats import Part, Stats
from pseudocount.classify.table.cells import Encoded, encode
from pseudocount.classify.table.moments import MAX_ROWS, Moments
from pseudocount.counting.bags import Bags
from pseudocount.counting.spans import Ids, Spans
from pseudocount.errors import InputError
from pseudocount.files.batch import Batch
from pseudocount.files.options import Wanted, plain_name

MODELS = ("auto", "plain")
MAX_COLUMNS = 5_000


class TableSample(Sample):
    ROWS: ClassVar[int] = 20_000


def _in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Whatever order a file has its columns in, and however it writes their names."""
    return tuple(
        sorted(
            set(names), key=lambda name: (name.isdecimal() and len(name), plain_name(name), name)
        )
    )


@dataclass(frozen=True)
class TableSettings(Settings):
    columns: tuple[str, ...]
    model: str = "auto"
    alpha: float | str | None = None
    class_alpha: float = 1.0
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(
                f"For a table, --model is auto or plain, not {self.model!r}. "
                "For text, add --text COL."
            )
        if not 0 < len(self.columns) <= MAX_COLUMNS:
            raise InputError(
                f"There are {len(self.columns):,} columns besides the label; "
                f"a table classifier takes from 1 to {MAX_COLUMNS:,}."
            )
        alpha = self._checked_alpha(self.model == "auto", self.alpha, 1.0)
        self._settle(columns=_in_order(self.columns), alpha=alpha)
        self._settle(class_alpha=checked_alpha("class_alpha", self.class_alpha, learnable=False))
        for kind in ("numeric", "categorical"):
            wanted = Wanted(dict.fromkeys(map(str, getattr(self, kind)), f"--{kind}"))
            found = wanted.locate(self.columns, "The table, less its label,").values()
            self._settle(**{kind: _in_order(self.columns[at] for at in found)})
        if both := set(self.numeric) & set(self.categorical):
            raise InputError(f"Column {min(both)!r} cannot be both numeric and categorical.")

    def parts(self) -> dict[str, type[Part]]:
        parts: dict[str, type[Part]] = {"values": Counts, "moments": Moments}
        return parts | ({"sample": TableSample} if self.model == "auto" else {})

    def encode(self, batch: Batch, identify: Callable[[Spans], Ids]) -> Encoded:
        return encode(batch, self.columns, self.numeric, self.categorical, identify)

    def count(self, examples: Examples, cutoff: int | None = None) -> Stats:
        labels, sampler, counter = LabelCodes(), Sampler(TableSample, cutoff), Counter()
        moments = Moments(np.zeros((len(self.columns), 0, 3), object))
        for batch, batch_labels in examples:
            batch_classes = labels.encode(batch_labels)
            encoded = self.encode(batch, counter.terms.add)
            moments = moments.moved(np.arange(moments.sums.shape[1]), len(labels.codes))
            for start in range(0, len(batch), MAX_ROWS):
                numbers, ids = encoded.piece(rows := slice(start, start + MAX_ROWS))
                classes, terms = batch_classes[rows], ids.T[ids.T >= 0]
                offsets = np.concatenate([[0], np.cumsum((ids >= 0).sum(axis=0))])
                counter.add(Bags(offsets, terms, np.ones_like(terms)), classes)
                moments = moments.combined(Moments.of(numbers, classes, len(labels.codes)), 1)
                if self.model == "auto":
                    data = np.append(numbers.T, [0.0, 0.0]).view(np.uint8)
                    bounds = 8 * len(self.columns) * np.arange(len(classes) + 1)
                    sampler.add(sampler.candidates(Spans(data, bounds[:-1], bounds[1:]), classes))
        found: dict[str, Part] = {
            "values": counter.counts(len(labels.codes)),
            "moments": moments,
            "sample": sampler.sample(),
        }
        return Stats.of(labels, {name: found[name] for name in self.parts()})
