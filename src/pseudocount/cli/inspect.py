"""``pseudocount inspect``."""

from typing import Annotated

from typer import Option

from pseudocount.cli import terminal
from pseudocount.cli.flags import Format, OutputFormat
from pseudocount.cli.model_flags import ModelFile

_MOST_CLASSES = 30


def inspect(
    model_file: ModelFile,
    top: Annotated[int, Option(min=1, metavar="K", help="Terms to list for each class.")] = 8,
    output_format: OutputFormat = Format.TABLE,
) -> None:
    """Describe a model, and list each class's most telling terms."""
    from pseudocount.classify.registry import load_classifier
    from pseudocount.cli import records
    from pseudocount.cli.describing import model_fields, print_model

    model = load_classifier(model_file)
    model.require_classes()
    described, terms = model_fields(model), model.telling(top)
    if output_format is Format.JSON:
        return records.write_json(described | {"terms": terms})
    if output_format is Format.CSV:
        return records.write_csv(terms)
    print_model(model, model_file, described)
    largest = described["classes"].sort_by([("rows", "descending")])[:_MOST_CLASSES].to_pydict()
    listed: dict[object, list[str]] = {}
    for label, term in zip(terms["label"].to_pylist(), terms["term"].to_pylist(), strict=True):
        listed.setdefault(label, []).append(term)
    separator = "; " if model.KIND == "table" else ", "
    terminal.paragraph()
    columns = {
        "class": list(map(str, largest["label"])),
        "rows": [f"{rows:,}" for rows in largest["rows"]],
        "most telling": [separator.join(listed.get(label, ())) for label in largest["label"]],
    }
    terminal.table(columns, text=["class", "most telling"])
    if len(model.classes) > _MOST_CLASSES:
        terminal.paragraph(
            f"These are the {_MOST_CLASSES} largest classes; --format csv has them all."
        )
    return None
