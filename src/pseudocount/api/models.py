"""Classifiers on their way in and out of the functions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pseudocount as pc
from pseudocount.api.keywords import Data, File
from pseudocount.api.reading import from_keywords, source_of
from pseudocount.errors import InputError
from pseudocount.io.atomic import transaction

if TYPE_CHECKING:
    from pseudocount.classify.data.inputs import Inputs
    from pseudocount.classify.prediction.model import Classifier
    from pseudocount.classify.training import TrainingPlan
    from pseudocount.io.source import Source

Learned: TypeAlias = "Classifier[Any]"
Fitted: TypeAlias = "pc.TextClassifier | pc.TableClassifier | pc.SequenceClassifier"
Given: TypeAlias = "File | Fitted"


def opened(given: Any, whole: bool = True) -> Learned:
    """The classifier in a file or an estimator. Unless `whole`, it need only predict."""
    from pseudocount.classify.registry import load_classifier

    model: Learned = given._model if hasattr(given, "fit") else load_classifier(given, whole)
    return model


def inputs_of(model: Learned, data: Data, options: Mapping[str, Any]) -> "tuple[Inputs, Source]":
    """Where a model's inputs are in the data."""
    from pseudocount.classify.data.inputs import Inputs
    from pseudocount.classify.data.roles import Roles

    return Inputs.of(model, source_of(data, options), from_keywords(Roles, options))


def plan_to_train(data: Data, options: Mapping[str, Any]) -> "TrainingPlan":
    from pseudocount.classify.choices import Choices
    from pseudocount.classify.data.roles import Roles
    from pseudocount.classify.training import TrainingPlan

    roles, choices = from_keywords(Roles, options), from_keywords(Choices, options)
    return TrainingPlan.of(source_of(data, options), roles, choices)


def plan_like(
    model: Learned, data: Data, options: Mapping[str, Any], relabel: Sequence[str] | None
) -> "TrainingPlan":
    from pseudocount.classify.choices import Choices
    from pseudocount.classify.data.roles import Roles
    from pseudocount.classify.training import TrainingPlan

    if from_keywords(Choices, options).made():
        raise InputError(
            "The model's settings are fixed. To try others, drop the model and use `folds=K`."
        )
    roles = from_keywords(Roles, options)
    return TrainingPlan.like(model, source_of(data, options), roles, relabel)


def opened_or_trained(
    given: Any, taxonomy: File | None, primers: str | None, whole: bool
) -> Learned:
    """The same, but a file of reference sequences is learned on the spot."""
    if not hasattr(given, "fit") and _holds_sequences(given):
        plan = plan_to_train(given, {"taxonomy": taxonomy, "primers": primers})
        model = plan.trained()
        if mistake := model.label_mistake():
            raise InputError(mistake)
        model.warn_of_slips(thorough=False)
        return model
    for name, value in ("taxonomy", taxonomy), ("primers", primers):
        if value is not None:
            raise InputError(f"`{name}=` goes with a reference's FASTA, in place of the model.")
    return opened(given, whole)


def _holds_sequences(path: File) -> bool:
    from pseudocount.io.container import kind_of
    from pseudocount.io.readers.sequences import holds_sequences
    from pseudocount.io.streams import open_bytes

    if not Path(path).is_file() or kind_of(path):
        return False
    with suppress(InputError), open_bytes(str(path)) as stream:
        return holds_sequences(stream, "utf-8")
    return False


def estimator(model: Learned) -> Fitted:
    from pseudocount.estimators.classifiers import ESTIMATORS

    return ESTIMATORS[model.kind]._holding(model)


def saved(model: Learned, output: File | None, no_sample: bool) -> Learned:
    from pseudocount.classify.registry import as_shared

    model = as_shared(model) if no_sample else model
    if output:
        model.save(output)
    return model


def check_output(output: File | None) -> None:
    """Refuse, before any work is done, a model file that could not or should not be written."""
    from pseudocount.io.pairs import refuse_to_overwrite

    if output is None:
        return
    path, named = Path(output), f"`output={str(output)!r}`"
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{named}: name a file in a folder that exists.")
    refuse_to_overwrite(path, named)


def hold(output: File | None) -> None:
    """Keep other writers from a model file, from reading it until it is replaced."""
    if output is not None:
        with transaction() as pending:
            pending.lock(output)
