"""SQLite files and PostgreSQL servers. Both are only ever read."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError, require_extra
from pseudocount.io.batch import Batch
from pseudocount.io.frames import python_column
from pseudocount.io.notation import Notation
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.parts import Part
from pseudocount.io.readers.arrow import read_arrow
from pseudocount.io.streams import BLOCK_BYTES

SQLITE = b"SQLite format 3\0"

_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_FIRST_ROWS, _MOST_ROWS = 2**8, 2**15


def is_url(path: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+]+://", path))


def read_sqlite(part: Part, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """By the standard library: ADBC would fix a column's type by its first rows."""
    if not Path(part.path).is_file():
        raise InputError(f"{part.name} is a SQLite database, which must be given as a plain file.")
    notation, row = Notation(options.decimal), 1
    try:
        address = f"{Path(part.path).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            query = options.query or _only_table(database, part.name)
            database.set_authorizer(lambda action, *_: int(action not in _READING))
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
        cause = "it may only read" if "authoriz" in str(error) else str(error).rstrip(".")
        advice = " Check `query=`." if options.query else ""
        raise InputError(f"{part.name}: the query failed ({cause}).{advice}") from error


def _only_table(database: sqlite3.Connection, source: str) -> str:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    names = [name for (name,) in database.execute(listing)]
    if len(names) != 1:
        raise InputError(f"{source} has the tables {names[:30]}. Choose rows with `query=SQL`.")
    return 'SELECT * FROM "{}"'.format(names[0].replace('"', '""'))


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
            cursor.adbc_statement.set_options(
                **{"adbc.postgresql.batch_size_hint_bytes": str(BLOCK_BYTES)}
            )
            cursor.execute(options.query.strip().rstrip(";") + "\n")
            reader = cursor.fetch_record_batch()
            yield from read_arrow(reader.schema, reader, part, wanted, options)
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        said = " ".join(str(error).split())
        for secret in re.findall(r"^[^:/@?]*:([^@]+)@|password=([^&]+)", rest):
            for form in ("".join(secret), unquote("".join(secret))):
                said = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", "***", said)
        raise InputError(f"{part.name}: the database answered {said[:400]!r}.") from None
