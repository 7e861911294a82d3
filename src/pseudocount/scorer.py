"""Predictions from a pseudocount model of texts or tables, with nothing but NumPy.

`pseudocount export` copies this file to a folder, beside the model::

    import scorer

    scorer.predict_proba("Where is my parcel?")             # {label: probability}
    scorer.predict_proba({"plan": "basic", "months": 3})    # a table's row

A class's score is the log of its share of the rows, plus the evidence of each block: a column of
texts, or the other columns together. pseudocount's own compiled code is tested against this file.
"""

import json
import math
import os
import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import cache
from typing import Any

import numpy as np

Array = Any
Header = dict[str, Any]
Arrays = Mapping[str, Array]

MODEL_FILE = "classifier.model"
FORMAT_VERSION = 4


def predict_proba(row: str | Mapping[str, Any]) -> dict[Any, float]:
    """Each label's probability, for a text or a dict of cells, by the model beside this file."""
    return _exported().predict_proba(row)


def predict(row: str | Mapping[str, Any]) -> Any:
    """The label of least expected cost, or a list if a row may have several labels."""
    return _exported().predict(row)


@cache
def _exported() -> "Exported":
    return Exported(os.path.join(os.path.dirname(__file__), MODEL_FILE))  # noqa: PTH118, PTH120


class Exported:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        header = json.loads(arrays["header"].tobytes())
        if header["version"] != FORMAT_VERSION or "blocks" not in header:
            raise ValueError(f"{path} is not a model that was exported with this scorer.")
        self._inputs, self._is_text = header["origin"]["inputs"], header["kind"] == "text"
        self._several = header["settings"]["multi_label"]
        self.labels = header["classes"][self._several :]
        self._costs = header.get("costs", {})
        self._log_rows = np.log(arrays["rows"] + header["settings"]["class_alpha"])
        self._blocks: list[Any] = [
            {"text": PlainText, "columns": PlainColumns}[block["type"]](
                block, _part(arrays, f"{at}.")
            )
            for at, block in enumerate(header["blocks"])
        ]
        self._bias = arrays.get("tuning.bias", 0) / len(self._blocks)
        self._stretch: Array = arrays.get("tuning.stretch")

    def predict_proba(self, row: str | Mapping[str, Any]) -> dict[Any, float]:
        """A column that the row does not mention gives no evidence. None is a missing cell."""
        cells = self._cells(row)
        scores = np.zeros(len(self._log_rows))
        for block in self._blocks:
            evidence, engaged = block.evidence_in(cells)
            scores += evidence + engaged * self._bias
        if self._several:  # the first class has every row, and each label has its own log odds
            log_shares = np.minimum(self._log_rows[1:] - self._log_rows[0], 0) - 1e-3
            odds = (scores[1:] - scores[0]) * (1 + self._stretch[1:])
            odds += log_shares - np.log(-np.expm1(log_shares))
            logs = -np.logaddexp(0, -odds)
        else:
            logs = _log_softmax(scores + self._log_rows)
        return dict(zip(self.labels, np.exp(logs).tolist(), strict=True))

    def predict(self, row: str | Mapping[str, Any]) -> Any:
        shares = self.predict_proba(row)
        ranked = sorted(shares, key=lambda label: -shares[label] * self._costs.get(str(label), 1))
        return [label for label in ranked if shares[label] >= 0.5] if self._several else ranked[0]

    def _cells(self, row: str | Mapping[str, Any]) -> dict[str, Any]:
        """Under the model's names. The one text of a text model has the name ""."""
        if isinstance(row, str) and self._is_text:
            return {"": row}
        if not isinstance(row, Mapping):
            raise TypeError(f"Expected {'a text' if self._is_text else 'a dict of cells'}.")
        names = {_plain_name(name): name for name in self._inputs}
        cells, strays = {}, []
        for key, value in row.items():
            name = str(key) if str(key) in self._inputs else names.get(_plain_name(str(key)))
            if name is None:
                strays.append(key)
            else:
                cells[name] = value
        if strays and len(cells) < len(self._inputs):  # it may be a misspelling
            raise ValueError(f"The model has no column {strays[0]!r}. It has {self._inputs}.")
        if self._is_text:
            return {"": "\n".join(_spelling(cells.get(name)) for name in self._inputs)}
        return cells


