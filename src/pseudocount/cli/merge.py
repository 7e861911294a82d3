"""``pseudocount merge``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from pseudocount.cli.flags import Format, OutputFormat
from pseudocount.cli.model_flags import NoSample, Output, check_output


def merge(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Model files.")],
    output: Output,
    no_sample: NoSample = False,
    output_format: OutputFormat = Format.TABLE,
) -> None:
    """Combine models into the one that all their rows would have given."""
    from functools import reduce

    from pseudocount.classify.registry import load_classifier
    from pseudocount.cli.describing import report_model
    from pseudocount.files.atomic import locked

    check_output(output, [])
    with locked(output):
        model = reduce(lambda total, other: total.merged(other), map(load_classifier, models))
        model.warn_of_slips()
        model = model.without_sample() if no_sample else model
        model.save(output)
    report_model(model, output, output_format)
