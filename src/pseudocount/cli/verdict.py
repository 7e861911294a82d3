"""An evaluation as a person reads it."""

from typing import Any

import pyarrow as pa

from pseudocount.analysis.wording import Summary, Table, compact, shortened
from pseudocount.classify.evaluation import Evaluation
from pseudocount.classify.model import Model
from pseudocount.classify.sequence.evaluation import RankEvaluation, shared_ranks
from pseudocount.cli.describing import name_of

_MOST_CLASSES = 30
_MOST_CONFUSIONS = 5


def evaluation_fields(evaluation: Evaluation) -> dict[str, Any]:
    ranks = {"ranks": evaluation.by_rank()} if isinstance(evaluation, RankEvaluation) else {}
    tables = {
        "classes": evaluation.by_class(),
        "confusions": evaluation.confusions(),
        "reliability": evaluation.reliability(),
    }
    return {**evaluation.figures(), **ranks, **tables}


def summarise(fields: dict[str, Any], model: Model[Any], folds: int | None) -> Summary:
    sentence = (
        f"{f'In {folds}-fold cross-validation the' if folds else 'The'} {name_of(model)} "
        f"is right on {fields['accuracy']:.1%} of {fields['rows']:,} rows "
        f"(macro F1 {fields['macro_f1']:.3f}, log loss {_share(fields['log_loss'])}). "
        f"Its probabilities are off by {fields['ece']:.1%} on average."
    )
    notes = []
    if "ranks" in fields:
        sentence += (
            f" At confidence {fields['confidence']:g} it calls {fields['called']:.1%} of "
            "the reads to the end of their lineage, and "
            f"{_share(100 * fields['right_when_called'], 1)}% of those are right."
        )
        tables = [_table(fields["ranks"])]
    else:
        classes = fields["classes"]
        if len(classes) > _MOST_CLASSES:
            notes.append(
                f"The table has the {_MOST_CLASSES} classes of lowest F1; "
                f"--format json has all {len(classes):,}."
            )
            classes = classes.sort_by("f1")[:_MOST_CLASSES]
        tables = [_table(classes)]
    if len(fields["confusions"]):
        mistakes = fields["confusions"][:_MOST_CONFUSIONS]
        tables.append(
            _table(
                _from_fork(mistakes) if "ranks" in fields else mistakes, "The commonest mistakes:"
            )
        )
    prior = (
        f"a pseudocount of {compact(model.alpha)}."
        if model.alpha
        else "tuned on leave-one-out scores."
    )
    return Summary("Evaluation", sentence, tables, prior, notes)


def _from_fork(mistakes: pa.Table) -> pa.Table:
    """With each pair of lineages cut to where they part."""
    rows = mistakes.to_pylist()
    for row in rows:
        true, predicted = row["label"].split(";"), row["predicted"].split(";")
        fork = shared_ranks(true[:-1], predicted[:-1])
        row.update(label=";".join(true[fork:]), predicted=";".join(predicted[fork:]))
    return pa.Table.from_pylist(rows)


def _share(value: float, decimals: int = 3) -> str:
    return f"{value:.{decimals}f}" if value == value else "-"


def _table(table: pa.Table, caption: str = "") -> Table:
    def cell(value: str | float) -> str:
        if isinstance(value, str):
            return shortened(value)
        return f"{value:,}" if isinstance(value, int) else _share(value)

    columns = {
        heading.replace("_", " "): list(map(cell, cells))
        for heading, cells in table.to_pydict().items()
    }
    return Table(columns, ["label", "predicted"], caption)