def _plain_name(name: str) -> str:
    return " ".join(name.split()).casefold()


def _log_softmax(scores: Array) -> Array:
    return scores - np.logaddexp.reduce(scores)


def _log_gamma(numbers: Array) -> Array:
    return np.array([math.lgamma(each) for each in numbers])


# The model's arrays, and the keys that stand for its terms.

ODD = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93
"""Odd multipliers that mix a hash."""
_BITS = 2**64 - 1


def _mix(state: Any, chunk: Any) -> Any:
    state = (state ^ chunk) * ODD[0] & _BITS
    return (state ^ state >> 32) * ODD[1] & _BITS


def content_hash(term: bytes) -> int:
    state = _mix(ODD[2], len(term))
    for at in range(0, len(term), 8):
        state = _mix(state, int.from_bytes(term[at : at + 8], "little"))
    return int(_mix(state, state >> 29))


def sealed(bits: Any) -> Any:
    """Mixing can be undone step by step. Adding what went in leaves only guessing."""
    return _mix(bits, bits >> 29) + bits & _BITS


def _part(arrays: Arrays, prefix: str) -> dict[str, Array]:
    return {name[len(prefix) :]: each for name, each in arrays.items() if name.startswith(prefix)}


def _floats(arrays: Arrays, name: str, places: Any) -> Array:
    return arrays[f"{name}.distinct"][arrays[f"{name}.codes"][places]]


def _find(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """Which of the `wanted` are among the sorted `keys`, and where those are."""
    places: Array = np.searchsorted(keys, wanted)
    found = places < np.searchsorted(keys, wanted, "right")
    return found, places[found]


class _Sparse:
    """Terms × classes."""

    def __init__(self, arrays: Arrays, classes: int) -> None:
        self._arrays, self._classes = arrays, classes
        self._ends = np.cumsum(arrays["sizes"], dtype=np.int64)

    def rows(self, terms: Array) -> Array:
        sizes = self._arrays["sizes"][terms].astype(np.int64)
        rows = np.repeat(np.arange(len(terms)), sizes)
        cells = np.arange(len(rows)) + (self._ends[terms] - np.cumsum(sizes))[rows]
        dense = np.zeros((len(terms), self._classes))
        dense[rows, self._arrays["classes"][cells]] = _floats(self._arrays, "values", cells)
        return dense


# Texts.

SEPARATOR, LETTER, MARK, SOLO, IGNORED = 1, 2, 3, 4, 5
"""A mark joins the word before it. A solo character is a word by itself."""

IOTA_SUBSCRIPT = 0x345
"""The one mark that folds to a letter. It must first take its place among the other marks."""

_UNSPACED = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19DF),  # Tai Le, New Tai Lue
    (0x1A20, 0x1AAF),  # Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3005, 0x312F),  # kana, Bopomofo
    (0x31A0, 0xA4CF),  # Han, Yi
    (0xA980, 0xAADF),  # Javanese, Cham, Tai Viet, more Myanmar
    (0xF900, 0xFAFF),  # Han
    (0x17000, 0x1B2FF),  # Tangut, more kana
)
# Emoji and Han gain characters with each version of Unicode, and so of Python.
_ALWAYS_SOLO = ((0x1F000, 0x1FAFF), (0x20000, 0x3FFFF))
_HANGUL_AFTER_INITIAL = ((0x1160, 0x11FF), (0xD7B0, 0xD7FF))
_VARIATION_SELECTORS = ((0xFE00, 0xFE0F), (0xE0100, 0xE01EF), (0x1F3FB, 0x1F3FF))
_ZERO_WIDTH_SPACE = 0x200B


def _within(code: int, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= code <= last for first, last in ranges)


