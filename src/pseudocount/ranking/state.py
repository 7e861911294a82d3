"""Counts that are carried from one run to the next in a file."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError, ModelFileError
from pseudocount.io import container
from pseudocount.io.atomic import StrPath, transaction
from pseudocount.io.batch import Batch
from pseudocount.io.frames import SOURCE
from pseudocount.io.options import Wanted, plain_name
from pseudocount.io.seen_inputs import Fingerprints, SeenInputs
from pseudocount.io.spelling import label_of, respelled, spelling
from pseudocount.io.steps import Step
from pseudocount.metrics.cells import normalised_outcome
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.grouping import AHEAD, Grouping
from pseudocount.metrics.shares import single_draws
from pseudocount.metrics.variance.replicates import REPLICATES, Replicates

KIND = container.STATE


_SAME_PART = {"outcome": "successes", "events": "successes", "mean": "value"}
"""Roles whose columns go into the same saved counts."""


@dataclass(frozen=True)
class Carrying:
    """Each field is the keyword of that name."""

    state: StrPath | None = None
    decay: float | None = None
    again: bool = False
    renamed: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.state is None and self.decay is not None:
            raise InputError("`decay=` fades the counts saved in a `state=` file. Name one.")
        if self.state is None and (self.again or self.renamed):
            raise InputError("`again=True` and `renamed=` are about a `state=` file. Name one.")
        if self.decay is not None and not 0 <= self.decay <= 1:
            raise InputError(
                f"`decay=` is the share of the old counts to keep, 0 to 1, not {self.decay:g}."
            )


class InputNumbers(Step):
    """Finds the number that each input is known by, the first time that all the rows are read.

    It reads every column, since two days' counts may agree and differ only in their date.
    """

    def __init__(self, by_file: bool) -> None:
        self._by_file = by_file
        self.numbers: dict[str, int] = {}

    def wanted(self, wanted: Wanted) -> Wanted:
        return wanted if self.numbers else replace(wanted, rest=True, browses=True)

    def __call__(
        self, batches: Iterable[Batch], wanted: Wanted
    ) -> Generator[Batch, None, Fingerprints]:
        found = Fingerprints()
        for batch in batches:
            if not self.numbers:
                columns = (batch.columns[name] for name in sorted(batch.columns, key=plain_name))
                found.add(batch.source if self._by_file else SOURCE, columns)
            yield batch
        return found

    def finish(self, tally: Fingerprints) -> None:
        self.numbers |= {name: each.identity for name, each in tally.by_name.items() if each.rows}


def with_saved_state(
    new: Grouped, grouping: Grouping, inputs: Mapping[str, int], carrying: Carrying
) -> Grouped:
    """The new counts, plus those of the state file times the decay. They are saved too.

    Within a transaction, a run that then fails can be repeated without counting its rows twice.
    """
    if (path := carrying.state) is None:
        return new
    total, seen = new, SeenInputs()
    with transaction() as pending:
        pending.lock(path)
        if Path(path).exists():
            old, seen = _load(path, grouping, new, carrying.renamed)
            total = old.decayed(1.0 if carrying.decay is None else carrying.decay) + new
        if carrying.decay == 0:
            seen = SeenInputs()
        if not carrying.again:
            seen.refuse_repeats(inputs, str(path))
        _save(path, total, grouping, seen.plus(inputs.values()))
    return total


def _check_columns(
    path: StrPath, before: Mapping[str, str], grouping: Grouping, renamed: Sequence[str]
) -> None:
    """Refuse another column in a part, unless it is the old one under a new name."""
    said = {tuple(map(plain_name, pair.split("="))) for pair in renamed}
    parts = {_SAME_PART.get(role, role): (role, name) for role, name in before.items()}
    for role, now in grouping.columns.items():
        old_role, was = parts.get(_SAME_PART.get(role, role), (role, now))
        pairs = zip(was.split(" / "), now.split(" / "), strict=False)
        for old, new in pairs if role == "by" else [(was, now)]:
            pair = f"{old}={new}"
            same = plain_name(old) == plain_name(new)
            if not same and tuple(map(plain_name, pair.split("="))) not in said:
                raise ModelFileError(
                    f"{path} was counted with `{old_role}={old!r}`, and this run has {new!r}. Use "
                    f"another `state=` file or, if the column was renamed, `renamed={pair!r}`."
                )


def _layout(grouping: Grouping) -> dict[str, Any]:
    """What must agree between runs."""
    return {
        "data": grouping.metric.KIND,
        "grouped": grouping.by is not None,
        "prior_by": grouping.prior_by is not None,
        **({"keys": len(grouping.keys)} if grouping.key_fields else {}),
        **({"within": True} if grouping.within else {}),
    }


def _success(used: dict[str, Any]) -> str:
    word = normalised_outcome(label_of(used.get("success", 1)))
    return "1" if word in ("yes", "y", "t") else word


def _save(path: StrPath, totals: Grouped, grouping: Grouping, seen: SeenInputs) -> None:
    arrays: container.Arrays = vars(totals.stats[METRIC]) | seen.arrays()
    for number, key in enumerate(totals.keys.values()):
        arrays |= container.pack_strings(f"key{number}", key.to_pylist())
    for name in sorted(totals.stats.keys() - {METRIC, AHEAD}):
        arrays |= totals.stats[name].arrays()
    used = grouping.columns | {n: spelling(each) for n, each in grouping.metric.given.items()}
    container.save(path, KIND, {"layout": _layout(grouping), "columns": used}, arrays)


def _load(
    path: StrPath, grouping: Grouping, new: Grouped, renamed: Sequence[str]
) -> tuple[Grouped, SeenInputs]:
    names = list(new.keys)
    with container.opened(path) as saved:
        if saved.kind != KIND:
            raise ModelFileError(f"{path} holds a {saved.kind} model, not counts from `state=`.")
        before, now = saved.header["columns"], grouping.metric.given
        alike = "outcome" not in before.keys() & now or _success(before) == _success(now)
        if saved.header["layout"] != _layout(grouping) or not alike:
            used = saved.header["columns"].items()
            flags = " ".join(f"`{role}={name}`" for role, name in used)
            raise ModelFileError(
                f"{path} was counted with {flags}. Use the same flags, or another `state=` file."
            )
        _check_columns(path, before, grouping, renamed)
        labels = [saved.strings(f"key{number}") for number in range(len(names))]
        keys = {
            n: respelled(pa.array(each, pa.large_string()))
            for n, each in zip(names, labels, strict=True)
        }
        cells, metric = len(keys[GROUP]), grouping.metric
        arrays = [saved.array(each.name, np.float64, cells) for each in fields(metric.STATS)]
        stats: dict[str, Any] = {METRIC: metric.STATS(*arrays)}
        sound = np.isfinite(arrays).all() and not metric.impossible(stats[METRIC]).any()
        container.require(sound and len(labels[-1]) == cells, "impossible counts")
        for name in new.stats.keys() - {METRIC}:
            if name == AHEAD:  # which is about this run's future alone
                stats[name] = new.stats[name].empty(cells)
            elif name == REPLICATES and grouping.category and saved.version < 4:
                stats[name] = single_draws(stats[METRIC].hits)
            elif name == REPLICATES and saved.version < 3:  # which kept each group as one row
                stats[name] = Replicates.of_rows(stats[METRIC])
            else:
                stats[name] = new.stats[name].from_saved(saved, cells)
        return Grouped(keys, stats), SeenInputs.from_saved(saved)
