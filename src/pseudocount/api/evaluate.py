"""`pseudocount.evaluate`."""

from dataclasses import replace
from typing import Any, Unpack

import pseudocount as pc
from pseudocount.api.functions import public
from pseudocount.api.keywords import Data, File, Several, Training, Values, within
from pseudocount.api.models import Learned, opened, plan_like, plan_to_train
from pseudocount.errors import InputError


@public
def evaluate(
    classifier: Any = None,
    data: Data = None,
    *,
    folds: int | None = None,
    relabel: Several = None,
    cost: Values = None,
    positive: str | None = None,
    precision: float | None = None,
    coverage: float | None = None,
    each_class: bool = False,
    confidence: float | None = None,
    error_rate: float | None = None,
    novel_share: float | None = None,
    plot: File | None = None,
    report: File | None = None,
    title: str | None = None,
    **options: Unpack[Training],
) -> "pc.Evaluation":
    """A classifier's accuracy and the honesty of its probabilities, on labelled rows.

    With `folds` the classifier may be left out, and the keywords of `train` then say what to learn.

    >>> notes = {"text": ["win cash", "at noon"] * 4, "label": ["spam", "ham"] * 4}
    >>> evaluate(notes, text="text", folds=2).accuracy
    1.0

    Parameters
    ----------
    classifier : [MODEL]
        A model file. Python also takes a fitted estimator.
    data : FILE...
        Labelled data to test it on.
    folds : K
        Cross-validate in K folds: retrain, with the settings given or those of the model.
    positive : LABEL
        Give this label's average precision, ROC AUC and their curves.
    precision : P
        With `positive=`: find the threshold that reaches this precision.
    coverage : P
        Check prediction sets that should contain the true label with this probability.
    """
    from pseudocount.classify.assessment.cross_validation import LoadedExamples, cross_validate
    from pseudocount.classify.assessment.evaluation import Scores
    from pseudocount.classify.assessment.label_set_scores import LabelSetScores
    from pseudocount.classify.assessment.thresholds import Ranking
    from pseudocount.classify.data.kinds import DNA
    from pseudocount.classify.dna.evaluation import RankScores
    from pseudocount.classify.prediction.costs import Costs
    from pseudocount.classify.prediction.prediction_sets import SetCoverage
    from pseudocount.io.container import kind_of
    from pseudocount.io.source import Source, names_a_file
    from pseudocount.report.evaluation import EvaluationReport

    within("precision", precision, 0, 1)
    within("folds", folds, 2, 100)
    is_file = names_a_file(classifier) and kind_of(classifier)
    if folds and classifier is not None and not (is_file or hasattr(classifier, "fit")):
        more = Source(data).paths
        classifier, data = None, [classifier, *more] if more else classifier
    if data is None or (classifier is None and not folds):
        raise InputError("Give a model and a test file, or a training file with `folds=K`.")
    costs = Costs.of(cost)
    if classifier is None:
        if relabel:
            raise InputError("`relabel=` maps labels to those of a model, and no model was given.")
        plan = plan_to_train(data, options)
    else:
        model = opened(classifier, whole=coverage is not None).with_costs(cost)
        plan, costs = plan_like(model, data, options, relabel), model.costs
    scores = (LabelSetScores if plan.inputs.several else Scores)(
        weighted=bool(options.get("weight"))
    )
    if positive is not None:
        scores.measures.append(Ranking(str(positive), precision))
    elif precision is not None:
        raise InputError("`precision=` is for the label that `positive=` names.")
    if coverage is not None:
        scores.measures.append(SetCoverage(coverage, each_class))
    elif each_class:
        raise InputError("`each_class=` is for the sets that `coverage=` asks for.")
    if not (folds or scores.weighted):
        origin = replace(plan.inputs.origin, weight=None)
        plan = replace(plan, inputs=replace(plan.inputs, origin=origin))
    if not folds:
        if options.get("unit") or options.get("over"):
            raise InputError("`unit=` and `over=` say how to make folds, and go with `folds=K`.")
        origin = replace(plan.inputs.origin, unit=None, over=None)
        plan = replace(plan, inputs=replace(plan.inputs, origin=origin))
    given = {"confidence": confidence, "error_rate": error_rate, "novel_share": novel_share}
    of_reads: dict[str, Any] = {name: each for name, each in given.items() if each is not None}
    if plan.inputs.kind == DNA:
        if scores.measures or scores.weighted:
            raise InputError("`positive=`, `coverage=` and `weight=` are not for sequences.")
        scores = RankScores(**of_reads)
    elif of_reads:
        raise InputError(
            f"`{min(of_reads)}=` is for sequences, and this is a {plan.inputs.kind} model."
        )
    if folds:
        examples = LoadedExamples(plan.examples(), "`folds=`")
        if costs and classifier is None and not plan.inputs.several:
            costs = Costs.of(cost, examples.classes())

        def trained(some: Any) -> Learned:
            model = plan.model(plan.settings.count(some))
            return model.with_costs(costs.by_label, any_labels=True)  # a fold may lack a class

        model = cross_validate(scores, examples, folds, trained)
    else:
        for batch, labels in plan.examples():
            scores.add_batch(model, batch, labels)
    scores.check_unseen(model)
    return pc.Evaluation(EvaluationReport(scores, model, folds), plan.source.template)
