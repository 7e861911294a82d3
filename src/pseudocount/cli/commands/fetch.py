"""``pseudocount fetch``."""

import pseudocount as pc
from pseudocount.cli.flags import Call, flags_of


@flags_of(pc.fetch, common="revision")
def fetch(call: Call) -> None:
    """Download the sentence encoder that a model was trained with.

    \b
    pseudocount fetch Xenova/all-MiniLM-L6-v2
    """
    print(call())
