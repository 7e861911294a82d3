"""What a query's syntax tree says of the columns of its table."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from pseudocount.errors import InputError
from pseudocount.io.sql import TABLE, Node, column_of, kinds_implied, nodes_of, parsed
from pseudocount.io.sql_types import Kind

_SUMS = {"sum", "avg"}
_ON_NUMBERS = {*_SUMS, "min", "max", "median", "round", "abs", "+", "-", "*", "/"}


@dataclass(frozen=True)
class Mentions:
    """Names are in lower case, since SQL makes no difference. Some may be the query's own aliases.

    >>> found = Mentions.of("SELECT shop, max(Price) FROM data WHERE size = '1.10' GROUP BY shop")
    >>> [found.only_passes_on(name) for name in ("shop", "price", "size")]
    [True, False, False]
    >>> set(found.as_numbers), set(found.as_text)
    ({'price'}, {'size'})
    """

    names: Mapping[str, str]
    """Each as it is written in the query."""
    takes_all: bool
    """Whether it can use a column without naming it."""
    computed_on: frozenset[str] | None
    """None if that could be any."""
    summed: frozenset[str]
    as_numbers: frozenset[str]
    """Those that it does arithmetic on, or puts in order."""
    as_text: frozenset[str]
    """Those that it compares with text."""

    @classmethod
    def of(cls, sql: str) -> Self:
        nodes = list(nodes_of(tree := parsed(sql, "query")))
        if not any(str(node.get("table_name")).lower() == TABLE for node in nodes):
            raise InputError(f"`query=` must select FROM {TABLE}, which has the rows of the input.")
        names, implied = _names_in(nodes), kinds_implied(tree)
        sums = [node for node in nodes if node.get("function_name") in _SUMS]
        tables = {TABLE, *(node["alias"].lower() for node in nodes if "table_name" in node)}
        unnamed = [node for node in nodes if _takes_any_column(node, tables)]
        numbers = {name.lower() for each in _operands(nodes) if (name := column_of(each))}
        numbers |= {name for name, kind in implied.items() if kind is Kind.NUMBER}
        return cls(
            names,
            takes_all=not names or bool(unnamed),
            computed_on=_computed_on(tree) if _is_flat(tree, unnamed) else None,
            summed=frozenset(_names_in(nodes_of(sums))),
            as_numbers=frozenset(numbers),
            as_text=frozenset(name for name, kind in implied.items() if kind is Kind.TEXT),
        )

    def only_passes_on(self, name: str) -> bool:
        """Whether it does no more with a column than select it, or group by it."""
        return self.computed_on is not None and name.lower() not in self.computed_on


def _names_in(nodes: Iterable[Node]) -> dict[str, str]:
    return {name.lower(): name for node in nodes for name in node.get("column_names", ())}


def _takes_any_column(node: Node, tables: set[str]) -> bool:
    return (
        node.get("type") in ("STAR", "PIVOT", "POSITIONAL_REFERENCE")
        or node.get("ref_type") == "NATURAL"
        or bool(node.get("using_columns") or node.get("column_name_alias"))
        or node.get("column_names", ["*"])[-1].lower() in tables
    )


def _sort_keys(nodes: Iterable[Node]) -> list[Node]:
    return [order["expression"] for node in nodes for order in node.get("orders", ())]


def _operands(nodes: list[Node]) -> Iterator[Node]:
    yield from _sort_keys(nodes)
    for node in nodes:
        if node.get("function_name") in _ON_NUMBERS:
            yield from (each["expression"] for each in node.get("arguments", ()))


def _is_flat(tree: Node, unnamed: list[Node]) -> bool:
    """Whether it is one SELECT on the table itself, which names each column that it works on."""
    nodes = list(nodes_of(tree))
    if tree["type"] != "SELECT_NODE" or tree["from_table"]["type"] != "BASE_TABLE":
        return False
    stars = {
        id(item)
        for item in tree["select_list"]
        if item["type"] == "STAR" and not (item["columns"] or item["rename_list"])
    }
    return (
        sum(node.get("type") == "SELECT_NODE" for node in nodes) == 1
        and stars.issuperset(map(id, unnamed))
        and all(key["class"] != "CONSTANT" for key in _sort_keys(nodes))
    )


def _computed_on(tree: Node) -> frozenset[str]:
    items = (*tree["select_list"], *tree["group_expressions"])
    bare = [item for item in items if len(item.get("column_names", ())) == 1]
    passed = set(map(id, bare))
    names = set(_names_in(node for node in nodes_of(tree) if id(node) not in passed))
    for item in reversed(bare):
        if item.get("alias", "").lower() in names:
            names |= _names_in([item]).keys()
    return frozenset(names)
