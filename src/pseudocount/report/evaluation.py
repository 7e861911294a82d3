"""An evaluation as a person reads it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import scipy

from pseudocount.classify.assessment.evaluation import Scores
from pseudocount.classify.dna.evaluation import RankScores, shared_ranks
from pseudocount.classify.prediction.model import Classifier
from pseudocount.classify.prediction.prediction_sets import SetCoverage
from pseudocount.concurrency import cached_property
from pseudocount.errors import Remark, spelled
from pseudocount.formats import compact, mass_label, shortened
from pseudocount.report.base import Report, Summary, Table
from pseudocount.report.model import name_of
from pseudocount.report.plots.evaluation import draw_evaluation

_MOST_CLASSES = 30
"""The most classes that a summary lists."""
_MOST_CONFUSIONS = 5
"""How many of the commonest mistakes are listed."""
_SHORTFALL_CHANCE = 0.05
"""A class's low coverage is remarked on if chance would give any class one so low this seldom."""
_TUNED_PRIOR = "chosen automatically, by leave-one-out on the training rows."


@dataclass(frozen=True)
class EvaluationReport(Report):
    scores: Scores
    model: Classifier[Any]
    folds: int | None

    @cached_property
    def _measured(self) -> dict[str, Any]:
        found = {name: v for each in self.scores.measures for name, v in each.fields().items()}
        return found | (self.scores.cost(self.model.costs) if self.model.costs else {})

    @property
    def table(self) -> pa.Table:
        figures = {name: each for name, each in self._measured.items() if name != "curve"}
        return pa.Table.from_pylist([self.scores.figures() | figures])

    def figure(self) -> Any:
        return draw_evaluation(self.scores, self._measured)

    def fields(self) -> dict[str, Any]:
        scores = self.scores
        return {
            **scores.figures(),
            **self._measured,
            **({"ranks": scores.by_rank()} if isinstance(scores, RankScores) else {}),
            "classes": self._classes(),
            "confusions": scores.confusions(),
            "reliability": scores.reliability(),
        }

    @property
    def _coverage(self) -> SetCoverage | None:
        return next((each for each in self.scores.measures if isinstance(each, SetCoverage)), None)

    def _classes(self) -> pa.Table:
        classes = self.scores.by_class()
        return self._coverage.beside(classes) if self._coverage else classes

    def _on_least_covered(self, classes: pa.Table) -> Iterator[str]:
        """The class that is most surely covered less often than the sets promise overall."""
        if not (sets := self._coverage) or sets.each_class:
            return
        known = [
            row
            for row in classes.to_pylist()
            if row["rows"] and row["label"] not in self.scores.unseen
        ]
        if not known:
            return
        rows, covered = np.array([(row["rows"], row["covered"]) for row in known]).T
        chances = scipy.special.betainc(
            rows - rows * covered, rows * covered + 1, 1 - sets.coverage
        )
        chances = np.where(covered < sets.coverage, chances, 1)
        if chances.min() < _SHORTFALL_CHANCE / len(known):
            worst = known[chances.argmin()]
            label = shortened(worst["label"])
            yield Remark(
                f"They contain {label} in only {worst['covered']:.1%} of its rows.",
                spelled("`each_class=True` gives the coverage in every class."),
            )

    def doubts(self) -> list[str]:
        found = self._on_least_covered(self._classes()) if self._coverage else ()
        return [f"The prediction sets fall short in one class. {each}" for each in found]

    def summary(self, most_rows: int) -> Summary:
        fields, alpha = self.fields(), self.model.alpha
        sentences = [
            self._on_accuracy(fields),
            *_on_measures(fields),
            *self._on_least_covered(fields["classes"]),
        ]
        notes, main = [], fields.get("ranks", fields["classes"])
        mistakes = fields["confusions"][:_MOST_CONFUSIONS]
        if "ranks" in fields:
            sentences.append(
                f"At a confidence of {fields['confidence']:g}, it names {fields['called']:.1%} of "
                "the reads down to the last rank, and "
                f"{_decimal(100 * fields['right_when_called'], 1)}% of those are right."
            )
            mistakes = _from_fork(mistakes)
        elif len(main) > _MOST_CLASSES:
            note = f"The table has the {_MOST_CLASSES} classes of lowest F1."
            notes = [spelled(Remark(note, f"`format=json` has all {len(main):,}."))]
            main = main.sort_by("f1")[:_MOST_CLASSES]
        tables = [_table(main, in_percent=self.in_percent)]
        if mistakes:
            tables.append(_table(mistakes, "The commonest mistakes:"))
        prior = f"a pseudocount of {compact(alpha)}." if alpha else _TUNED_PRIOR
        return Summary("Evaluation", Remark.joined(sentences), tables, prior, notes)

    def _on_accuracy(self, fields: dict[str, Any]) -> str:
        subject = f"In {self.folds}-fold cross-validation the" if self.folds else "The"
        scores = f"macro F1 {fields['macro_f1']:.3f}, log loss {_decimal(fields['log_loss'])}"
        verb = "is right"
        if "micro_f1" in fields:
            verb, scores = "gets every label right", f"micro F1 {fields['micro_f1']:.3f}, {scores}"
        return (
            f"{subject} {name_of(self.model)} {verb} on {fields['accuracy']:.1%} of "
            f"{compact(fields['rows'])} rows ({scores}). Its calibration error, the average gap "
            f"between its stated probability and how often it is right, is "
            f"{100 * fields['ece']:.1f} percentage points."
        )


