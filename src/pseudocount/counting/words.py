"""Texts to words, and words to n-grams, without leaving the byte buffer.

A word is a run of letters and digits in any script, with its combining marks. Case is folded, and
composed and decomposed accents are alike. Scripts without spaces are split into characters. The
rules are Unicode 14's on every version of Python, so that a saved model's words stay the same.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.counting import characters
from pseudocount.counting.characters import (
    CODE_BITS,
    KIND_BITS,
    TABLE,
)
from pseudocount.counting.compiler import inlined, kernel, u
from pseudocount.counting.machine import BLOCK, copy_block, fold_block, lowest, ones
from pseudocount.counting.spans import PADDING, Bytes, Ints, Spans, binary_array, buffers
from pseudocount.scorer import IGNORED, IOTA_SUBSCRIPT, LETTER, MARK, SEPARATOR, SOLO

UNKNOWN = "\ufffd"
"""The one word that stands for all those outside a fixed vocabulary."""

DOTTED_I = "i\u0307"

_UNKNOWN = np.frombuffer(UNKNOWN.encode(), np.uint8)
_SPACE, _SHARP, _PLUS, _A, _Z = b" #+az"
_CODE = 2**CODE_BITS - 1
_IOTA = 0x3B9
_GROWTH = 4
"""Folding, decomposing and spacing make a text at most this many times as long."""
_LONGEST_RUN = 64
"""Marks put in order at a time. Real text has a handful on a letter."""


class Words(NamedTuple):
    """The folded words of several texts, with one space before and after each.

    ``data[spaces[i]]`` is the space before word `i`. Text `t` has the words from ``texts[t]`` up
    to ``texts[t + 1]``.
    """

    data: Bytes
    spaces: Ints
    texts: Ints

    def spans(self) -> Spans:
        return Spans(self.data, self.spaces[:-1] + 1, self.spaces[1:])

    def joined(self) -> pa.Array:
        """Each text as just its words. Splitting these gives the same words again."""
        return binary_array(self.data, self.spaces[self.texts])

    def undotted(self) -> "Words":
        """With Turkish ``İ``, which folds to an i and a second dot, as a plain i."""
        letter, lead, dot = DOTTED_I.encode()
        at = np.flatnonzero(self.data[: self.spaces[-1]] == lead)
        if not np.any((self.data[at - 1] == letter) & (self.data[at + 1] == dot)):
            return self
        return split(arrow.replace_substring(self.joined(), DOTTED_I, "i"))

    def lengths(self) -> Ints:
        """The characters in each word. A letter and its marks are one character."""
        return np.diff(np.searchsorted(self._character_starts(), self.spaces)) - 1

    def edited(self, keep: NDArray[np.bool_], unknown: NDArray[np.bool_]) -> "Words":
        """Only the words to `keep`, with `UNKNOWN` in place of the `unknown` ones."""
        data = np.empty(self.spaces[-1] + len(_UNKNOWN) * len(keep) + 1 + PADDING, np.uint8)
        kept = np.concatenate([[0], np.cumsum(keep)])
        spaces = np.empty(kept[-1] + 1, np.int64)
        _edit(self.data, self.spaces, keep, unknown, data, spaces)
        return Words(data, spaces, kept[self.texts])

    def word_ngrams(self, longest: int) -> tuple[Spans, Ints]:
        """Every run of 2 to `longest` words, and where each text's runs begin."""
        starts, stops, texts = _runs(self.spaces, self.texts[:-1], self.texts[1:], 2, longest, 1)
        return Spans(self.data, starts, stops), texts

    def character_ngrams(self, longest: int) -> tuple[Spans, Ints]:
        """Every run of 1 to `longest` characters, the spaces around the words among them."""
        bounds = self._character_starts()
        edges = np.searchsorted(bounds, self.spaces[self.texts])
        lasts = edges[1:] + (edges[1:] > edges[:-1])
        starts, stops, texts = _runs(bounds, edges[:-1], lasts, 1, longest, 0)
        return Spans(self.data, starts, stops), texts

    def _character_starts(self) -> Ints:
        starts = np.empty(self.spaces[-1] + 2, np.int64)
        while (found := _find_characters(self.data, self.spaces[-1] + 1, TABLE, starts)) < 0:
            characters.describe(-found)
        return starts[:found]


