"""SQLite files, DuckDB files and PostgreSQL servers. All are only ever read.

A query's time zone is UTC. SQLite's may use virtual tables, such as ``json_each``. DuckDB's is one
SELECT, which can reach no other file; for more, or for a file that is already open, give Python the
relation. PostgreSQL streams through ADBC, and a password in its URL is starred in every message and
report, and is not saved in models.

Numbers, ``money``, booleans, text, dates and times are their values, and NaN is missing. An
``interval`` is its seconds, with a year of 365.25 days and a month of 30, as in PostgreSQL's
``EXTRACT(EPOCH ...)``. An array of numbers is a vector, a domain is its base type, and ``bytea``
must be UTF-8. A date that is infinite or outside the years 1 to 9999, or the time 24:00, is an
error if its column is used. PostgreSQL's other types are the text that ``psql`` shows, so the bits
101 are not 5 unless the query casts them.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError, require_extra
from pseudocount.io.batch import Batch
from pseudocount.io.frames import python_column
from pseudocount.io.notation import Notation
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.parts import Part, starts_with
from pseudocount.io.readers.arrow import read_arrow
from pseudocount.io.sql import connect, quoted
from pseudocount.io.streams import BLOCK_BYTES

SQLITE = b"SQLite format 3\0"
DUCKDB = rb"(?s:.{8}DUCK..)\0{6}"
"""A pattern: a checksum, the name, and the format's version in eight bytes."""

_FIRST_ROWS, _MOST_ROWS = 2**8, 2**15
"""The rows fetched to gauge a row's size, and the most that are fetched at a time."""
_ONLY_READ = "it may only read"

_DUCKDB_AS_TEXT = {
    "bignum",
    "bit",
    "geometry",
    "time with time zone",
    "uhugeint",
    "union",
    "variant",
    "varint",
}
"""The types that would reach Arrow as raw bytes, or with a part lost."""

_PLAIN = ["bool", "int2", "int4", "int8", "float4", "float8", "text", "varchar"]
_POSTGRESQL_AS_IS = {
    *_PLAIN,
    *(f"_{name}" for name in _PLAIN),  # their arrays
    *("numeric", "bytea", "date", "time", "timestamp", "timestamptz", "interval"),
}
"""The types that the driver gives rightly. It gives money in cents, and many others as bytes."""
_POSTGRESQL_CASTS = {"money": "numeric", "_numeric": "float8[]"}


def is_url(path: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+]+://", path))


def is_database(path: str) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (a long text is no error here)
        return is_url(path)
    with Path(path).open("rb") as file:
        head = file.read(len(SQLITE) + 4)
    return head.startswith(SQLITE) or bool(re.match(DUCKDB, head))


