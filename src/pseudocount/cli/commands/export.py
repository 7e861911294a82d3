"""``pseudocount export``."""

import pseudocount as pc
from pseudocount.cli import terminal
from pseudocount.cli.flags import Call, flags_of


@flags_of(pc.export, "output", common="output")
def export(call: Call) -> None:
    """Write a folder that predicts with only NumPy: the model, and scorer.py.

    \b
    pseudocount export topics.model -o served
    """
    from pseudocount.scorer import MODEL_FILE

    folder = call()
    terminal.show(terminal.paragraph(f"Wrote {folder / MODEL_FILE} and {folder / 'scorer.py'}."))
