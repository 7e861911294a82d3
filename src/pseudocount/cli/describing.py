"""What the commands say about a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from pseudocount.analysis.wording import compact, counted
from pseudocount.classify.model import Model
from pseudocount.classify.table.model import TableModel
from pseudocount.cli import records, terminal
from pseudocount.cli.flags import Format

_MOST_COLUMNS = 40


def model_fields(model: Model[Any]) -> dict[str, Any]:
    tuning, sample = model.tuning, model.stats.parts.get("sample")
    scores = tuning and tuning.leave_one_out
    described = {
        "kind": model.KIND,
        "settings": asdict(model.settings),
        "alpha": model.alpha,
        "rows": int(model.stats.rows.sum()),
        "size": model.size(),
        "sample_rows": len(sample.hashes) if sample else 0,
        "leave_one_out": asdict(scores) if scores else None,
        "classes": pa.table({"label": model.classes, "rows": model.stats.rows}),
    }
    return described | ({"columns": model.column_table()} if isinstance(model, TableModel) else {})


def name_of(model: Model[Any]) -> str:
    variety = getattr(model.settings, "model", None) or f"k = {model.settings.k}"
    return f"{model.KIND} model ({variety})"


def print_model(model: Model[Any], path: Path, described: dict[str, Any]) -> None:
    sizes = [counted(described["rows"], "row"), counted(len(model.classes), "class", "classes")]
    for name, count in described["size"].items():
        sizes.append(counted(count, name.replace("_ngrams", " n-grams").removesuffix("s")))
    terminal.paragraph(f"{path}: a {name_of(model)} of {', '.join(sizes)}.")
    if columns := described.get("columns"):
        shown = columns[:_MOST_COLUMNS].to_pydict()
        terminal.paragraph()
        terminal.table(
            shown | {"missing": [f"{n:,}" for n in shown["missing"]]}, text=["column", "type"]
        )
        if len(columns) > _MOST_COLUMNS:
            terminal.paragraph(
                f"And {len(columns) - _MOST_COLUMNS:,} more; --format json has them all."
            )
        terminal.paragraph()
    if described["alpha"]:
        learned = ", learned by evidence" if isinstance(model.settings.alpha, str) else ""
        terminal.paragraph(f"Prior: a pseudocount of {compact(described['alpha'])}{learned}.")
    if scores := described["leave_one_out"]:
        unit = "fragments" if model.KIND == "sequence" else "rows"
        terminal.paragraph(
            f"Leave-one-out on {scores['rows']:,} {unit}: "
            f"accuracy {scores['accuracy']:.1%}, "
            f"log loss {scores['log_loss']:.3f}."
        )
    if described["sample_rows"]:
        terminal.paragraph(
            f"The file keeps {described['sample_rows']:,} training rows to tune on; "
            "--no-sample leaves them out."
        )


def report_model(model: Model[Any], path: Path, output: Format) -> None:
    described = model_fields(model)
    if output is Format.JSON:
        records.write_json(described)
    elif output is Format.CSV:
        scores = described["leave_one_out"] or dict.fromkeys(["rows", "accuracy", "log_loss"])
        row = {"kind": model.KIND, "rows": described["rows"], "classes": len(model.classes)}
        row |= described["size"] | {
            f"leave_one_out_{name}": value for name, value in scores.items()
        }
        records.write_csv(pa.Table.from_pylist([row]))
    else:
        print_model(model, path, described)
