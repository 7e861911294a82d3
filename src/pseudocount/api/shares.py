"""The part of `compare` that is about shares: long rows, a crosstab, or a table of samples."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pseudocount as pc
from pseudocount.api.studies import study_of
from pseudocount.errors import InputError, warning_once
from pseudocount.experiments.experiment import Request
from pseudocount.experiments.shares.compare import SharesQuestion, compare_shares
from pseudocount.experiments.studies import TableStudy
from pseudocount.io.feature_tables import read_feature_table
from pseudocount.io.source import Source
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.communities import Readings, read_community
from pseudocount.metrics.grouping import Grouping
from pseudocount.metrics.registry import ROLES
from pseudocount.metrics.sample_sheets import from_crosstab, is_crosstab, with_sample_sheet
from pseudocount.metrics.shares import CATEGORY, Shares
from pseudocount.report.shares import SharesReport

_METRIC_OPTIONS = (*ROLES, "take", "metrics", "guardrail", "log", "log_query")


def as_crosstab(source: Source, given: Mapping[str, Any]) -> tuple[Source, dict[str, Any]]:
    """With ``crosstab`` set to the name of its categories, if the data are one.

    The groups of `pd.crosstab` are its index.
    """
    if _names_a_metric(given) or given["samples"] is not None:
        return source, dict(given)
    by, data, noun = given["by"], source.data, CATEGORY
    if hasattr(data, "reset_index") and hasattr(data, "iloc") and data.ndim == 2:
        index = data.index
        if index.nlevels == data.columns.nlevels == 1 and (index.name or index.dtype.kind == "O"):
            noun, name = str(data.columns.name or noun), str(index.name or "group")
            if by in (None, name) and name not in data.columns:
                data = data.set_axis(list(map(str, data.columns)), axis=1)
                source, by = replace(source, data=data.copy().rename_axis(name).reset_index()), name
    source = source.rereadable() if by else source
    if not by or not is_crosstab(source, by, given.get("unit"), has_categories=noun != CATEGORY):
        return source, dict(given)
    return source, {**given, "by": by, "crosstab": noun}


def shares_answer(source: Source, given: Mapping[str, Any], request: Request) -> "pc.CompareAnswer":
    by, unit, sheet, noun = given["by"], given.get("unit"), given["samples"], given.get("crosstab")
    if sheet is not None:
        if _names_a_metric(given):
            raise InputError("With `samples=`, the table's counts are the data. Name no metric.")
        noun = CATEGORY
    for option in "log", "log_query", "lift_prior":
        if _is_given(given.get(option)):
            raise InputError(f"`{option}=` is not available with `category=`.")
    if by == given.get(CATEGORY):
        raise InputError(f"`category=` and `by=` both name {by!r}.")
    if given["table"] != "arms":
        raise InputError("Shares have one table, which is arms. Drop `table=`.")
    if unit and (request.independent or unit in (by, given.get(CATEGORY))):
        raise InputError(
            "`unit=` names the samples or users within each group, and goes without `independent=`."
        )
    design = study_of(source, {**given, "unit": None, CATEGORY: noun or given.get(CATEGORY)}).design
    (endpoint,), metric = design.endpoints, design.metrics[0]
    assert isinstance(metric, Shares)
    question = SharesQuestion(
        by, metric, request, endpoint.min_lift, bool(endpoint.lower_is_better)
    )

    def kept(rows: Source) -> Source:
        return TableStudy(design, rows).matching_rows()

    def read() -> Readings:
        independent = request.independent
        if sheet is not None:
            table = read_feature_table(source.data, source.options, "the table")
            rows = Source(_with_index(sheet), source.options)
            return with_sample_sheet(table, kept(rows), by, unit, independent=independent)
        if noun:
            return from_crosstab(kept(source), by, unit, independent=independent)
        grouping = Grouping(metric, (by,), unit=Unit(unit) if unit else None)
        return read_community(grouping, kept(source), independent=independent)

    with warning_once() as cautions:
        compared = compare_shares(read(), question)
    report = SharesReport(compared, cautions)
    labels = {
        "group": None if sheet is not None else by,
        CATEGORY: None if noun else metric.category,
    }
    return pc.CompareAnswer(report, source.template, labels)


def _names_a_metric(given: Mapping[str, Any]) -> bool:
    return any(_is_given(given.get(name)) for name in _METRIC_OPTIONS)


def _is_given(value: object) -> bool:
    return bool(value) if isinstance(value, list | tuple) else value is not None


def _with_index(sheet: Any) -> Any:
    """A pandas frame's samples may be its index."""
    is_indexed = hasattr(sheet, "reset_index") and (
        sheet.index.name or sheet.index.dtype.kind == "O"
    )
    return sheet.reset_index(drop=sheet.index.name in sheet.columns) if is_indexed else sheet
