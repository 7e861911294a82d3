"""The words that mark a row of totals."""

import re
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray


class Word(IntEnum):
    """From the weakest sign of a total to the strongest."""

    NONE = 0
    BLANK = 1
    """SQL's ROLLUP leaves the label of a total empty."""
    HINT = 2
    """``combined``, ``All regions``, ``All Saints``: enough for a doubt and no more."""
    AVERAGE = 3
    NAMED_TOTAL = 4
    """``North Total``, but also ``Total Fitness``."""
    ALL = 5
    """A word that may be the name of an arm as well as of a total."""
    TOTAL = 6


_TOTAL = (
    "((sub|grand|sous)[- ]?)?tot(al|ali|ale|als|ales|alt|aal|aux|ais)|sums?|suma|soma|somme|summa|"
    "(zwischen|gesamt|end)?summe|(ins)?gesamt|(gesamt|teil)?ergebnis|eindtotaal|i alt|ukupno|"
    "total (general|général|geral|result)|totale complessivo|(report|overall) totals?|"
    "razem|celkem|spolu|toplam|jumlah|összesen|yhteensä|итого?|общий итог|всего|усього|σύνολο|"
    "المجموع|합계|총계|소계|[合總総总小][計计]"
)
_SCOPE = r"(for|of|across|all) .*|(19|20)\d\d|counts?|reads|abundance"
"""What follows "Total" in a total's label, and not in a name."""
_ALL = r"all|\(all\)|overall|alle|tous|todos|ensemble"
_AVERAGE = (
    "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|media|média|gemiddelde|среднее|平均"
)
_BLANK = r"|-+|–|—|null|\[null\]|\\n|<?na>?|n/a|nan|none"
_PATTERNS = {
    Word.TOTAL: rf"[\W_]*({_TOTAL})([\W_]*|\s*[:(].*)|(grand )?totals?[-–—,_. ]*({_SCOPE})",
    Word.ALL: rf"({_ALL})\W*",
    Word.NAMED_TOTAL: rf".*\W({_TOTAL})\W*|({_TOTAL})\W.*|.*[合總総总小][計计].*",
    Word.AVERAGE: rf"({_AVERAGE})\W*",
    Word.HINT: rf"(.*\W)?({_TOTAL}|{_ALL}|{_AVERAGE}|combined|both)(\W.*)?",
    Word.BLANK: _BLANK,
}
_ANY = f"{_TOTAL}|{_ALL}|{_AVERAGE}|combined|both|^({_BLANK})$"
"""Every cell that says something holds this."""
_FEW = 30
"""So many cells are read in about the time that Arrow takes to compile that pattern."""

LONGEST_LABEL = 80
"""A cell of this many characters is a remark, whatever its words."""


def word_of(cell: str) -> Word:
    """
    >>> cells = "Grand Total:", "all", "Total Fitness", "All Saints", "Hall"
    >>> [word_of(cell).name for cell in cells]
    ['TOTAL', 'ALL', 'NAMED_TOTAL', 'HINT', 'NONE']
    """
    plain = cell.strip().lower()
    if len(plain) >= LONGEST_LABEL:
        return Word.NONE
    matches = (kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, plain))
    return next(matches, Word.NONE)


def coded(columns: list[pa.Array]) -> tuple[pa.Array, NDArray[np.int32], NDArray[np.int8]]:
    """The distinct cells; and each cell's place in them and its word, as (rows, columns)."""
    encoded = arrow.dictionary_encode(pa.concat_arrays(columns))
    distinct = encoded.dictionary
    words = np.zeros(len(distinct), np.int8)
    likely = np.arange(len(distinct))
    if len(distinct) > _FEW:
        likely = np.flatnonzero(arrow.match_substring_regex(arrow.utf8_lower(distinct), _ANY))
    words[likely] = [word_of(cell) for cell in distinct.take(likely).to_pylist()]
    codes = np.asarray(encoded.indices).reshape(len(columns), -1).T
    return distinct, codes, words[codes]