def kind_of(character: str, is_assigned: Callable[[int], bool]) -> int:
    """The part that a folded character plays."""
    code = ord(character)
    category = unicodedata.category(character) if is_assigned(code) else "Cn"
    if _within(code, _VARIATION_SELECTORS) or (category == "Cf" and code != _ZERO_WIDTH_SPACE):
        return IGNORED
    if category[0] == "M" or _within(code, _HANGUL_AFTER_INITIAL):
        return MARK
    if category in ("So", "Sc") or _within(code, _ALWAYS_SOLO):
        return SOLO
    if category[0] in "LN":
        return SOLO if category != "Nd" and _within(code, _UNSPACED) else LETTER
    return SEPARATOR


def _folded(character: str, is_assigned: Callable[[int], bool]) -> str:
    if not is_assigned(ord(character)):
        return character
    if unicodedata.decomposition(character).startswith(("<wide>", "<narrow>", "<font>")):
        character = unicodedata.normalize("NFKD", character)
    parts = unicodedata.normalize("NFD", character)
    folded = "".join(part if ord(part) == IOTA_SUBSCRIPT else part.casefold() for part in parts)
    return unicodedata.normalize("NFD", folded)


def parts_of(character: str, is_assigned: Callable[[int], bool]) -> list[tuple[str, int, int]]:
    """What it folds to, each with its kind and its combining class."""
    return [
        (part, kind_of(part, is_assigned), unicodedata.combining(part) * is_assigned(ord(part)))
        for part in _folded(character, is_assigned)
    ]


