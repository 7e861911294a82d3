"""From the keywords that `compare` and `plan` share to a study: a design, with its data."""

import os
from collections.abc import Mapping
from typing import Any

from pseudocount.api.metric_flags import as_list, metrics_of
from pseudocount.api.metrics_file import read_metrics
from pseudocount.api.reading import source_of
from pseudocount.errors import InputError, warn
from pseudocount.experiments.design import Design
from pseudocount.experiments.endpoints import Endpoint, Setting
from pseudocount.experiments.studies import Study, TableStudy
from pseudocount.io.source import Source, refuse_repeats
from pseudocount.io.spelling import label_of
from pseudocount.metrics.windows import Window

_SHARED_WITH_THE_LOG = ("encoding", "decimal", "date_format", "all_rows")
"""The other keywords of reading describe one file's layout."""


def study_of(source: Source, options: Mapping[str, Any]) -> Study:
    has_log = bool(_logs(options.get("log")) or options.get("log_query"))
    for option in "at", "window", "as_of":
        if options.get(option) is not None and not has_log:
            raise InputError(f"`{option}=` is about the times of events, so it needs `log=`.")
    design = _design(options, has_log, source.options.date_format)
    return _log_study(design, source, options) if has_log else TableStudy(design, source)


def _design(options: Mapping[str, Any], has_log: bool, date_format: str | None) -> Design:
    file = read_metrics(options.get("metrics"))
    if file.window and not has_log:
        warn("The metrics file's window is for `log=`. Without one, every row counts.")
    window = file.window if options.get("window") is None else Window.of(options["window"])
    setting = Setting(bool(options.get("unit")), has_log, window if has_log else None, date_format)
    if options.get("cumulative") and options.get("per_period"):
        raise InputError("Give `cumulative=` or `per_period=`, not both.")
    cumulative = False if options.get("per_period") else options.get("cumulative") or None
    return Design(
        options["by"],
        tuple(
            Endpoint.of(name, metric, setting, is_named=name in file.metrics)
            for name, metric in metrics_of(options, file.metrics).items()
        ),
        unit=options.get("unit"),
        within=options.get("within"),
        over=options.get("over"),
        excluded=tuple(dict.fromkeys(map(label_of, as_list(options.get("exclude"))))),
        cumulative=cumulative,
    )


def _log_study(design: Design, source: Source, options: Mapping[str, Any]) -> Study:
    from pseudocount.experiments.logs.events import Log
    from pseudocount.experiments.logs.study import LogStudy
    from pseudocount.io.present import present

    if not design.unit:
        raise InputError("`log=` needs `unit=`, the column of users that both tables have.")
    if source.scheduler:
        raise InputError("`log=` is joined on one machine. Drop `scheduler=`.")
    if design.cumulative:
        raise InputError("A log holds events, not running totals. Drop `cumulative=`.")
    assigned_at, logged_at = _time_columns(options.get("at"))
    reading = {name: options.get(name) for name in _SHARED_WITH_THE_LOG}
    reading["query"] = options.get("log_query")
    sources = [source_of(data, reading) for data in _logs(options.get("log")) or [source.data]]
    now = round(present(options.get("as_of")) * 1e6)
    log = Log(sources, design.unit, logged_at, design.endpoints, now)
    return LogStudy(design, source, assigned_at, log)


def _logs(given: Any) -> list[Any]:
    """The data of each source. Files are read together, and frames one after another."""
    if not isinstance(given, list | tuple):
        return [] if given is None else [given]
    refuse_repeats(given)
    are_files = all(map(_is_path, given))
    return [given] if given and are_files else list(given)


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _time_columns(given: Any) -> tuple[str, str]:
    names = given if isinstance(given, list | tuple) else str(given or "").split(",")
    names = [str(name).strip() for name in names]
    if len(names) not in (1, 2) or not all(names):
        raise InputError(
            "`log=` needs `at=`: the column of times, or the assignments' and the log's with a "
            "comma between."
        )
    return names[0], names[-1]
