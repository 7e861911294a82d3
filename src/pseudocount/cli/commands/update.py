"""``pseudocount update``, ``forget`` and ``merge``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_model


@flags_of(pc.update, common="output relabel output_format")
def update(call: Call, output_format: Output = Format.TABLE) -> None:
    """Add training rows to a model, with any new words and classes.

    The model file is overwritten, unless -o names another.

    \b
    pseudocount update topics.model this-week.csv
    """
    print_model(call, output_format)


@flags_of(pc.forget, common="output relabel output_format")
def forget(call: Call, output_format: Output = Format.TABLE) -> None:
    """Remove training rows from a model.

    The model file is overwritten, unless -o names another.

    \b
    pseudocount forget topics.model withdrawn.csv
    """
    print_model(call, output_format)


@flags_of(pc.merge, "output", common="output output_format")
def merge(call: Call, output_format: Output = Format.TABLE) -> None:
    """Combine models, as if one had been trained on all their rows.

    \b
    pseudocount merge north.model south.model -o all.model
    """
    print_model(call, output_format)