class PlainText:
    """A column of texts."""

    _LENGTH_POWER = 0.6
    _TRIED_CHARACTERS = 4
    _LONGEST_RUN = 64
    """Of marks that are put in order at a time."""

    def __init__(self, header: Header, arrays: Arrays) -> None:
        self._column, self._model = header["column"], header["model"]
        self._options = header["tokeniser"]
        self._arrays, self._unicode = arrays, arrays["unicode"].tolist()
        stop_words, vocabulary = self._options["stop_words"], self._options["vocabulary"]
        self._stop_words = {*stop_words, *(each.replace("i\u0307", "i") for each in stop_words)}
        self._vocabulary = None if vocabulary is None else set(vocabulary)
        self._families = {name: _part(arrays, f"{name}.") for name in header["families"]}
        self._cells = {
            name: _Sparse(family, len(arrays["absent"]))
            for name, family in self._families.items()
            if "level" in family
        }
        self._parts = cache(self._parts_of)

    def _is_assigned(self, code: int) -> bool:
        """Words follow Unicode 14, whatever the version of Python."""
        return bisect_right(self._unicode, code) % 2 == 0

    def _parts_of(self, character: str) -> list[tuple[str, int, int]]:
        return parts_of(character, self._is_assigned)

    def _split(self, text: str) -> list[str]:
        """The words of a text, case-folded and decomposed."""
        parts = [part for each in text for part in self._parts(each) if part[1] != IGNORED]
        words: list[str] = []
        previous, at = SEPARATOR, 0
        while at < len(parts):
            character, kind, _ = parts[at]
            stop = at + 1
            if kind == MARK:
                while stop < min(len(parts), at + self._LONGEST_RUN) and parts[stop][2]:
                    stop += 1
                if previous != SEPARATOR:
                    marks = "".join(
                        mark for mark, _, _ in sorted(parts[at:stop], key=lambda p: p[2])
                    )
                    words[-1] += marks.replace(chr(IOTA_SUBSCRIPT), "\u03b9")
            elif character in "+#" and self._options["suffixes"]:  # as in C++, but not a+b
                while stop < len(parts) and parts[stop][0] in "+#":
                    stop += 1
                joins = stop < len(parts) and "a" <= parts[stop][0] <= "z"
                if previous != SEPARATOR and "a" <= words[-1][-1] <= "z" and not joins:
                    words[-1] += "".join(sign for sign, _, _ in parts[at:stop])
                previous = SEPARATOR
            else:
                if kind == LETTER == previous:
                    words[-1] += character
                elif kind != SEPARATOR:
                    words.append(character)
                previous = kind
            at = stop
        return words

    def _characters(self, text: str) -> list[str]:
        """A letter and its marks are one character."""
        characters: list[str] = []
        for each in text:
            if characters and self._parts(each)[0][1] == MARK:
                characters[-1] += each
            else:
                characters.append(each)
        return characters

    def words(self, text: str) -> list[str]:
        """The words that count: not stop words, long enough, and unknown unless listed."""
        words = self._split(text)
        if not self._options["dotted"] and any("i\u0307" in word for word in words):
            words = self._split(" ".join(words).replace("i\u0307", "i"))  # Turkish İ
        shortest, listed = self._options["min_length"], self._vocabulary
        return [
            word if listed is None or word in listed else "\ufffd"
            for word in words
            if word not in self._stop_words and len(self._characters(word)) >= shortest
        ]

    def _terms(self, family: str, words: list[str]) -> list[str]:
        if family == "words" or not words:
            return words
        if family == "word_ngrams":
            units, gap, lengths = words, " ", range(2, self._options["ngrams"] + 1)
        else:
            is_tried = family == "tried_characters"
            longest = self._TRIED_CHARACTERS if is_tried else self._options["char_ngrams"]
            units, gap, lengths = (
                self._characters(f" {' '.join(words)} "),
                "",
                range(1, longest + 1),
            )
        return [gap.join(units[at : at + n]) for n in lengths for at in range(len(units) - n + 1)]

    def evidence_in(self, cells: Mapping[str, Any]) -> tuple[Array, float]:
        return self.evidence(_spelling(cells.get(self._column)))

    def evidence(self, text: str) -> tuple[Array, float]:
        """Each class's score, and how engaged the block is: 0 if it knows nothing, and up to 1."""
        words = self.words(text)
        scores, engaged, length = self._arrays["absent"].copy(), 0.0, 0
        for name, family in self._families.items():
            counted = Counter(self._terms(name, words))
            keys = np.array([sealed(content_hash(term.encode())) for term in counted], np.uint64)
            known, terms = _find(family["keys"], keys)
            uses = np.array(list(counted.values()), np.int64)[known]
            length += uses.sum()
            if name in self._cells:
                scores += self._naive_bayes(name, terms, uses)
            if "linear.terms" in family:
                scores += self._process(family, terms, uses)
            if name == "words":
                engaged = len(terms) / (len(terms) + 1)
        if self._model == "polya" and length:
            concentration = self._arrays["concentration"]
            scores += _log_gamma(concentration) - _log_gamma(concentration + length)
        return scores, engaged

    def _naive_bayes(self, name: str, terms: Array, uses: Array) -> Array:
        family = self._families[name]
        weights = self._cells[name].rows(terms) + family["level"]
        if self._model != "auto":
            return uses @ weights if self._model == "multinomial" else weights.sum(axis=0)
        weights += np.outer(_floats(family, "idf", terms), family["tilt"])
        return weights.sum(axis=0) / max(len(terms), 1) ** self._LENGTH_POWER

    @staticmethod
    def _process(family: Arrays, terms: Array, uses: Array) -> Array:
        """A Gaussian process that is linear in a text's TF-IDF, scaled to unit length."""
        idf = _floats(family, "linear.idf" if "linear.idf.codes" in family else "idf", terms)
        amounts = (1 + np.log(uses)) * idf
        scored, rows = _find(family["linear.terms"], terms.astype(np.int32))
        scores = (amounts[scored] * family["linear.steps"][rows]) @ family["linear.scores"][rows]
        return scores / (np.linalg.norm(amounts) or 1)


# The cells of a table, as numbers, dates and categories.

_SPREADSHEET_ERRORS = "#n/a #na #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error!"
MISSING = ["", "?", "na", "n/a", "nan", "null", "<na>", *_SPREADSHEET_ERRORS.split()]
"""How programs write an empty cell. Among categories, nothing else can be told from a value."""

