"""What there is to say about a classifier."""

from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from pseudocount.classify.prediction.model import Classifier
from pseudocount.errors import Remark, spelled
from pseudocount.formats import compact, counted, listed
from pseudocount.io.bars import MOST_BARS, draw_bars
from pseudocount.report.base import Report, Summary, Table

_MOST_COLUMNS = 40
"""The most columns that a summary lists."""
_MOST_CLASSES = 30
"""The most classes that a summary lists."""


def name_of(model: Classifier[Any]) -> str:
    variety = getattr(model.settings, "model", None) or f"k = {model.settings.k}"
    return f"{model.kind} model ({variety})"


@dataclass(frozen=True)
class ModelReport(Report):
    model: Classifier[Any]
    name: str
    terms: pa.Table | None = None
    """Each class's most telling ones, if they were asked for."""
    private: bool = False
    """Whether a private file has just been written."""

    def fields(self) -> dict[str, Any]:
        model = self.model
        scores = model.tuning and model.tuning.leave_one_out
        described = {
            "kind": model.kind,
            "settings": asdict(model.settings),
            "alpha": model.alpha,
            "rows": model.rows,
            "size": model.size(),
            "sample_rows": model.sample_rows,
            "leave_one_out": asdict(scores) if scores else None,
            "findings": [each._asdict() for each in model.findings],
            "classes": pa.table({"label": model.labels, "rows": model.label_rows}),
        }
        if model.costs:
            described["costs"] = model.costs.by_label
        if types := model.column_types():
            columns = [list(types), *zip(*types.values(), strict=True)]
            described["columns"] = pa.table(columns, ["column", "type", "missing"])
        return described | ({} if self.terms is None else {"terms": self.terms})

    @property
    def table(self) -> pa.Table:
        if self.terms is not None:
            return self.terms
        fields = self.fields()
        scores = fields["leave_one_out"] or dict.fromkeys(["rows", "accuracy", "log_loss"])
        row = {"kind": fields["kind"], "rows": fields["rows"], "classes": len(fields["classes"])}
        row |= fields["size"] | {f"leave_one_out_{name}": each for name, each in scores.items()}
        return pa.Table.from_pylist([row])

    def doubts(self) -> list[str]:
        return self.model.findings_in_words()

    def asides(self) -> list[str]:
        return list(map(spelled, self.doubts()))

    def figure(self) -> Any:
        """The leading terms of each class, as many as there is room for."""
        by_class: dict[object, list[tuple[str, float]]] = {}
        for row in [] if self.terms is None else self.terms.to_pylist():
            bar = f"{row['label']}: {row['term']}", row["log_odds"]
            by_class.setdefault(row["label"], []).append(bar)
        each = max(MOST_BARS // max(len(by_class), 1), 1)
        bars = [bar for own in by_class.values() for bar in own[:each]]
        return draw_bars(bars, "rise in the class's log odds")

    def summary(self, most_rows: int) -> Summary:
        fields, tables, notes = self.fields(), [], list[str]()
        sizes = [
            counted(
                len(fields["classes"]), *("label",) if self.model.several else ("class", "classes")
            ),
        ]
        for name, count in fields["size"].items():
            count = len(fields["columns"]) if name == "columns" else count
            sizes.append(counted(count, name.replace("_ngrams", " n-grams").removesuffix("s")))
        if columns := fields.get("columns"):
            shown = columns[:_MOST_COLUMNS].to_pydict()
            missing = {"missing": [f"{count:,}" for count in shown["missing"]]}
            tables.append(Table(shown | missing, ["column", "type"]))
            if (more := len(columns) - _MOST_COLUMNS) > 0:
                notes.append(Remark(f"And {more:,} more columns.", "`format=json` has them all."))
        if self.terms is not None:
            tables.append(self._top_terms(fields["classes"], self.terms))
            if len(fields["classes"]) > _MOST_CLASSES:
                notes.append(
                    Remark(
                        f"These are the {_MOST_CLASSES} largest classes.", "`format=csv` has all."
                    )
                )
        if fields["alpha"]:
            learned = ", learned from the data" if self.model.settings.alpha == "evidence" else ""
            notes.append(f"Prior: a pseudocount of {compact(fields['alpha'])}{learned}.")
        if scores := fields["leave_one_out"]:
            unit = "fragments of the reference" if fields["kind"] == "sequence" else "rows"
            meaning = " with every label right" if self.model.several else ""
            held_out = self.model.tuning and self.model.tuning.held_out
            method = f"holding out {held_out}," if held_out else "leave-one-out"
            notes.append(
                f"Estimated accuracy: {scores['accuracy']:.1%}{meaning} (log loss "
                f"{scores['log_loss']:.3f}), by {method} on {scores['rows']:,} {unit}."
            )
            if held_out and held_out.startswith("later"):
                notes[-1] += " Expect less the longer it runs without new rows."
        if self.private:
            notes.append(f"Do not share {self.name}.private, which holds training data.")
        if seen := self.model.stats.seen:
            notes.append(
                f"With a half-life of {self.model.settings.half_life:,} rows, the weights of the "
                f"rows now add up to {fields['rows']:,.0f}."
            )
        rows = counted(seen or fields["rows"], "row")
        sentence = (
            f"{self.name}: a {name_of(self.model)} trained on {rows}, "
            f"with {listed(sizes, most=len(sizes))}."
        )
        sentence = " ".join([sentence, *self.asides()])
        return Summary("Model", sentence, tables, notes=list(map(spelled, notes)))

    def _top_terms(self, classes: pa.Table, terms: pa.Table) -> Table:
        largest = classes.sort_by([("rows", "descending")])[:_MOST_CLASSES].to_pydict()
        by_class: dict[object, list[str]] = {}
        for label, term in zip(terms["label"].to_pylist(), terms["term"].to_pylist(), strict=True):
            by_class.setdefault(label, []).append(term)
        separator = "; " if self.model.kind == "table" else ", "
        columns = {
            "class": list(map(str, largest["label"])),
            "rows": list(map(compact, largest["rows"])),
            "top terms": [separator.join(by_class.get(label, ())) for label in largest["label"]],
        }
        return Table(columns, ["class", "top terms"])
