"""`pseudocount.explain`."""

from typing import Unpack

import pseudocount as pc
from pseudocount.api.functions import public
from pseudocount.api.keywords import Data, Reading, Several, within
from pseudocount.api.models import Given, inputs_of, opened


@public
def explain(
    classifier: Given,
    data: Data,
    *,
    row: int = 1,
    top: int | None = None,
    text: Several = None,
    positive: str | None = None,
    **options: Unpack[Reading],
) -> "pc.Explanation":
    """Each word's or column's share of the log odds between the two leading classes.

    Parameters
    ----------
    data : INPUT...
        A text, a sequence, COLUMN=VALUE pairs, or a file. Python also takes a dict or a frame.
    row : N
        Which of a file's rows of data.
    positive : LABEL
        Explain this label, and not the leading one.
    top : K
        List the K largest contributions, and sum the rest. The command's table shows 12 by default.
    """

    within("row", row, 1)
    within("top", top, 1)
    model = opened(classifier, whole=False)
    if getattr(model.settings, "has_vectors", False):
        model = opened(classifier)  # for the nearest training rows
    inputs, source = inputs_of(model, data, {**options, "text": text})
    found = model.explain(inputs.one_row(source, row), positive)
    return found if top is None else found.shortened(top)