def split(texts: pa.Array, suffixes: bool = True) -> Words:
    """The words of valid UTF-8 texts.

    With `suffixes`, a word keeps the signs that end it, as ``C++`` and ``C#`` do. In the folded
    text, those are ``(?<=[a-z])[+#]+(?![a-z+#])``.

    >>> split(pa.array(["Straße, STRASSE!", "东京"])).joined().cast(pa.string()).to_pylist()
    [' strasse strasse', ' 东 京']
    """
    return _words(*buffers(texts), suffixes)


def split_one(text: str, suffixes: bool = True) -> Words:
    """The same of one text, without the cost of an Arrow array."""
    raw = np.frombuffer(text.encode(errors="replace"), np.uint8)
    return _words(raw, np.array([0, len(raw)]), suffixes)


def _words(raw: Bytes, offsets: Ints, suffixes: bool) -> Words:
    data = np.empty(_GROWTH * len(raw) + len(offsets) + PADDING + BLOCK, np.uint8)
    spaces = np.empty(len(raw) + 2, np.int64)
    firsts = np.empty(len(offsets), np.int64)
    scratch = np.empty(_LONGEST_RUN, np.int64), np.empty(2 * BLOCK, np.uint8)
    while unknown := _split(raw, offsets, suffixes, TABLE, *scratch, data, spaces, firsts):
        characters.describe(unknown)
    return Words(data, spaces[: firsts[-1] + 1], firsts)


@inlined
def _decode(data: Bytes, at: Any, stop: Any) -> tuple[int, int]:
    """The code point at `at`, and where the next begins. Invalid bytes cannot lead it astray."""
    code = int(np.int64(data[at]))
    size = 1 + (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0)
    if size > 1:
        code &= 0x7F >> size
    end = min(at + size, stop)
    for following in range(at + 1, end):
        code = code << 6 | (int(np.int64(data[following])) & 0x3F)
    return min(code, 0x10FFFF), end


@inlined
def _encode(code: Any, data: Bytes, at: int) -> int:
    size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for back in range(size - 1, 0, -1):
        data[at + back] = 0x80 | (code & 0x3F)
        code >>= 6
    data[at] = code if size == 1 else (0xF00 >> size) & 0xFF | code
    return int(at + size)


@inlined
def _kind(entry: Any) -> int:
    return int(entry >> CODE_BITS & (2**KIND_BITS - 1))


