"""`pseudocount.predict`."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Unpack

from pseudocount.api.functions import presented
from pseudocount.api.keywords import Data, Reading, Several, within
from pseudocount.api.models import Given, opened
from pseudocount.errors import InputError


class Predictions(NamedTuple):
    tables: Iterator[Any]
    """Made as they are asked for."""
    template: Any
    of_reads: bool


def _collected(found: Predictions) -> Any:
    import pyarrow as pa

    from pseudocount.io.frames import frame_like

    return frame_like(pa.concat_tables(found.tables, promote_options="permissive"), found.template)


@presented(_collected)
def predict(
    classifier: Given,
    data: Data,
    *,
    top: int = 1,
    min_probability: float = 0,
    coverage: float | None = None,
    class_shares: Data = None,
    positive: str | None = None,
    threshold: float | None = None,
    known: bool = False,
    keep: Several = None,
    text: Several = None,
    lines: bool = False,
    confidence: float | None = None,
    scheduler: str | None = None,
    **options: Unpack[Reading],
) -> Predictions:
    """Each row's label and its probability, in order, as a frame like `data`.

    For texts or reads, `data` may also be a list or a column of them.

    >>> import pseudocount as pc
    >>> spam = pc.TextClassifier().fit(["win cash now", "lunch at noon"], ["spam", "ham"])
    >>> predict(spam, {"text": ["Cash!", "Hello"]}, min_probability=0.51)["label"]
    ['spam', None]

    Parameters
    ----------
    top : K
        Give the K likeliest labels.
    min_probability : P
        Leave the label empty below this, or where the model knows nothing of the input.
    class_shares : FILE
        Each label and its share where the model is used. Python also takes a dict.
    positive : LABEL
        Give this label's probability too.
    threshold : P
        Choose the `positive=` label from this probability up; or any label, if rows have several.
    known
        Give the share of each input's words or cells that the model knows.
    keep : COL
        An input column to copy to the output.
    lines
        The input is plain text, one to a line.
    """
    from pseudocount.classify.blocks import BlockClassifier
    from pseudocount.classify.class_shares import read_shares, shift_for
    from pseudocount.classify.dna.calls import Caller
    from pseudocount.classify.dna.model import DEFAULT_CONFIDENCE, DnaClassifier
    from pseudocount.classify.inputs import Inputs
    from pseudocount.classify.prediction_sets import PredictionSets
    from pseudocount.classify.predictions import Labeller

    within("threshold", threshold, 0, 1)
    within("top", top, 1)
    within("min_probability", min_probability, 0, 1)
    model = opened(classifier)
    named = {"keep": keep, "text": text, "lines": lines, "scheduler": scheduler}
    inputs, source = Inputs.of(model, data, {**options, **named})
    label: Caller | Labeller
    if isinstance(model, DnaClassifier):
        if top > 1 or min_probability or keep:
            raise InputError(
                "`top=`, `min_probability=` and `keep=` are not for sequences. Use `confidence=`."
            )
        label = Caller(model, DEFAULT_CONFIDENCE if confidence is None else confidence)
    else:
        assert isinstance(model, BlockClassifier)
        if confidence is not None:
            raise InputError("`confidence=` is for sequences. Use `min_probability=`.")
        shift = (
            None
            if class_shares is None
            else shift_for(read_shares(class_shares, source.options), model)
        )
        sets = (
            None if coverage is None else PredictionSets(model.left_out_probabilities(), coverage)
        )
        label = Labeller(
            model, list(inputs.keep), top, min_probability, shift, sets, known, positive, threshold
        )
    if lines and inputs.keep.keys() - set(inputs.origin.inputs):
        raise InputError(
            f"With `lines=`, the only column to `keep=` is {inputs.origin.inputs[0]!r}."
        )
    wanted = inputs.wanted(labelled=False, lines=lines)
    tables = inputs.bare(source).map(lambda some: label(map(inputs.prepared, some)), wanted)
    return Predictions(tables, source.template, isinstance(label, Caller))
