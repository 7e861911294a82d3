"""`pseudocount.inspect`."""

import pseudocount as pc
from pseudocount.api.functions import public
from pseudocount.api.keywords import within
from pseudocount.api.models import Given, opened


@public
def inspect(classifier: Given, *, top: int = 8) -> "pc.Description":
    """A classifier's settings, size and leave-one-out figures, and each class's most telling terms.

    Parameters
    ----------
    top : K
        Terms to list for each class.
    """
    from pseudocount.classify.prediction.blocks import LISTED_TERMS
    from pseudocount.report.model import ModelReport

    within("top", top, 1)
    model = opened(classifier, whole=top > LISTED_TERMS)
    model.require_classes()
    name = type(classifier).__name__ if hasattr(classifier, "fit") else str(classifier)
    return pc.Description(ModelReport(model, name, model.top_terms(top)))