def read_file(head: bytes, part: Part, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """A SQLite or DuckDB file, which starts with `head`."""
    name, read = ("SQLite", _read_sqlite) if head.startswith(SQLITE) else ("DuckDB", _read_duckdb)
    if not starts_with(part.path, head[: len(SQLITE)]):
        raise InputError(f"{part.name} is a {name} database, which must be given as a plain file.")
    return read(part, wanted, options)


def _read_sqlite(part: Part, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """By the standard library: ADBC would fix a column's type by its first rows."""
    notation, row = Notation(options.decimal), 1
    try:
        address = f"{Path(part.path).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            query = options.query or _only_table(_sqlite_tables(database), part.name)
            # The mode guards this file. ATTACH, which VACUUM INTO also uses, would open another.
            # No more can be denied, since virtual tables prepare writes that they never run.
            database.execute("PRAGMA query_only = ON")
            database.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_ATTACH))
            cursor = database.execute(query)
            positions = wanted.locate([each[0] for each in cursor.description or ()], part.name)
            # The first rows show how many make a batch of a fair size.
            rows = cursor.fetchmany(_FIRST_ROWS)
            size = min(BLOCK_BYTES * len(rows) // len(str(rows)) + 1, _MOST_ROWS)
            while rows := rows + cursor.fetchmany(size):
                cells = list(map(list, zip(*rows, strict=True)))
                columns = {name: python_column(cells[at]) for name, at in positions.items()}

                def everything(cells: list[list[object]] = cells) -> list[pa.Array]:
                    return [python_column(c) for c in cells if bytes not in set(map(type, c))]

                yield Batch(part.name, columns, row + np.arange(len(rows)), notation, everything)
                row, rows = row + len(rows), []
    except (sqlite3.Error, UnicodeError) as error:
        writes = re.search("not authorized|authorization denied|write a readonly", str(error))
        raise _failure(part, options, _ONLY_READ if writes else str(error)) from error


def _sqlite_tables(database: sqlite3.Connection) -> list[tuple[str, ...]]:
    """Without those in which a virtual table keeps its index, which SQLite names from 3.37 on."""
    shadows = {row[1] for row in database.execute("PRAGMA table_list") if row[2] == "shadow"}
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    return [row for row in database.execute(listing) if row[0] not in shadows]


def _read_duckdb(part: Part, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    import duckdb

    opened = ExitStack()
    try:
        database = opened.enter_context(connect(str(Path(part.path).absolute())))
    except duckdb.Error as error:
        raise InputError(
            f"{part.name} could not be opened. It may be damaged, or open in another connection "
            f"({_first_line(str(error))})."
        ) from error
    try:
        with opened:
            listing = "SELECT schema_name, table_name FROM duckdb_tables() ORDER BY ALL"
            query = options.query or _only_table(database.execute(listing).fetchall(), part.name)
            kinds = [statement.type for statement in database.extract_statements(query)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise _failure(part, options, f"{_ONLY_READ}, with one SELECT")
            yield from read_relation(database.sql(query), part, wanted, options)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise _failure(part, options, str(error)) from error


def read_relation(
    relation: Any, part: Part, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    """The result of a query of DuckDB's."""
    with pa.RecordBatchReader.from_stream(_for_arrow(relation)) as reader:
        yield from read_arrow(reader.schema, reader, part, wanted, options)


def _for_arrow(relation: Any) -> Any:
    casts = ["::VARCHAR" if kind.id in _DUCKDB_AS_TEXT else "" for kind in relation.types]
    pairs = enumerate(zip(casts, relation.columns, strict=True), 1)
    columns = [f"#{number}{cast} AS {quoted(name)}" for number, (cast, name) in pairs]
    return relation.project(", ".join(columns)) if any(casts) else relation


def _only_table(tables: list[tuple[str, ...]], source: str) -> str:
    """Each table is its name, after its schema if it has one."""
    if len(tables) != 1:
        names = [".".join(table).removeprefix("main.") for table in tables[:30]]
        raise InputError(f"{source} has the tables {names}. Choose rows with `query=SQL`.")
    return f"SELECT * FROM {'.'.join(map(quoted, tables[0]))}"


def _first_line(message: str) -> str:
    return message.partition("\n")[0].rstrip(".")


def _failure(part: Part, options: ReadOptions, cause: str) -> InputError:
    advice = " Check `query=`." if options.query else ""
    return InputError(f"{part.name}: the query failed ({_first_line(cause)}).{advice}")


def read_url(part: Part, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    scheme, _, rest = part.path.partition("://")
    if scheme.lower().partition("+")[0] not in ("postgresql", "postgres"):
        raise InputError(
            f"{part.name}: of URLs, only postgresql:// is read. Give SQLite as a file."
        )
    if not options.query:
        raise InputError(f"Say which rows to read from {part.name} with `query=SQL`.")
    login = rest.rpartition("@")[0] if "=" not in rest.partition(":")[0] else ""
    if (
        ":" in login
        and re.search(r"[@/?]|%(?![\da-fA-F]{2})", login)
        and "?" not in login.partition(":")[0]
    ):
        # The driver would take part of the password for a host, and repeat it in its error.
        raise InputError(f"{part.name}: in a password, write @ / ? and % as %40 %2F %3F and %25.")
    require_extra("sql", "adbc_driver_postgresql")
    from adbc_driver_postgresql import dbapi

    try:
        with dbapi.connect(f"postgresql://{rest}") as connection, connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute("SET LOCAL TIME ZONE 'UTC'")
            cursor.adbc_statement.set_options(
                **{"adbc.postgresql.batch_size_hint_bytes": str(BLOCK_BYTES)}
            )
            cursor.execute(_with_readable_types(cursor, options.query.strip().rstrip(";") + "\n"))
            reader = cursor.fetch_record_batch()
            yield from read_arrow(reader.schema, reader, part, wanted, options)
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        said = " ".join(str(error).split())
        for secret in re.findall(r"^[^:/@?]*:([^@]+)@|password=([^&]+)", rest):
            for form in ("".join(secret), unquote("".join(secret))):
                said = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", "***", said)
        raise InputError(f"{part.name}: the database answered {said[:400]!r}.") from None


def _with_readable_types(cursor: Any, query: str) -> str:
    """The query, with the server spelling out each column that the driver cannot be trusted with.

    The server is asked for the types with ``LIMIT 0``, so the query's work is done only once.
    """
    no_rows = f"SELECT * FROM ({query}) AS given LIMIT 0"
    cursor.execute(no_rows)
    names = cursor.fetch_arrow_table().schema.names
    if not names:
        return query
    aliases = [f"c{number}" for number in range(len(names))]
    renamed = f"AS given ({', '.join(aliases)})"
    # With a NULL beside it, a domain resolves to its base type.
    kinds = ", ".join(f"pg_typeof(COALESCE({alias}, NULL))::oid" for alias in aliases)
    cursor.execute(
        f"SELECT typname::text FROM (SELECT) AS one LEFT JOIN ({no_rows}) {renamed} ON true, "
        f"unnest(ARRAY[{kinds}]) WITH ORDINALITY AS kinds (id, place), pg_catalog.pg_type "
        "WHERE pg_type.oid = id ORDER BY place"
    )
    columns = [
        f"{_readable(alias, kind)} AS {quoted(name)}"
        for alias, (kind,), name in zip(aliases, cursor.fetchall(), names, strict=True)
    ]
    return f"SELECT {', '.join(columns)} FROM ({query}) {renamed}"


def _readable(column: str, kind: str) -> str:
    if kind in _POSTGRESQL_AS_IS:
        return column
    if kind in _POSTGRESQL_CASTS:
        return f"{column}::{_POSTGRESQL_CASTS[kind]}"
    # This is what psql shows. A cast to text may differ: it adds /32 to an address.
    return f"CASE WHEN num_nulls({column}) = 0 THEN format('%s', {column}) END"
