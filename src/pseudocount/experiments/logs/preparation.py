"""From the keywords of `compare` to a study of a log."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pseudocount.errors import InputError
from pseudocount.experiments.design import Design
from pseudocount.experiments.endpoints import SKIP
from pseudocount.experiments.logs.events import Log
from pseudocount.experiments.logs.study import LogStudy
from pseudocount.experiments.measures import (
    RowMeasure,
    file_measures,
    is_given,
    measures_of,
)
from pseudocount.experiments.metrics_file import (
    Definition,
    MetricsFile,
    length_of,
)
from pseudocount.io.options import ReadOptions
from pseudocount.io.source import Source
from pseudocount.io.spelling import label_of
from pseudocount.metrics.lifetimes import Lifetimes
from pseudocount.metrics.registry import ROLES

_SHARED_WITH_THE_LOG = ("encoding", "decimal", "date_format", "all_rows")
"""The other keywords of reading describe one file's layout."""


def study_of(
    source: Source, file: MetricsFile | None, options: Mapping[str, Any]
) -> tuple[Design, LogStudy]:
    if not options["unit"]:
        raise InputError("`log=` needs `unit=`, the column of users that both tables have.")
    if source.scheduler:
        raise InputError("`log=` is joined on one machine. Drop `scheduler=`.")
    assigned_at, logged_at = _time_columns(options["at"])
    window = file.window if file else None
    if is_given(options["window"]):
        window = length_of("`window=`", options["window"])
    if options["over"] and not window:
        raise InputError("With `log=`, `over=` needs `window=`, so that all users have as long.")
    for each in file.definitions if file else ():
        if each.horizon and window and each.horizon > window:
            raise InputError(f"metrics.{each.name}.horizon is longer than the window.")
    measures = file_measures(file, options) if file else _measures_of_flags(options)
    measures = [replace(each, endpoint=replace(each.endpoint, fill=SKIP)) for each in measures]
    design = Design.of(options, [each.endpoint for each in measures])
    reading = {name: getattr(source.options, name) for name in _SHARED_WITH_THE_LOG}
    data = options["log"] if is_given(options["log"]) else source.data
    events = Source(data, ReadOptions(**reading, query=options["log_query"]))
    exclude = options["exclude"] if is_given(options["exclude"]) else []
    excluded = list(map(label_of, exclude if isinstance(exclude, list | tuple) else [exclude]))
    log = Log(events, options["unit"], logged_at, measures)
    return design, LogStudy(design, source, assigned_at, log, window, excluded)


def _time_columns(given: Any) -> tuple[str, str]:
    names = given if isinstance(given, list | tuple) else str(given or "").split(",")
    names = [str(name).strip() for name in names]
    if len(names) not in (1, 2) or not all(names):
        raise InputError(
            "`log=` needs `at=`: the column of times, or the assignments' and the log's with a "
            "comma between."
        )
    return names[0], names[-1]


def _measures_of_flags(options: Mapping[str, Any]) -> list[RowMeasure]:
    """With no column, `take=` counts the events themselves."""
    has_column = any(is_given(options.get(role)) for role in (*ROLES, "guardrail"))
    if options["take"] in (["any"], ["count"]) and not has_column:
        events = Definition(
            "events", options["take"][0], lower_is_better=options["lower_is_better"]
        )
        return measures_of([events], options)
    endpoints = Design.of(options).endpoints
    if any(isinstance(each.metric, Lifetimes) for each in endpoints):
        raise InputError("With `log=`, a time to an event is take = 'time' in `metrics=`.")
    return [RowMeasure(each, each) for each in endpoints]
