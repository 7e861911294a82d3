"""`pseudocount.update`, `forget` and `merge`: stats add and subtract."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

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

if TYPE_CHECKING:
    from pseudocount.classify.data.kinds import Examples
    from pseudocount.io.seen_inputs import Fingerprints


class Changing(Labelled, total=False):
    output: File | None
    relabel: Several
    no_sample: bool


@presented(estimator)
def update(
    classifier: Given, data: Data, *, again: bool = False, **options: Unpack[Changing]
) -> Learned:
    """A new estimator that has also learned these rows, with any new words and classes.

    A model file is changed in place, unless there is an `output`. An estimator is left as it is.
    An input that the model has already learned is refused.
    """
    change = _Change.of(classifier, data, options)
    model = change.model.learning(change.examples)
    if not again:
        model.seen_inputs.refuse_repeats(change.found.in_any_order(), "The model")
    model = model.with_fingerprints(change.found.in_any_order().values())
    model.warn_of_slips()
    return saved(model, change.output, options.get("no_sample", False))


@presented(estimator)
def forget(classifier: Given, data: Data, **options: Unpack[Changing]) -> Learned:
    """A new estimator, exactly as if it had never seen these rows.

    A model file is changed in place, unless there is an `output`. An estimator is left as it is.
    """
    change = _Change.of(classifier, data, options)
    counted = change.model.counting.count(change.examples, change.model.cutoff)
    model = change.model.forgetting(counted, change.found.in_any_order().values())
    return saved(model, change.output, options.get("no_sample", False))


@presented(estimator)
def merge(
    classifiers: Sequence[Given],
    *,
    output: File | None = None,
    no_sample: bool = False,
    again: bool = False,
) -> Learned:
    """The estimator that all the rows of these would have given. Shared inputs are refused.

    Parameters
    ----------
    classifiers : MODEL...
        Model files. Python also takes fitted estimators.
    """
    check_output(output)
    hold(output)

    def merged(total: Learned, other: Learned) -> Learned:
        both = total.merged(other)
        if not again:
            total.refuse_overlap(other)
        return both

    model = reduce(merged, map(opened, classifiers))
    model.warn_of_slips()
    return saved(model, output, no_sample)


class _Change(NamedTuple):
    """A model, and the rows to add to it or take from it."""

    model: Learned
    examples: "Examples"
    found: "Fingerprints"
    """Filled as the examples are read."""
    output: File | None

    @classmethod
    def of(cls, given: Any, data: Data, options: Mapping[str, Any]) -> Self:
        from pseudocount.classify.data.fingerprinted import fingerprinted
        from pseudocount.io.seen_inputs import Fingerprints

        output = options.get("output") or (None if hasattr(given, "fit") else given)
        check_output(options.get("output"))
        hold(output)
        model, found = opened(given), Fingerprints()
        model.require_private()
        inputs, source = inputs_of(model, data, options)
        inputs = inputs.relabelling(options.get("relabel"), model.classes)
        examples = inputs.examples(source.batches(inputs.wanted()))
        examples = fingerprinted(
            examples, found, model.kind, model.origin, by_file=bool(source.paths)
        )
        return cls(model, examples, found, output)
