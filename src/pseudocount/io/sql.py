"""DuckDB, shut off from the machine, and conditions on rows that it evaluates.

DuckDB is slow to import, so only functions that run SQL import it.
"""

import functools
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.counting.threads import thread_count
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.dates import Timestamps
from pseudocount.io.options import Wanted
from pseudocount.io.sql_types import Kind, converted, is_untyped, kind_of, without_nan

TABLE = "data"
"""What SQL calls the rows that were read."""

_LEAST_MEGABYTES, _MEGABYTES_A_THREAD = 600, 125
"""DuckDB's memory, past which it works on disk. Its tuning guide asks for 125 MB a thread."""

_RESERVED = "main", "memory", "system", "temp"
"""DuckDB's own names for databases."""
_SANDBOX = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
}


@contextmanager
def connect(
    database: str | None = None,
    *,
    files: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
) -> Iterator[Any]:
    """A connection that reaches no network, no extension, and no file but `files`.

    It is to an empty database in memory, or to the file `database`, read only. `settings` are
    DuckDB's own, and cannot be changed afterwards.
    """
    threads = thread_count()
    with tempfile.TemporaryDirectory(prefix="pseudocount-") as folder:
        resources = {
            "threads": threads,
            "memory_limit": f"{max(_LEAST_MEGABYTES, _MEGABYTES_A_THREAD * threads)}MB",
            "temp_directory": folder,
            "allowed_paths": list(files),
        }
        with _sandboxed(database, resources | dict(settings or {})) as connection:
            yield connection


def _sandboxed(database: str | None, settings: Mapping[str, object]) -> Any:
    import duckdb

    connection = duckdb.connect(config=dict(_SANDBOX))
    # A file is attached, since connections that open it as their own would share their settings.
    if database is not None:
        stem = Path(database).name.strip(".").partition(".")[0]
        name = quoted(f"{stem}_db" if stem.lower() in _RESERVED else stem)
        connection.execute(f"ATTACH {_literal(database)} AS {name} (READ_ONLY, TYPE duckdb)")
        connection.execute(f"USE {name}.main")
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    locks = {"enable_external_access": False, "lock_configuration": True}
    for name, value in {"enable_progress_bar": False, **settings, **locks}.items():
        connection.execute(f"SET {name} = {_literal(value)}")
    return connection


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return "'{}'".format(value.replace("'", "''")) if isinstance(value, str) else str(value)


@functools.cache
def _shared(process: int) -> Any:
    """A database for work on one batch. It has no threads, which a fork would lose."""
    return _sandboxed(None, {"threads": 1, "temp_directory": ""})


def complaint(error: Exception) -> str:
    """What DuckDB said, on one line and without its picture of the query."""
    lines = str(error).partition("\n\n")[0].splitlines() or [""]
    hints = [line.strip() for line in lines[1:] if line.startswith(("Did you", "Candidate bind"))]
    return ". ".join([re.sub(r"^[\w ]+ Error: ", "", lines[0]).rstrip(".!"), *hints])


# DuckDB's syntax tree

Node = dict[str, Any]

_CONSTANTS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
"""The parser takes these for columns."""
_EQUALITIES = {"EQUAL", "NOTEQUAL", "IN", "NOT_IN", "DISTINCT_FROM", "NOT_DISTINCT_FROM"}


def parsed(sql: str, option: str) -> Node:
    """The syntax tree of one SELECT."""
    with _shared(os.getpid()).cursor() as cursor:
        tree = json.loads(cursor.execute("SELECT json_serialize_sql(?)", [sql]).fetchone()[0])
    if tree["error"] or len(tree["statements"]) != 1:
        if tree.get("error_type") != "parser":
            raise InputError(
                f"{_named(option)} may only read, with one SELECT. "
                "A PIVOT must list its values with IN."
            )
        cause = tree["error_message"]
        raise InputError(f"{_named(option)} is not valid SQL: {cause}.")
    return dict(tree["statements"][0]["node"])


