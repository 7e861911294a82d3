"""`pseudocount.drift`."""

from dataclasses import replace
from typing import Unpack

import pseudocount as pc
from pseudocount.api.functions import public
from pseudocount.api.keywords import Data, Pictured, Several, within
from pseudocount.api.models import Given, inputs_of, opened
from pseudocount.errors import InputError


@public
def drift(
    classifier: Given,
    data: Data,
    *,
    min_distance: float = 0.1,
    text: Several = None,
    lines: bool = False,
    **options: Unpack[Pictured],
) -> "pc.Drift":
    """Which columns or words have moved since training, and what the classes' shares now seem.

    Parameters
    ----------
    data : FILE...
        New rows. They need no labels.
    min_distance : X
        Ignore differences below this Jensen-Shannon distance, from 0 to 1. The default is about
        a quarter of a standard deviation, or a new value in 2% of rows.
    lines
        The input is plain text, one to a line.
    """
    from pseudocount.classify.assessment.drift.monitor import find_drift
    from pseudocount.classify.prediction.blocks import BlockClassifier
    from pseudocount.report.drift import DriftReport

    within("min_distance", min_distance, 0, 1)
    model = opened(classifier)
    if not isinstance(model, BlockClassifier):
        raise InputError("Drift is measured for models of texts and tables, not of sequences.")
    model.require_private()
    inputs, source = inputs_of(model, data, {**options, "text": text, "lines": lines})
    wanted = inputs.wanted(labelled=False, lines=lines)
    if inputs.origin.unit and inputs.origin.header:
        wanted = replace(wanted, optional=(*wanted.optional, inputs.origin.unit))
    batches = inputs.bare(source).batches(wanted)
    found = find_drift(model, map(inputs.prepared, batches), min_distance)
    return pc.Drift(DriftReport(found), source.template)