GAP = "[ '’\u00a0\u202f\u2009]"
SIGNS = "$€£¥₹"
CURRENCY = f"^([-+−]?)[{SIGNS}]{GAP}?|{GAP}?[{SIGNS}]$"
BRACKETED = rf"^([{SIGNS}]?)\s*\(\s*([^()+−-]*\d[^()+−-]*?)\s*\)({GAP}?[{SIGNS}%])?$"
"""A negative amount, as accountants write it."""


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{thousands}]|{GAP})\d{{2,3}})*([{thousands}]|{GAP})\d{{3}})"
    digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    return rf"^[-+]?({digits}({GAP}?%)?|(?i:inf|infinity))$"


NUMBERS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


RESPELLINGS = {
    r"^(0|-?[1-9]\d*)\.0+$": r"\1",
    r"^(True|TRUE)$": "true",
    r"^(False|FALSE)$": "false",
    r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.0+)?$": r"\1 \2",
    r"^(\d{4}-\d\d-\d\d) 00:00:00$": r"\1",
}

_BOOLEANS = ("no", "false", 0.0), ("yes", "true", 1.0)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_QUANTITY = r"([-+−]?[.,]?\d(?:[\d.,' ]*\d)?)\s*((?:(?:[^\W\d_]|°)(?:[^\W\d_]|[°/²³. ])*[23]?)?)"
_DAY = 86_400


