"""Running a classifier over labelled rows: a saved one, or one for each fold."""

import difflib
import shlex
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.classify.evaluation import Evaluation, Outcomes, truth_of
from pseudocount.classify.model import Model
from pseudocount.classify.sequence.evaluation import RankEvaluation
from pseudocount.classify.sequence.model import SequenceModel
from pseudocount.cli.inputs import Rows, Source, in_slices
from pseudocount.cli.training import Plan
from pseudocount.errors import InputError, warn
from pseudocount.files.sequences import Records

Labelled = Iterable[tuple[Rows, pa.Array]]


def judge(evaluation: Evaluation, model: Model[Any], source: Source, labelled: Labelled) -> None:
    classes = pa.array([str(label) for label in model.classes])
    for rows, labels in labelled:
        if isinstance(rows, Records):
            assert isinstance(evaluation, RankEvaluation) and isinstance(model, SequenceModel)  # noqa: PT018
            evaluation.add_reads(model, rows, labels)
            continue
        for each in in_slices(rows, len(classes)):
            scores = model.scores(source.inputs(rows[each]))
            outcomes = Outcomes.of(scores, truth_of(labels[each], classes))
            evaluation.add(labels[each], classes.take(outcomes.predicted), outcomes)


def cross_validate(evaluation: Evaluation, plan: Plan, folds: int) -> Model[Any]:
    """Deal each class's rows to the folds in turn. Returns the last fold's model."""
    batches = list(plan.source.labelled_rows(plan.rows))
    total = sum(len(rows) for rows, _ in batches)
    if folds > total:
        raise InputError(f"--folds {folds} needs at least that many rows, and there are {total}.")
    everything = pa.concat_arrays([labels for _, labels in batches])
    dealt = np.empty(total, np.int64)
    dealt[np.asarray(arrow.sort_indices(everything))] = np.arange(total) % folds

    def chosen(keep: Any) -> Labelled:
        masks = np.split(keep, np.cumsum([len(rows) for rows, _ in batches]))
        pairs = zip(batches, masks, strict=False)
        return [
            (rows.filter(mask), labels.filter(mask)) for (rows, labels), mask in pairs if mask.any()
        ]

    for fold in range(folds):
        examples = ((plan.source.inputs(rows), labels) for rows, labels in chosen(dealt != fold))
        model = plan.model(plan.settings.count(examples))
        if mistake := model.label_mistake():
            raise InputError(mistake)
        judge(evaluation, model, plan.source, chosen(dealt == fold))
    return model


def check_unseen(evaluation: Evaluation, model: Model[Any]) -> None:
    """Say when test labels are not the model's, since their rows can only be wrong."""
    if not evaluation.pairs:
        raise InputError("No row has a label. Check --label.")
    if not evaluation.unseen:
        return
    rows, (example, _) = evaluation.unseen.total(), evaluation.unseen.most_common(1)[0]
    message = (
        f"{rows:,} of {evaluation.pairs.total():,} rows have labels that the model has never seen, "
        f"such as {example[:200]!r}, so they count as wrong, and not in the log loss."
    )
    if isinstance(model, SequenceModel):
        roots = model.roots()
        if roots.isdisjoint(label.partition(";")[0] for label, _ in evaluation.pairs):
            warn(f"{message} The model's begin with {min(roots)!r}: is this another convention?")
        else:
            warn(f"{message} They may still be right at the higher ranks.")
        return
    known = {str(label).casefold(): str(label) for label in model.classes}
    close = [
        f"--relabel {shlex.quote(f'{label}={known[match]}')}"
        for label, _ in evaluation.unseen.most_common(4)
        for match in difflib.get_close_matches(label.casefold()[:200], known, 1, 0.7)
    ]
    if close:
        message += f" If they are only spelled differently, pass {' '.join(close)}"
    if rows == evaluation.pairs.total():
        raise InputError(
            message if close else f"{message} Check --label, or use --relabel OLD=NEW."
        )
    warn(message)
