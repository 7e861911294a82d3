"""What each Unicode character folds to, and the part it plays in a word.

Words are kept case-folded and decomposed, which is Unicode's canonical caseless form: ``É``,
``é`` and ``e`` with a combining accent are all the same two code points.
"""

import numpy as np

from pseudocount.counting.unicode_14 import is_assigned
from pseudocount.scorer import parts_of

CODE_BITS, KIND_BITS = 21, 3

TABLE = np.zeros((0x110000, 4), np.uint32)
"""For each character, what it folds to: up to four of ``combining class, kind, code point``.

A row of zeros is not yet known. Describing all of Unicode would take seconds, and a text uses
little of it.
"""

_PAGE = 128
"""The code points that are worked out at a time."""


def describe(code: int) -> None:
    """Fill in `TABLE` for a character and its neighbours."""
    first = code - code % _PAGE
    page = np.zeros((_PAGE, 4), np.uint32)
    for row, entries in enumerate(page):
        for column, (part, kind, rank) in enumerate(parts_of(chr(first + row), is_assigned)):
            traits = rank << KIND_BITS | kind
            entries[column] = traits << CODE_BITS | ord(part)
    # Other threads may be reading: the column that says "known" is written last.
    TABLE[first : first + _PAGE, 1:] = page[:, 1:]
    TABLE[first : first + _PAGE, 0] = page[:, 0]


describe(0)
