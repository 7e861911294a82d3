"""``pseudocount fetch``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, flags_of


@flags_of(pc.fetch)
def fetch(call: Call) -> None:
    """Download the sentence encoder that a model was trained with."""
    print(call())
