"""``pseudocount update``, ``forget`` and ``merge``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, Format, Output, flags_of
from pseudocount.cli.output import print_model


@flags_of(pc.update)
def update(call: Call, output_format: Output = Format.TABLE) -> None:
    """Teach a model more rows, with any new words and classes. In place, without -o."""
    print_model(call, output_format)


@flags_of(pc.forget)
def forget(call: Call, output_format: Output = Format.TABLE) -> None:
    """Take rows back out of a model, exactly. In place, without -o."""
    print_model(call, output_format)


@flags_of(pc.merge, "output")
def merge(call: Call, output_format: Output = Format.TABLE) -> None:
    """Combine models into the one that all their rows would have given."""
    print_model(call, output_format)
