"""`pseudocount.update`, `forget` and `merge`: stats add and subtract."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, Unpack

from pseudocount.api.functions import presented
from pseudocount.api.keywords import Data, File, Labelled, Several
from pseudocount.api.models import (
    Given,
    Learned,
    check_output,
    estimator,
    hold,
    inputs_of,
    opened,
    saved,
)


class Changing(Labelled, total=False):
    output: File | None
    relabel: Several
    no_sample: bool


@presented(estimator)
def update(classifier: Given, data: Data, **options: Unpack[Changing]) -> Learned:
    """A new estimator that has also learned these rows, with any new words and classes.

    A model file is changed in place, unless there is an `output`. An estimator is left as it is.
    """

    def learn(model: Learned, examples: Any) -> Learned:
        model = model.learning(examples)
        model.warn_of_slips()
        return model

    return _changed(classifier, data, options, learn)


@presented(estimator)
def forget(classifier: Given, data: Data, **options: Unpack[Changing]) -> Learned:
    """A new estimator, exactly as if it had never seen these rows.

    A model file is changed in place, unless there is an `output`. An estimator is left as it is.
    """

    def unlearn(model: Learned, examples: Any) -> Learned:
        return model.forgetting(model.counting.count(examples, model.cutoff))

    return _changed(classifier, data, options, unlearn)


@presented(estimator)
def merge(
    classifiers: Sequence[Given], *, output: File | None = None, no_sample: bool = False
) -> Learned:
    """The estimator that all the rows of these would have given.

    Parameters
    ----------
    classifiers : MODEL...
        Model files. Python also takes fitted estimators.
    """
    check_output(output)
    hold(output)
    model = reduce(lambda total, other: total.merged(other), map(opened, classifiers))
    model.warn_of_slips()
    return saved(model, output, no_sample)


def _changed(
    given: Any, data: Data, options: Mapping[str, Any], change: Callable[[Learned, Any], Learned]
) -> Learned:

    output = options.get("output") or (None if hasattr(given, "fit") else given)
    check_output(options.get("output"))
    hold(output)
    model = opened(given)
    inputs, source = inputs_of(model, data, options)
    inputs = inputs.relabelling(options.get("relabel"), model.classes)
    changed = change(model, inputs.examples(source.batches(inputs.wanted())))
    return saved(changed, output, options.get("no_sample", False))
