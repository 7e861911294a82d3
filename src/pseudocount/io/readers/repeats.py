"""Columns that share a name, as Jira's exports have one for each label or comment.

Such a name means all those columns for `drop`, `text`, `keep`, `categorical` and the `by` of
`rates`, with their cells joined by commas. Any other option needs one column: its number, or
``Labels (2)`` for the second ``Labels``.
"""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError, warn
from pseudocount.io.options import Wanted, plain_name
from pseudocount.io.spelling import spelled

_TAKE_SEVERAL = ("text", "drop", "keep", "categorical")
"""The options for which a name means every column of that name."""


def locate(wanted: Wanted, names: Sequence[str], source: str) -> dict[str, list[int]]:
    """As `Wanted.locate`, with all the positions that each name stands for.

    By itself, the second column named ``Labels`` goes by ``Labels (2)``.

    >>> locate(Wanted({"a": "text"}, rest=True), ["a", "b", "a", "b"], "")
    {'a': [0, 2], 'b': [1], 'b (2)': [3]}
    """
    places = defaultdict(list)
    for at, name in enumerate(names):
        places[name].append(at)
    distinct = list(names)
    for name, repeats in places.items():
        for number, at in enumerate(repeats[1:], 2):
            distinct[at] = f"{name} ({number})"
    asked = {plain_name(name) for name in (*wanted.required, *wanted.optional)}
    found = {name: [at] for name, at in wanted.locate(distinct, source).items()}
    for name in dict.fromkeys((*wanted.required, *wanted.optional)):
        if name not in found or plain_name(name) != plain_name(names[found[name][0]]):
            continue  # it is absent, or was chosen by its number
        repeats, option = places[names[found[name][0]]], wanted.required.get(name, "")
        if len(repeats) == 1:
            continue
        takes_several = option in _TAKE_SEVERAL or name in wanted.crossed
        # In place of an option, the inputs of a saved model have a sentence of advice.
        if option.isidentifier() and not takes_several:
            raise InputError(
                f"{source}: columns {repeats[0] + 1} and {repeats[1] + 1} are both named {name!r}, "
                f"so `{option}=` could mean either. Give the column's number, or rename one. If "
                "the file has no header, pass `no_header=True`."
            )
        if plain_name(distinct[repeats[1]]) in asked:
            continue
        if not takes_several:
            warn(f"{source}: {len(repeats)} columns are named {name!r}, and were read as one.")
        found[name] = repeats
        for at in repeats[1:]:
            found.pop(distinct[at], None)
            wanted.passed_over.pop(distinct[at], None)
    return found


def joined(columns: Sequence[pa.Array]) -> pa.Array:
    """The one column, or the filled cells of several with commas between them."""
    if len(columns) == 1:
        return columns[0]
    whole, *others = (spelled(column).cast(pa.string()).fill_null("") for column in columns)
    for cells in others:
        both = arrow.and_(arrow.not_equal(whole, ""), arrow.not_equal(cells, ""))
        whole = arrow.binary_join_element_wise(whole, cells, arrow.if_else(both, ", ", ""))
    return whole
