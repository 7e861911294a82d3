"""Deciding each column's decimal mark, once for a whole file.

A column's cells usually show it. For cells such as ``1.250``, the evidence is the other columns,
the separator, and whether the column must be whole. A doubt, or a later cell with the other mark,
is an error.
"""

from dataclasses import dataclass, field
from typing import Any

from pseudocount.io.numbers import Spellings

ASK = "Say which mark is the decimal one: `decimal=.` or `decimal=,`"


@dataclass
class Notation:
    """What is known of one file's decimal marks. Its batches share it."""

    given: str | None = None
    separator: str = ""
    shown: set[str] = field(default_factory=set)
    """The marks that the first rows show, in any column."""
    required: str | None = None
    """For part of a file, the one mark that all the parts can agree on."""
    found: dict[str, str] = field(default_factory=dict)
    guessed: set[str] = field(default_factory=set)
    """The columns whose own cells did not show their mark."""
    bounded: set[str] = field(default_factory=set)
    """The columns whose cells such as ``<1`` the user has been told of."""
    dates: dict[str, Any] = field(default_factory=dict)
    """The reader of each column of dates, so that day and month are the same way round in all."""

    def mark_of(self, name: str) -> str | None:
        return self.given or self.found.get(name)

    @property
    def has_decimal_commas(self) -> bool:
        return self.given == "," or (
            not self.given and self.shown == {","} and self.separator != ","
        )

    def settle(self, spellings: Spellings, beside: set[str], counts: bool) -> str | None:
        """The mark of cells such as ``1.250``, which do not show it, or None if it is in doubt.

        `beside` has the marks of other columns. `counts` says that whole numbers are expected.
        """
        ambiguous, shown = spellings.ambiguous(), self.shown | beside
        written = "," if any("," in cell for cell in ambiguous) else "."
        # A file with semicolons probably comes from a place where 1.234 is over a thousand.
        if written == "." and self.separator != ";" and "," not in shown:
            return "."
        if counts and not all(cell.endswith("000") for cell in ambiguous):
            return "." if written == "," else ","
        if len(shown) == 1 and not (written == "." and self.separator == ","):
            return shown.pop()
        return "." if counts and written == "," and self.separator != ";" else None
