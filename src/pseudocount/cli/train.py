"""``pseudocount train``."""

from typing import Annotated

from typer import Option

from pseudocount.cli import terminal
from pseudocount.cli.flags import Files, Format, OutputFormat, Scheduler, reads_files
from pseudocount.cli.model_flags import NoSample, Output, Training, check_output, trains
from pseudocount.errors import InputError
from pseudocount.files.options import ReadOptions


@reads_files
@trains
def train(
    files: Files,
    output: Output,
    *,
    any_labels: Annotated[
        bool,
        Option("--any-labels", help="Allow a single class, as in a shard, or one row a class."),
    ] = False,
    no_sample: NoSample = False,
    scheduler: Scheduler = None,
    output_format: OutputFormat = Format.TABLE,
    training: Training,
    reading: ReadOptions,
) -> None:
    """Learn a classifier from labelled texts, table rows or DNA.

    With --text it is a text classifier, given FASTA a sequence classifier, and otherwise a table
    classifier on all the other columns.
    """
    from pseudocount.cli.describing import report_model
    from pseudocount.cli.training import plan

    check_output(output, [*files, *filter(None, [training.taxonomy])])
    with terminal.progress("Training", files) as progress:
        planned = plan(files, training, reading, progress)
        model = planned.model(planned.count(files, scheduler))
        if not any_labels and (mistake := model.label_mistake()):
            raise InputError(f"{mistake} To train all the same, pass --any-labels.")
        model.warn_of_slips()
        model = model.without_sample() if no_sample else model
        model.save(output)
    report_model(model, output, output_format)