@kernel
def _split(
    raw: Bytes,
    offsets: Ints,
    suffixes: bool,
    table: NDArray[np.uint32],
    marks: Ints,
    block: Bytes,
    data: Bytes,
    spaces: Ints,
    firsts: Ints,
) -> int:
    """Fill the last three arrays as `Words` has them. Returns a character that the table lacks."""
    data[0] = _SPACE
    spaces[0] = 0
    firsts[0] = 0
    size, words = 1, 0
    for text in range(len(offsets) - 1):
        at, stop = offsets[text], offsets[text + 1]
        inside = 0  # whether a word is open
        solo_end = marks_end = -1
        marks_start = run = 0
        signs = 0  # how many of + and # end the open word
        while at < stop:
            while size != solo_end and not signs and at < stop and raw[u(at)] < 0x80:
                # ASCII, a block at a time, with a bit for each byte.
                if at + BLOCK <= len(raw):
                    letters, others = fold_block(raw, at, block, 0)
                else:
                    for place in range(len(raw) - at):
                        block[place] = raw[at + place]
                    letters, others = fold_block(block, 0, block, 0)
                length = min(lowest(others), stop - at)
                if length == 0:
                    break
                within = ~u(0) >> u(BLOCK - length)
                after = letters << u(1) | u(inside)
                kept, ends = (letters | after) & within, ~letters & after & within
                while ends:
                    words += 1
                    spaces[u(words)] = size + ones(kept & (ends ^ (ends - u(1)))) - 1
                    ends &= ends - u(1)
                while kept:
                    first = lowest(kept)
                    copy_block(block, first, data, size)
                    size += lowest(~(kept >> u(first)))
                    kept &= kept + (u(1) << u(first))
                inside = ones(letters >> u(length - 1) & u(1))
                at = at + length
            if at == stop:
                break
            code, at = _decode(raw, at, stop)
            if table[code, 0] == 0:
                return code
            for column in range(table.shape[1]):
                entry = np.int64(table[code, column])
                kind = _kind(entry)
                if entry == 0:
                    break
                if kind == IGNORED:
                    continue
                part = entry & _CODE
                is_sign = suffixes and part in (_PLUS, _SHARP)
                if is_sign and inside and (signs > 0 or _A <= data[size - 1] <= _Z):
                    data[size] = part
                    size, signs = size + 1, signs + 1
                    continue
                if signs:
                    if _A <= part <= _Z:  # they stand between two words, as in a+b
                        size -= signs
                    data[size], spaces[words + 1] = _SPACE, size
                    size, words, inside, signs = size + 1, words + 1, 0, 0
                if kind == MARK and not inside:
                    continue
                if kind == MARK:
                    # Marks go in order of combining class, however they were typed.
                    rank = entry >> (CODE_BITS + KIND_BITS)
                    if size != marks_end or rank == 0 or run == _LONGEST_RUN:
                        marks_start = size
                        run = 0
                    place = run
                    run = run + 1
                    while place and marks[place - 1] >> (CODE_BITS + KIND_BITS) > rank:
                        marks[place] = marks[place - 1]
                        place -= 1
                    marks[place] = entry
                    in_solo = size == solo_end
                    size = marks_start
                    for mark in range(run):
                        part = marks[mark] & _CODE
                        size = _encode(_IOTA if part == IOTA_SUBSCRIPT else part, data, size)
                    marks_end = size
                    solo_end = size if in_solo else -1
                    continue
                if inside and (kind != LETTER or size == solo_end):
                    data[size], spaces[words + 1] = _SPACE, size
                    size, words = size + 1, words + 1
                inside = int(kind != SEPARATOR)
                if inside:
                    size = _encode(part, data, size)
                if kind == SOLO:
                    solo_end = size
        data[size], spaces[words + 1] = _SPACE, size
        size, words = size + inside, words + inside
        firsts[text + 1] = words
    return 0


@kernel
def _find_characters(data: Bytes, size: int, table: NDArray[np.uint32], starts: Ints) -> int:
    """Note where each character starts, and the end. Returns how many, or −(an unknown one)."""
    at = found = 0
    while at < size:
        starts[found] = at
        code, at = _decode(data, at, size)
        if table[code, 0] == 0:
            return -code
        found += _kind(table[code, 0]) != MARK
    starts[found] = size
    return found + 1


@kernel
def _edit(
    old: Bytes,
    bounds: Ints,
    keep: NDArray[np.bool_],
    unknown: NDArray[np.bool_],
    data: Bytes,
    spaces: Ints,
) -> None:
    data[0] = _SPACE
    spaces[0] = 0
    size, words = 1, 0
    for word in range(len(keep)):
        if not keep[word]:
            continue
        if unknown[word]:
            for byte in _UNKNOWN:
                data[size] = byte
                size += 1
        else:
            for at in range(bounds[word] + 1, bounds[word + 1]):
                data[size] = old[at]
                size += 1
        data[size], spaces[words + 1] = _SPACE, size
        size, words = size + 1, words + 1


def _runs(
    bounds: Ints, firsts: Ints, lasts: Ints, shortest: int, longest: int, lead: int
) -> tuple[Ints, Ints, Ints]:
    """The spans of `shortest` to `longest` units in a row, less `lead` bytes at the front."""
    starts, stops = np.empty((2, (len(bounds) + len(firsts)) * (longest - shortest + 1)), np.int64)
    texts = np.empty(len(firsts) + 1, np.int64)
    found = _find_runs(bounds, firsts, lasts, shortest, longest, lead, starts, stops, texts)
    return starts[:found], stops[:found], texts


@kernel
def _find_runs(
    bounds: Ints,
    firsts: Ints,
    lasts: Ints,
    shortest: int,
    longest: int,
    lead: int,
    starts: Ints,
    stops: Ints,
    texts: Ints,
) -> int:
    texts[0] = found = 0
    for text in range(len(firsts)):
        for length in range(shortest, longest + 1):
            for unit in range(firsts[text], lasts[text] - length + 1):
                starts[u(found)] = bounds[u(unit)] + lead
                stops[u(found)] = bounds[u(unit + length)]
                found += 1
        texts[text + 1] = found
    return found
