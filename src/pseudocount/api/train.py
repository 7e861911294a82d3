"""`pseudocount.train`."""

from dataclasses import replace
from typing import Unpack

from pseudocount.api.functions import presented
from pseudocount.api.keywords import Data, File, Training, Values
from pseudocount.api.models import Learned, check_output, estimator, plan_to_train, saved
from pseudocount.errors import InputError


@presented(estimator)
def train(
    data: Data,
    *,
    output: File | None = None,
    cost: Values = None,
    any_labels: bool = False,
    no_sample: bool = False,
    scheduler: str | None = None,
    **options: Unpack[Training],
) -> Learned:
    """An estimator that has learned from labelled texts, table rows or DNA.

    With `text` alone it is a `TextClassifier`, given FASTA a `SequenceClassifier`, and otherwise
    a `TableClassifier`.

    >>> notes = {"note": ["win cash now", "lunch at noon"], "label": ["spam", "ham"]}
    >>> train(notes, text="note").predict(["Cash!"]).tolist()
    ['spam']

    Parameters
    ----------
    any_labels
        Allow a single class, as in a shard, one row a class, or labels that look like amounts.
    """

    check_output(output)
    plan = plan_to_train(data, {**options, "scheduler": scheduler})
    plan = replace(plan, inputs=replace(plan.inputs, typed=not plan.source.paths))
    model = plan.trained()
    if not any_labels and (mistake := model.label_mistake()):
        raise InputError(f"{mistake} To train all the same, pass `any_labels=True`.")
    model = model.with_costs(cost, any_labels=any_labels)
    model.warn_of_slips()
    return saved(model, output, no_sample)
