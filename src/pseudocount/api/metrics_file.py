"""The metrics file: what a team measures, named once. Each mistake in it is named by its key."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from pseudocount.errors import InputError
from pseudocount.formats import listed, suggestion
from pseudocount.metrics.metric import Metric
from pseudocount.metrics.windows import Window

_KEYS = [each.name for each in fields(Metric)]


@dataclass(frozen=True)
class MetricsFile:
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    window: Window | None = None
    """For the metrics that have none of their own."""


def read_metrics(given: Any) -> MetricsFile:
    """From the path of a TOML file, a mapping of the same shape, or one of names to metrics."""
    if given is None:
        return MetricsFile()
    if isinstance(given, Mapping):
        is_whole_file = isinstance(given.get("metrics"), Mapping) or not all(
            isinstance(each, Metric | Mapping) for each in given.values()
        )
        return _parsed(given if is_whole_file else {"metrics": given})
    if not isinstance(given, str | os.PathLike):
        raise InputError("`metrics=` takes the path of a TOML file, or a Metric for each name.")
    try:
        return _parsed(tomllib.loads(Path(given).read_text("utf-8-sig")))
    except OSError as error:
        raise InputError(f"{given}: {error.strerror}. Check `metrics=`.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{given} is not a TOML file: {error}.") from None
    except InputError as error:
        raise InputError(f"{given}: {error.unspelled}") from None


def _parsed(file: Mapping[str, Any]) -> MetricsFile:
    _check_keys("", file, ("window", "metrics"))
    entries = file.get("metrics")
    if not entries or not isinstance(entries, Mapping):
        raise InputError("metrics must hold a table for each metric, such as [metrics.bought].")
    metrics = {str(name): _metric(str(name), entry) for name, entry in entries.items()}
    try:
        return MetricsFile(metrics, Window.of(file["window"]) if "window" in file else None)
    except InputError as error:
        raise _with_keys(error, "") from None


def _metric(name: str, entry: object) -> Metric:
    if not name.strip() or not isinstance(entry, Mapping | Metric):
        raise InputError(f"metrics.{name} must be a table with a name, such as [metrics.bought].")
    if isinstance(entry, Metric):
        return entry
    _check_keys(f"metrics.{name}.", entry, _KEYS)
    if not entry.keys() & {"take", *_KEYS[: _KEYS.index("where")]}:
        raise InputError(
            f"metrics.{name}.take is missing. It is any or count; or name a column, as in "
            'value = "amount".'
        )
    try:
        return Metric(**entry)
    except InputError as error:
        raise _with_keys(error, f"metrics.{name}.") from None


def _with_keys(error: InputError, prefix: str) -> InputError:
    """The same error, about keys of the file in place of keywords."""
    return InputError(re.sub(r"`(\w+)=[^`]*`", lambda key: prefix + key[1], error.unspelled))


def _check_keys(prefix: str, table: Mapping[str, Any], known: Collection[str]) -> None:
    for name in table:
        if name not in known:
            advice = suggestion(name, known) or f" The keys are {listed(list(known), most=40)}."
            raise InputError(f"{prefix}{name} is not a known key.{advice}")
