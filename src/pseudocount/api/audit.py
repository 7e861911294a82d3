"""`pseudocount.audit`."""

from typing import Unpack

import pseudocount as pc
from pseudocount.api.functions import public
from pseudocount.api.keywords import Data, Labelled, Several, within
from pseudocount.api.models import Given, inputs_of, opened


@public
def audit(
    classifier: Given,
    data: Data,
    *,
    top: int | None = None,
    relabel: Several = None,
    **options: Unpack[Labelled],
) -> "pc.Audit":
    """The training rows whose labels are most in doubt, each scored as if it had never been seen.

    Parameters
    ----------
    data : FILE...
        The rows that it was trained on.
    top : N
        List the N most suspect rows. By default, up to 100 for which another label is likelier.
    """
    from pseudocount.classify.assessment import audit
    from pseudocount.classify.dna.audit import reference_judge
    from pseudocount.classify.prediction.blocks import BlockClassifier
    from pseudocount.report.audit import AuditReport

    within("top", top, 1)
    model = opened(classifier)
    model.require_private()
    inputs, source = inputs_of(model, data, options)
    inputs = inputs.relabelling(relabel, model.classes)
    examples = inputs.examples(audit.numbered(source.batches(inputs.wanted())))
    if isinstance(model, BlockClassifier):
        judge, examples = audit.block_judge(model, inputs.origin, examples)
    else:
        judge = reference_judge(model)
    found = audit.audit(judge, inputs, examples, top)
    return pc.Audit(AuditReport(found), source.template)