def _on_measures(found: dict[str, Any]) -> Iterator[str]:
    if "cost" in found:
        yield (
            f"With labels chosen by cost, its mistakes cost {compact(found['total_cost'])}, or "
            f"{compact(found['cost'])} a row."
        )
    if "positive" in found:
        yield (
            f"For {shortened(found['positive'])}, average precision is "
            f"{found['average_precision']:.3f} and ROC AUC is {found['roc_auc']:.3f}."
        )
    if found.get("threshold") is not None:
        precision_interval, recall_interval = (
            f"{found[f'{name}_lower']:.1%} to {found[f'{name}_upper']:.1%}"
            for name in ("precision", "recall")
        )
        yield (
            f"At a threshold of {_rounded_down(found['threshold'])}, precision is "
            f"{found['precision']:.1%} (95% interval {precision_interval}) and recall is "
            f"{found['recall']:.1%} ({recall_interval})."
        )
        target = mass_label(found["target_precision"])
        if found["safe_threshold"] is None:
            yield f"There are too few rows to be sure of {target} precision at any threshold."
        elif found["safe_threshold"] == found["threshold"]:
            yield f"The whole interval for precision is above the target of {target}."
        else:
            yield (
                f"To keep the whole interval above {target}, use a threshold of "
                f"{_rounded_down(found['safe_threshold'])}, where recall is "
                f"{found['safe_recall']:.1%}."
            )
    if "coverage" in found:
        yield (
            f"Its {mass_label(found['coverage'])} prediction sets contain the true label in "
            f"{found['covered']:.1%} of rows, and have {found['set_size']:.2f} labels on average."
        )


def _rounded_down(threshold: float) -> str:
    """Rounded so that the row at the threshold still reaches it, however near 0 or 1."""
    digits = 3 - math.floor(math.log10(max(min(threshold, 1 - threshold), 1e-12)))
    return f"{math.floor(threshold * 10**digits) / 10**digits:.{digits}f}"


def _from_fork(mistakes: pa.Table) -> pa.Table:
    """With each pair of lineages cut to where they part."""
    rows = mistakes.to_pylist()
    for row in rows:
        true, predicted = row["label"].split(";"), row["predicted"].split(";")
        fork = shared_ranks(true[:-1], predicted[:-1])
        row.update(label=";".join(true[fork:]), predicted=";".join(predicted[fork:]))
    return pa.Table.from_pylist(rows)


def _decimal(value: float, decimals: int = 3) -> str:
    return f"{value:.{decimals}f}" if value == value else "-"


def _table(table: pa.Table, caption: str = "", in_percent: bool = False) -> Table:
    """Its fractions are all proportions, but for F1 and weighted counts of rows."""

    def cell(heading: str, value: str | float) -> str:
        if isinstance(value, str):
            return shortened(value)
        if isinstance(value, int):
            return f"{value:,}"
        is_proportion = heading not in ("f1", "rows", "set_size") and value == value
        return f"{value:.1%}" if in_percent and is_proportion else _decimal(value)

    columns = {
        heading.replace("_", " "): [cell(heading, each) for each in cells]
        for heading, cells in table.to_pydict().items()
    }
    return Table(columns, ["label", "predicted"], caption)