def nodes_of(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes_of(branch)


def column_of(node: Node) -> str | None:
    """The column that a node refers to, as in ``amount``, ``data.amount`` or ``user.country``."""
    if node.get("class") != "COLUMN_REF":
        return None
    first, *rest = node["column_names"]
    name: str = rest[0] if rest and first.lower() == TABLE else first
    return None if name.lower() in _CONSTANTS else name


def _comparisons(tree: Node) -> Iterator[tuple[str, Node, bool]]:
    """Each column that is compared, what with, and whether only for equality."""
    for node in nodes_of(tree):
        if not str(node.get("type")).startswith("COMPARE_"):
            continue
        sides = [node[key] for key in ("left", "right", "input", "lower", "upper") if key in node]
        first, *others = sides or node["children"]
        for other in others:
            for one, another in permutations((first, other)):
                if (name := column_of(one)) and one["column_names"][-1] == name:
                    yield name, another, node["type"].removeprefix("COMPARE_") in _EQUALITIES


def kinds_implied(tree: Node) -> dict[str, Kind]:
    """The kinds of columns that are compared with constants, by their names in lower case.

    >>> tree = parsed("SELECT zip = '10115' AND n > 5 AND day < '2024-03-01' AND a < b", "query")
    >>> {name: kind.name for name, kind in kinds_implied(tree).items()}
    {'zip': 'TEXT', 'n': 'NUMBER', 'day': 'TIMESTAMP'}
    """
    kinds: dict[str, Kind] = {}
    for name, other, is_equality in _comparisons(tree):
        literal = other.get("literal") or {}
        if is_equality and re.fullmatch(r"\d{16,}", literal.get("text", "")):
            kinds[name.lower()] = Kind.TEXT  # as floats, neighbouring ids would be equal
        elif literal.get("kind") in ("INTEGER", "NUMERIC"):
            kinds.setdefault(name.lower(), Kind.NUMBER)
        elif literal.get("kind") == "STRING":
            if re.match(r"\d{4}-\d\d?-\d\d?($|[ T]\d)", literal["text"]):
                kinds.setdefault(name.lower(), Kind.TIMESTAMP)
            elif is_equality or not re.match(r"[-+.]?\d", literal["text"]):
                kinds[name.lower()] = Kind.TEXT
    return kinds


def _named(option: str) -> str:
    return f"`{option}=`" if option.isidentifier() else option


# Conditions

_ROW = "row of the batch"
_MOST_ATTEMPTS = 256
"""Of the ways to type a condition's columns. This is all of them for four columns."""


@dataclass(frozen=True)
class Condition:
    """A SQL condition on a row. `option` is the keyword, or else the place, that errors name.

    So that no row's fate depends on its batch, the condition says what its columns are, where it
    can: one that is compared with ``50`` holds numbers, with ``'2024-03-01'`` dates, and with
    ``'A12'`` text. Among numbers a cell with no digit is NULL, with a note. Any other cell that
    cannot be read so is an error that names its row.

    >>> batch = Batch("sales.csv", {"amount": pa.array(["9", "$60", ""])}, np.arange(2, 5))
    >>> large = Condition("amount > 50")
    >>> large.columns, large.holds(batch).tolist()
    (('amount',), [False, True, False])
    """

    sql: str
    option: str = "where"
    date_format: str | None = None
    columns: tuple[str, ...] = field(init=False, compare=False)
    _implied: Mapping[str, Kind] = field(init=False, compare=False, repr=False)
    _ordered: frozenset[str] = field(init=False, compare=False, repr=False)
    """The columns that are compared by size, for which text is a poor last resort."""

    def __post_init__(self) -> None:
        if not isinstance(self.sql, str):
            raise InputError(f'{_named(self.option)} takes SQL, such as "amount > 50".')
        tree = parsed(f"SELECT 1 WHERE {self.sql}", self.option)
        nodes = list(nodes_of(tree))
        if any(node.get("class") in ("SUBQUERY", "STAR", "POSITIONAL_REFERENCE") for node in nodes):
            raise InputError(
                f"{_named(self.option)} takes a condition on the named columns of one row. "
                "For more, use `query=`."
            )
        lambdas = (node["lhs"] for node in nodes if node.get("syntax_type") == "LAMBDA_KEYWORD")
        parameters = {column_of(node) for each in lambdas for node in nodes_of(each)}
        names = {n.lower(): n for node in nodes if (n := column_of(node)) and n not in parameters}
        ordered = (name.lower() for name, _, is_equality in _comparisons(tree) if not is_equality)
        object.__setattr__(self, "columns", tuple(names.values()))
        object.__setattr__(self, "_implied", kinds_implied(tree))
        object.__setattr__(self, "_ordered", frozenset(ordered))

    @property
    def required(self) -> dict[str, str]:
        """Its columns, as `Wanted.required` has them."""
        advice = f"{_named(self.option)}, in which text takes 'single quotes'"
        return dict.fromkeys(self.columns, advice)

    def holds(self, batch: Batch) -> NDArray[np.bool_]:
        """Which rows meet it. As in SQL, one for which it is NULL does not."""
        import duckdb

        batch = batch.with_signs(None)  # the condition may be what picks one currency
        keys = list(batch.columns)
        places = Wanted(self.required).locate(keys, batch.source)
        named = {name: keys[at] for name, at in places.items()}
        choices = [self._kinds(batch, name, key) for name, key in named.items()]
        failure: Exception | None = None
        # The cells of one batch may look like numbers where the condition wants text.
        for _, kinds in zip(range(_MOST_ATTEMPTS), product(*choices), strict=False):
            try:
                pairs = zip(named.items(), kinds, strict=True)
                columns = {name: self._column(batch, key, kind) for (name, key), kind in pairs}
                return self._evaluate(columns, len(batch))
            except (duckdb.BinderException, duckdb.ConversionException, InputError) as error:
                failure = failure or error
            except (duckdb.Error, pa.ArrowException) as error:
                failure = error
                break
        if isinstance(failure, InputError):
            raise failure
        assert failure is not None
        raise InputError(
            f"{batch.source}: {_named(self.option)} failed: {complaint(failure)}."
        ) from failure

    def _kinds(self, batch: Batch, name: str, key: str) -> list[Kind | None]:
        """What a column may be, the likeliest first. None leaves it as it came."""
        cells, implied = batch.columns[key], self._implied.get(name.lower())
        if pa.types.is_duration(cells.type):
            return [None, Kind.NUMBER]
        if not is_untyped(cells):
            # JSON's numbers come typed, until a batch has text among them.
            is_code = implied is Kind.TEXT and pa.types.is_integer(cells.type)
            return [Kind.TEXT] if is_code else [None, Kind.TEXT]
        is_ordered = name.lower() in self._ordered
        if implied is Kind.TIMESTAMP or (implied is Kind.TEXT and not is_ordered):
            return [implied]
        found = kind_of(batch, key, self.date_format)
        if is_ordered and found in (Kind.DATE, Kind.TIMESTAMP):
            return [found]
        if implied is Kind.TEXT:
            return [implied]
        if implied is Kind.NUMBER:
            return [found if found in (Kind.INTEGER, Kind.BOOLEAN) else implied]
        if found is None:
            return [Kind.INTEGER, Kind.TEXT, Kind.DATE]
        if found is not Kind.TEXT:
            return [found, Kind.TEXT]
        if is_ordered and np.isfinite(batch.numbers_and_others(key)[0]).any():
            return [Kind.NUMBER]
        return [Kind.TEXT, Kind.NUMBER, Kind.TIMESTAMP]

    def _column(self, batch: Batch, key: str, kind: Kind | None) -> pa.Array:
        if kind is None:
            return without_nan(batch.columns[key])
        dates = batch.notation.dates.setdefault(key, Timestamps(key, self.date_format))
        return converted(batch, key, kind, dates)

    def _evaluate(self, columns: Mapping[str, pa.Array], rows: int) -> NDArray[np.bool_]:
        table = pa.table({**columns, _ROW: np.arange(rows)})
        with _shared(os.getpid()).cursor() as cursor:
            relation = (
                cursor.from_arrow(table.__arrow_c_stream__()).set_alias(TABLE).filter(self.sql)
            )
            kept = relation.project(f'"{_ROW}"').fetchnumpy()[_ROW]
        holds = np.zeros(rows, np.bool_)
        holds[kept] = True
        return holds