def _spelling(value: Any) -> str:
    """A value as people write it. A missing one is empty."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if value is None or str(value) in ("nan", "NaN", "<NA>", "NaT"):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _category(value: Any) -> str:
    text = _spelling(value).strip()
    for pattern, replacement in RESPELLINGS.items():
        text = re.sub(pattern, replacement, text)
    return text.lower() if text.lower() in ("true", "false", "yes", "no") else text


def _number(text: str, marks: str = ".,") -> float:
    """By the first of the decimal `marks` that fits, or else NaN."""
    text = re.sub(CURRENCY, r"\1", re.sub(BRACKETED, r"-\1\2\3", text.strip())).replace("−", "-")
    if not (fitting := [mark for mark in marks if re.match(NUMBERS[mark], text, re.ASCII)]):
        return math.nan
    if len(fitting) > 1 and "," in text:
        raise ValueError(f"{text!r} could be a decimal or a number of thousands. Give a number.")
    digits = re.sub(f"[%{',' if fitting[0] == '.' else '.'}]|{GAP}", "", text)
    return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)


def _amount(text: str, unit: str, mark: str) -> float:
    """Of a number with this unit, or with none."""
    if not (found := re.fullmatch(_QUANTITY, text)):
        return math.nan
    # Case tells milli from mega, and bits from bytes.
    written = found[2] if re.search("^[mM].|[bB]", found[2]) else found[2].lower()
    return _number(found[1], mark) if written in (unit, "") else math.nan


def _seconds(text: str, patterns: list[str], pivot: int) -> float:
    """Since 1970 on the clock as written, by the first pattern that fits, or else NaN."""
    text = re.sub(r"[^\S\t-\r]", " ", text).lower()
    if not (found := next(filter(None, (re.fullmatch(each, text) for each in patterns)), None)):
        return math.nan
    fields = {name: value for name, value in found.groupdict().items() if value}
    if "epoch" in fields:
        return math.floor(float(fields["epoch"]))
    if fields.get("month", "")[:3] in _MONTHS:
        fields["month"] = str(_MONTHS.index(fields["month"][:3]) + 1)

    def number(name: str, default: int = 1) -> int:
        return int(fields.get(name, default))

    year, hour, minute, second = (number(n, 0) for n in ("year", "hour", "minute", "second"))
    if len(fields["year"]) == 2:
        year += 2000 if year < pivot else 1900
    try:
        if "week" in fields:
            day = date.fromisocalendar(year, number("week"), number("weekday"))
        elif "day_of_year" in fields:
            day = datetime.strptime(f"{year:04} {number('day_of_year')}", "%Y %j").date()
        else:
            day = date(year, number("month") + 3 * (number("quarter") - 1), number("day"))
    except ValueError:
        return math.nan
    is_real = minute < 60 and second < 60 and ("half" not in fields or hour <= 12)
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"] == "p")
    clock = 3600 * hour + 60 * minute + second
    return (day - date(1970, 1, 1)).days * _DAY + clock if is_real and clock <= _DAY else math.nan


def date_part(part: Any, seconds: Array) -> Array:
    """`part` is a name, and for a trend its unit and start. A number with a unit is its amount."""
    match part:
        case ["trend", unit, start]:
            return np.floor(seconds / unit) - start
        case ["weekday"]:
            return (seconds // _DAY + 3) % 7
        case ["month"]:
            months = seconds.astype(np.int64).astype("datetime64[s]").astype("datetime64[M]")
            return months.astype(np.float64) % 12
        case ["hour"]:
            return seconds // 3600 % 24
    return seconds


# The evidence of a table's columns.

Cell = float | str | None
"""A number, a category, or None if it is missing."""


def _bits(number: float) -> int:
    return int(np.float64(number).view(np.uint64))


def _binned(number: float) -> float:
    """Small whole numbers as they are; others to their leading nine bits, about three digits."""
    if abs(number) < 2**17 and number == math.floor(number):
        return number
    return float(np.uint64(_bits(number) >> 44 << 44 | 1 << 43).view(np.float64))


class _Column:
    """The counts of one column's values by class, and the views of the evidence that they give."""

    _WINDOWS = 1 / 32, 1 / 8
    """How far each side of a value to look, as shares of the rows."""
    _MOST_NATS = 8.0
    _MEAN_STRENGTH = 0.01

    def __init__(self, entry: Header, counts: Array, bins: Array, moments: Array) -> None:
        self.entry, self.counts, self.bins, self._moments = entry, counts, bins, moments
        self.is_numeric = entry["kind"] == "numeric"
        self.is_used = self.is_numeric or entry["kind"] in ("categorical", "boolean")
        self.filled = counts.sum(axis=0)
        self._below = np.cumsum(np.vstack([0 * self.filled, counts[: len(bins)]]), axis=0)

    def within_range(self, cell: Cell) -> Cell:
        if self.is_numeric and isinstance(cell, float):
            return float(np.clip(cell, *self.entry["range"]))
        return cell

    def standard(self, number: float) -> float:
        origin, unit = self.entry["scale"]
        return float(min(max((number - origin) / unit, -1e100), 1e100))

    def log_density(self, number: float, repeats: float = 1) -> Array:
        """Each class's Student-t predictive, under a normal-inverse-gamma prior."""
        rows, mean, squares = self._moments / np.array([[repeats], [1], [repeats]])
        variance = (squares.sum() + 1) / (np.maximum(rows - 1, 0).sum() + 1)
        strength, shape = self._MEAN_STRENGTH + rows, 1 + rows / 2
        scale = variance + (squares + self._MEAN_STRENGTH * rows * mean**2 / strength) / 2
        spread = 2 * scale * (strength + 1) / strength
        deviation = self.standard(number) - rows * mean / strength
        constant = _log_gamma(shape + 0.5) - _log_gamma(shape) - np.log(np.pi * spread) / 2
        return constant - (shape + 0.5) * np.log1p(deviation**2 / spread)

    def views(self, cell: Cell, same: Array, repeats: float) -> list[Array]:
        """Log likelihood ratios. `same` has each class's rows that had this value."""
        shares = (self.filled / repeats + 0.5) / (self.filled / repeats + 0.5).sum()
        rescaling = self.filled / np.maximum(self.filled, min(repeats, 1)) / repeats

        def log_ratio(counts: Array, strength: float) -> Array:
            counts, prior = counts * rescaling, strength * len(shares)
            return np.log((counts / shares + prior) / (counts.sum() + prior))

        if not self.is_numeric:
            return [log_ratio(same, 0.25), log_ratio(same, 4.0)]
        if not isinstance(cell, float):
            return [log_ratio(same, 4.0)]
        nearby = (log_ratio(self._nearby(_binned(cell), width), 1.0) for width in self._WINDOWS)
        density = np.maximum(_log_softmax(self.log_density(cell, repeats)), -self._MOST_NATS)
        return [log_ratio(same, 4.0), *nearby, density + np.log(len(shares))]

    def _nearby(self, number: float, width: float) -> Array:
        """Each class's rows whose rank is close to this number's."""
        below = self._below.sum(axis=1)
        ends = np.searchsorted(self.bins, number), np.searchsorted(self.bins, number, "right")
        rank, middles = (below[ends[0]] + below[ends[1]]) / 2, (below[:-1] + below[1:]) / 2
        reach = width * below[-1] + 1
        first = np.searchsorted(middles, rank - reach)
        return self._below[np.searchsorted(middles, rank + reach, "right")] - self._below[first]


