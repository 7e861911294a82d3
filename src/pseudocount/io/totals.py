"""Leaving out rows of totals, subtotals and averages.

A word such as "Total" in any column makes a row a suspect, as does a new blank near the end. Only
arithmetic convicts it: a full set of totals or subtotals adds up to what the other rows do.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.errors import warn
from pseudocount.formats import counted
from pseudocount.io.batch import Batch
from pseudocount.io.spelling import MIXED, is_text, spelled

_SUMS = (
    "(sub|grand)?tot(al|ali|ale|als|ales|alt|aal|aux|ais)|sums?|suma|soma|somme|summa|ukupno|"
    "(zwischen|gesamt|end)?summe|(ins)?gesamt|(gesamt|teil)?ergebnis|eindtotaal|subtotaal|i alt|"
    "overall|combined|all|alle|tous|todos|ensemble|razem|celkem|spolu|toplam|jumlah|összesen|"
    "yhteensä|итого?|всего|усього|σύνολο|المجموع|합계|총계|소계"
)
_MEANS = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|media|média|gemiddelde|среднее"
TOTAL = rf"(?i)(^|[^\pL])({_SUMS}|{_MEANS})($|[^\pL])|[合總総总小][計计]|平均"
_INSIDE = f"(?i){_SUMS}|{_MEANS}|[計计均]"
"""What any match of `TOTAL` holds."""
_MEAN = rf"(?i)(^|[^\pL])({_MEANS})($|[^\pL])|平均"

KEEP = "To keep such rows, pass `all_rows=True`."

_LONGEST, _FEW_CELLS = 80, 50
_TAIL = 100
"""A blank is a sign of totals in a column that had none before this many last rows."""
_MOST_SUSPECTS = 20_000
_MOST_ALONE = 50
_LEVELS = 4
"""Totals, and the subtotals of this many less one nested groupings."""

Amounts = NDArray[np.float64]


class _Sign(NamedTuple):
    """What marks a set of suspects: a column, and the word in it or None for a blank."""

    column: int
    word: str | None = None
    alone: bool = False
    """Whether the word is all that the cell holds."""


class _Suspects(NamedTuple):
    batch: Batch
    signs: list[list[_Sign]]
    amounts: Amounts


def without_totals(batches: Iterable[Batch], amounts: Mapping[str, bool]) -> Iterator[Batch]:
    """One table's batches. Those suspects of earlier batches that prove to be data come last.

    Batches between the first and the last are searched only if the first had suspects.
    """
    held: list[_Suspects] = []
    sums, rows = np.zeros(len(amounts)), np.zeros(len(amounts))
    for number, (batch, following) in enumerate(pairwise(chain(batches, [None]))):
        assert batch is not None
        values = [batch.numbers_and_others(n, counts=whole)[0] for n, whole in amounts.items()]
        searched = number == 0 or following is None or held
        signs = _signs(batch, amounts, last=following is None) if searched else {}
        if len(signs) + sum(len(each.signs) for each in held) > _MOST_SUSPECTS:
            signs = {}
        suspect = np.zeros(len(batch), np.bool_)
        suspect[list(signs)] = True
        for at, column in enumerate(values):
            rest = column[~suspect] if signs else column
            present = rest if np.isfinite(rest.sum()) else rest[np.isfinite(rest)]
            sums[at], rows[at] = sums[at] + present.sum(), rows[at] + len(present)
        if signs:
            own = np.transpose([column[suspect] for column in values])
            held.append(_Suspects(batch.filter(suspect), [signs[at] for at in sorted(signs)], own))
        if following is not None or not held:
            yield from filter(len, [batch.filter(~suspect)])
            continue
        guilty = np.split(_judged(held, sums, rows), np.cumsum([len(each.signs) for each in held]))
        if signs:
            suspect[suspect] = guilty[len(held) - 1]
            held.pop()
        earlier = (each.batch.filter(~mask) for each, mask in zip(held, guilty, strict=False))
        yield from filter(len, [*earlier, batch.filter(~suspect)])


def _signs(batch: Batch, amounts: Mapping[str, bool], last: bool) -> dict[int, list[_Sign]]:
    columns = [column for name, column in batch.columns.items() if name not in amounts]
    columns += batch.everything() if batch.everything else []
    signs = defaultdict(list)
    for place, column in enumerate(columns):
        cells = spelled(column) if column.type == MIXED else column
        if is_text(cells) and (words := _total_words(cells)):
            found = arrow.index_in(cells, pa.array(list(words), cells.type))
            if len(found) - found.null_count > _MOST_SUSPECTS:
                continue
            each = [_Sign(place, word, word == cell.strip()) for cell, word in words.items()]
            rows = np.flatnonzero(found.is_valid()).tolist()
            for at, index in zip(rows, found.drop_null().to_pylist(), strict=True):
                signs[at].append(each[index])
        if last and len(cells) > 2:
            blank = arrow.equal(cells, "").fill_null(True) if is_text(cells) else cells.is_null()
            if 0 < (count := blank.true_count) <= _TAIL and blank[-count:].true_count == count:
                for at in range(len(cells) - count, len(cells)):
                    signs[at].append(_Sign(place))
    return signs


def _total_words(cells: pa.Array) -> dict[str, str]:
    """The short cells that have such a word, and the word."""
    distinct = cells.filter(arrow.less_equal(arrow.binary_length(cells), _LONGEST)).unique()
    if len(distinct) <= _FEW_CELLS and not re.search(_INSIDE, "\n".join(distinct.to_pylist())):
        return {}  # Python keeps its compiled pattern, and Arrow does not
    found = distinct.filter(arrow.match_substring_regex(distinct, TOTAL))
    if not len(found):
        return {}
    words = arrow.replace_substring_regex(found, f"(?s)^.*?({TOTAL}).*$", r"\1")
    words = arrow.utf8_trim(words, " -_:()")
    return dict(zip(found.to_pylist(), words.to_pylist(), strict=True))


def _judged(held: list[_Suspects], sums: Amounts, rows: Amounts) -> NDArray[np.bool_]:
    """Which suspects are not data. A note names them, and any that look like totals but are not."""
    signs = [sign for each in held for sign in each.signs]
    amounts = np.concatenate([each.amounts for each in held])
    numbers, source = np.concatenate([each.batch.rows for each in held]), held[0].batch.source
    known = np.nan_to_num(amounts, posinf=0, neginf=0)
    families = defaultdict(list)
    for at, own in enumerate(signs):
        for sign in own:
            families[sign].append(at)
    words = [" ".join(sign.word for sign in own if sign.word) for own in signs]
    worded = [at for at, each in enumerate(words) if each]
    means = arrow.match_substring_regex(pa.array(words), _MEAN)
    guilty = np.zeros(len(signs), np.bool_)
    averages = np.flatnonzero(means) if rows.max() > 1 else np.zeros(0, np.intp)
    for at in averages[:_MOST_ALONE]:
        close = np.isclose(amounts[at], sums / np.maximum(rows, 1), rtol=0.01, atol=0.005)
        guilty[at] = close.any() and np.all(close | np.isnan(amounts[at]))

    def multiples(chosen: list[int]) -> Amounts:
        """Their sums over those of all the other rows, in the columns that have both."""
        others = ~guilty
        others[chosen] = False
        rest = sums + known[others].sum(axis=0)
        usable = (rest != 0) & np.isfinite(amounts[chosen]).any(axis=0)
        enough = rows.max() + others.sum() > 1
        return np.asarray(known[chosen].sum(axis=0)[usable] / rest[usable] if enough else [])

    alone = [[at] for at in range(len(signs))][-_MOST_ALONE:]
    for candidates in [list(range(len(signs))), worded, *families.values(), *alone]:
        chosen = [at for at in candidates if not guilty[at]]
        if chosen and len(found := multiples(chosen)):
            # Totals of whole numbers are exact, and others may have been rounded.
            slack = 1e-3 if np.any(known[chosen] % 1) or np.any(sums % 1) else 1e-12
            level = np.rint(found[0])
            if 1 <= level <= min(len(chosen), _LEVELS) and np.allclose(found, level, slack, 0):
                guilty[chosen] = True
    if guilty.any():
        first = (
            f"the first is row {numbers[guilty][0]}"
            if guilty.sum() > 1
            else f"row {numbers[guilty][0]}"
        )
        warn(f"{source}: left out {counted(guilty.sum(), 'row')} of totals ({first}). {KEEP}")
    for sign, members in families.items():
        chosen = [at for at in members if not guilty[at]]
        if (
            sign.word
            and chosen
            and len(found := multiples(chosen))
            and np.all(np.abs(found - 1) < 0.2)
        ):
            warn(
                f"{source}, row {numbers[chosen[0]]} says {sign.word!r}, but is not quite the "
                "sum of the other rows, so it is counted. If it is a row of totals, remove it."
            )
            break
    return guilty
