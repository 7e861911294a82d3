"""From the keywords of a function to the typed values that the layers below take."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from pseudocount.io.source import Source

T = TypeVar("T", bound="DataclassInstance")


def from_keywords(kind: type[T], options: Mapping[str, Any]) -> T:
    """A dataclass whose fields are keywords. One that is absent or None keeps its default."""
    names = (each.name for each in fields(kind))
    return kind(**{name: options[name] for name in names if options.get(name) is not None})


def source_of(data: Any, options: Mapping[str, Any]) -> "Source":
    """Read as the keywords say. Those that are for other things are ignored."""
    from pseudocount.io.options import ReadOptions
    from pseudocount.io.source import Source

    return Source(data, from_keywords(ReadOptions, options), options.get("scheduler"))