class PlainColumns:
    """Columns of numbers, categories and dates, and then those that are derived from them."""

    def __init__(self, header: Header, arrays: Arrays) -> None:
        self._header, self._arrays, self._encoder = header, arrays, header["encoder"]
        self._classes = arrays["moments"].shape[2]
        cells, moments = _Sparse(_part(arrays, "cells."), self._classes), iter(arrays["moments"])
        self._columns: list[_Column] = []
        self._terms: list[dict[int, int]] = []
        term = bin_ = 0
        for entry in header["columns"]:
            terms = np.arange(term, term := term + entry["terms"])
            bins = arrays["bins"][bin_ : (bin_ := bin_ + entry["bins"])]
            own = next(moments) if "scale" in entry else None
            self._columns.append(_Column(entry, cells.rows(terms), bins, own))
            if len(self._terms) < len(self._encoder["columns"]):
                self._terms.append(
                    {key: at for at, key in enumerate(arrays["keys"][terms].tolist())}
                )

    def _read(self, name: str, value: Any) -> Cell:
        encoder, text = self._encoder, _category(value)
        if name not in (*encoder["categorical"], *encoder["date"]):
            unread = self._header["unread"] and re.search(self._header["unread"], text)
            number = (
                math.nan if unread and name not in encoder["numeric"] else _number(_spelling(value))
            )
            if not math.isnan(number):
                learned = encoder.get("signs", {}).get(name)
                if learned and (others := set(text) & set(SIGNS) - {learned}):
                    raise ValueError(
                        f"Column {name!r} was learned in {learned}, not {min(others)}."
                    )
                return number + 0.0 if math.isfinite(number) else None
        kept = encoder["named_like_missing"] if name in encoder["categorical"] else ()
        return None if text.lower() in MISSING and text.lower() not in kept else text

    @staticmethod
    def _hash(at: int, cell: float | str) -> int:
        """A term is its column, and then 0 and a text, or 1 and a number's bin."""
        if isinstance(cell, str):
            return content_hash(at.to_bytes(4, "little") + b"\0" + cell.encode())
        value = _bits(_binned(cell)).to_bytes(8, "little")
        return content_hash(at.to_bytes(4, "little") + b"\1" + value)

    def _term(self, at: int, cell: Cell) -> int | None:
        """Which of the column's values the cell has, if any."""
        if cell is None:
            return None
        if at < len(self._terms):
            return self._terms[at].get(sealed(self._hash(at, cell)))
        places = np.flatnonzero(self._columns[at].bins == _binned(float(cell)))
        return int(places[0]) if len(places) else None

    def _given(self, at: int, value: Any) -> Cell:
        column = self._columns[at]
        cell = self._read(column.entry["name"], value)
        is_unread = (
            isinstance(cell, str) and re.search(r"\d", cell) and self._term(at, cell) is None
        )
        if is_unread and column.is_numeric:
            raise ValueError(
                f"Column {column.entry['name']!r} is numeric, and {cell!r} is not a number."
            )
        if column.entry["kind"] == "boolean" and self._term(at, cell) is None:
            alike = next((each for each in _BOOLEANS if cell in each), ())
            return next((each for each in alike if self._term(at, each) is not None), cell)
        return cell if "alpha" in self._header else column.within_range(cell)

    def _derived(self, entry: Header, row: Mapping[str, Any], cells: list[Cell]) -> Cell:
        source = self._columns[entry["source"]].entry
        if source["name"] not in row:
            return None
        if not entry["part"]:
            return float(cells[entry["source"]] is None)
        text, form = _category(row[source["name"]]), source["written"]
        if source["form"] == "unit":
            number = _amount(text, form["unit"], form["mark"])
        else:
            patterns = [form["pattern"], self._header["iso"]][: 1 + form["or_iso"]]
            number = _seconds(text, patterns, form["pivot"])
        return None if math.isnan(number) else float(date_part(entry["part"], np.float64(number)))

    def evidence_in(self, row: Mapping[str, Any]) -> tuple[Array, float]:
        """Each class's score, and the share of the useful columns that say anything."""
        cells = [self._given(at, row.get(name)) for at, name in enumerate(self._encoder["columns"])]
        for entry in self._header.get("derived", ()):
            cells.append(self._columns[len(cells)].within_range(self._derived(entry, row, cells)))
        scores, known = np.zeros(self._classes), []
        for at, (column, cell) in enumerate(zip(self._columns, cells, strict=True)):
            if column.is_used:
                term = self._term(at, cell)
                same = 0 * scores if term is None else column.counts[term]
                known.append(term is not None or (column.is_numeric and isinstance(cell, float)))
                if cell is not None:
                    weigh = self._textbook if "alpha" in self._header else self._blended
                    scores += weigh(at, cell, same)
        if "levels" in self._header:
            scores += self._tables(cells)
        return scores, sum(known) / max(len(known), 1)

    def _textbook(self, at: int, cell: Cell, same: Array) -> Array:
        column, alpha = self._columns[at], self._header["alpha"]
        if column.is_numeric:
            return column.log_density(cell) if isinstance(cell, float) else 0
        return np.log(same + alpha) - np.log(column.filled + alpha * (len(column.counts) + 1))

    def _blended(self, at: int, cell: Cell, same: Array) -> Array:
        column = self._columns[at]
        views = column.views(cell, same, self._header["repeats"])
        scores = self._arrays["weights"][at, : len(views)] @ np.array(views)
        if column.is_numeric and isinstance(cell, float):
            scores += np.clip(column.standard(cell), -4, 4) * self._arrays["regression"][at]
        return scores

    def _tables(self, cells: list[Cell]) -> Array:
        """Each cell has one of a few levels, with scores for each level and pair of levels."""
        places = {column.entry["name"]: at for at, column in enumerate(self._columns)}
        levels, sizes, start = [], [], 0
        for name, is_ranked, count in self._header["levels"]:
            marks = self._arrays["marks"][start : (start := start + count)]
            cell = cells[places[name]] if name in places else None
            level = count + is_ranked  # that of no value
            if is_ranked and isinstance(cell, float):
                level = np.searchsorted(marks, cell)
            elif not is_ranked and cell is not None:
                is_text = isinstance(cell, str)
                bits = (
                    0x7FF8 << 48 | self._hash(places[name], cell) >> 13 | 1
                    if is_text
                    else _bits(float(cell))
                )
                level = [*marks.view(np.uint64).tolist(), sealed(bits)].index(sealed(bits))
            levels.append(level)
            sizes.append(count + is_ranked + 1)
        for a, b in self._header["pairs"]:
            levels.append(levels[a] * sizes[b] + levels[b])
            sizes.append(sizes[a] * sizes[b])
        return self._arrays["tables"][np.cumsum(sizes) - sizes + levels].sum(axis=0, dtype=float)
