"""``pseudocount update`` and ``pseudocount forget``, which differ only in sign."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pseudocount.cli import terminal
from pseudocount.cli.flags import Command, Files, Format, OutputFormat, reads_files
from pseudocount.cli.model_flags import (
    Label,
    ModelFile,
    NoSample,
    Relabel,
    Taxonomy,
    Text,
    check_output,
)
from pseudocount.files.options import ReadOptions


def _changing(name: str, description: str) -> Command:
    def change(
        model_file: ModelFile,
        files: Files,
        *,
        output: Annotated[
            Path | None,
            Option("--output", "-o", metavar="MODEL", help="Write here, and not in place."),
        ] = None,
        label: Label = None,
        text: Text = None,
        taxonomy: Taxonomy = None,
        relabel: Relabel = None,
        no_sample: NoSample = False,
        output_format: OutputFormat = Format.TABLE,
        reading: ReadOptions,
    ) -> None:
        from pseudocount.classify.registry import load_classifier
        from pseudocount.cli.describing import report_model
        from pseudocount.cli.inputs import Source, renamings
        from pseudocount.files.atomic import locked

        output = output or model_file
        check_output(output, files)
        with locked(output), terminal.progress("Counting", files) as progress:
            model = load_classifier(model_file)
            typed = {str(each): each for each in model.classes}
            renamed = {
                old: typed[str(new)] for old, new in renamings(relabel, model.classes).items()
            }
            source = Source.for_model(model, reading, text, label, relabel=typed | renamed)
            examples = source.with_taxonomy(taxonomy).examples(source.rows(files, progress))
            if name == "update":
                model = model.updated(model.settings.count(examples))
                model.warn_of_slips()
            else:
                model = model.forgetting(model.settings.count(examples, model.cutoff))
            model = model.without_sample() if no_sample else model
            model.save(output)
        report_model(model, output, output_format)

    change.__name__, change.__doc__ = name, description
    return reads_files(change)


update = _changing("update", "Teach a model more rows, with any new words and classes.")
forget = _changing("forget", "Take rows back out of a model, exactly as if it had never seen them.")
