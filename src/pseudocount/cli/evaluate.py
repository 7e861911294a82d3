"""``pseudocount evaluate``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pseudocount.cli import terminal
from pseudocount.cli.flags import Format, OutputFormat, Plot, Report, reads_files
from pseudocount.cli.model_flags import Confidence, Relabel, Training, trains
from pseudocount.errors import InputError
from pseudocount.files.options import ReadOptions


@reads_files
@trains
def evaluate(
    paths: Annotated[
        list[str],
        Argument(metavar="[MODEL] FILE...", help="A model, and labelled data to test it on."),
    ],
    *,
    folds: Annotated[
        int | None,
        Option(
            min=2,
            max=100,
            metavar="K",
            help="Cross-validate: train afresh, with the flags of train or the settings of MODEL.",
        ),
    ] = None,
    relabel: Relabel = None,
    confidence: Confidence = None,
    plot: Plot = None,
    report: Report = None,
    output_format: OutputFormat = Format.TABLE,
    training: Training,
    reading: ReadOptions,
) -> None:
    """Measure a model's accuracy and the honesty of its probabilities."""
    import pyarrow as pa

    from pseudocount.classify.evaluation import Evaluation
    from pseudocount.classify.registry import load_classifier
    from pseudocount.classify.sequence.evaluation import RankEvaluation
    from pseudocount.cli import judging, records, showing, verdict
    from pseudocount.cli.inputs import SEQUENCE, Source, renamings
    from pseudocount.cli.training import Plan, plan
    from pseudocount.files.container import is_model_file
    from pseudocount.plots.evaluation import draw_evaluation

    showing.check_pictures(plot, report)
    has_model = not folds or is_model_file(paths[0])
    files = paths[has_model:]
    if not files:
        raise InputError("Give a model and a test file, or a training file with --folds K.")
    with terminal.progress("Evaluating", files) as progress:
        if has_model:
            if replace(training, label=None, text=None, taxonomy=None) != Training():
                raise InputError(
                    "The model's settings are fixed. To try others, drop MODEL and use --folds K."
                )
            model = load_classifier(Path(paths[0]))
            renamed = renamings(relabel, model.classes)
            source = Source.for_model(
                model, reading, training.text, training.label, relabel=renamed
            )
            source = source.with_taxonomy(training.taxonomy)
            planned = Plan(source, model.settings, source.rows(files, progress))
        else:
            planned = plan(files, training, reading, progress)
        evaluation = Evaluation()
        if planned.source.kind == SEQUENCE:
            evaluation = (
                RankEvaluation() if confidence is None else RankEvaluation(confidence=confidence)
            )
        if folds:
            model = judging.cross_validate(evaluation, planned, folds)
        else:
            judging.judge(evaluation, model, source, source.labelled_rows(planned.rows))
    judging.check_unseen(evaluation, model)
    fields = verdict.evaluation_fields(evaluation)
    summary = verdict.summarise(fields, model, folds)
    showing.save_pictures(plot, report, summary, lambda: draw_evaluation(evaluation))
    if output_format is Format.JSON:
        records.write_json(fields)
    elif output_format is Format.CSV:
        records.write_csv(pa.Table.from_pylist([evaluation.figures()]))
    else:
        showing.print_summary(summary)
