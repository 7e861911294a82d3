"""Numbers that a table writes with a unit, as ``4500 kg``."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.classify.statistics.weights import Floats
from pseudocount.io.numbers import Spellings

_QUANTITY = (
    r"^(?P<number>[-+−]?[.,]?\d(?:[\d.,' ]*\d)?)[\s\pZ]*(?P<unit>(?:[\pL°][\pL°/²³. ]*[23]?)?)$"
)
_MOSTLY = 0.9
"""The share of a column's distinct texts that must be numbers with the unit, as for dates."""
_FEWEST_VALUES = 5
"""Fewer are as well learned as categories."""


@dataclass(frozen=True)
class UnitForm:
    """It stands where a form of dates does, and so its numbers go by the name of `seconds`."""

    unit: str
    mark: str

    def seconds(self, texts: pa.Array) -> Floats:
        """NaN for a text with another unit. A bare number is taken to have this one.

        >>> UnitForm("kg", ".").seconds(pa.array(["4,500 kg", "3KG", "7", "2 lb"])).tolist()
        [4500.0, 3.0, 7.0, nan]
        """
        numbers, units = _split(texts)
        fits = np.asarray(arrow.is_in(units, pa.array([self.unit, ""])))
        return np.where(fits, Spellings(numbers).read(self.mark)[0], np.nan)


def _split(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    numbers, units = arrow.extract_regex(texts.cast(pa.string()), _QUANTITY).flatten()
    # Case tells milli from mega, and bits from bytes.
    is_prefixed = arrow.match_substring_regex(units, "^[mM].|[bB]")
    return numbers, arrow.if_else(is_prefixed, units, arrow.utf8_lower(units))


def unit_form(texts: pa.Array) -> UnitForm | None:
    """None unless nearly all these distinct texts are numbers, and no two differ in their unit."""
    numbers, units = _split(texts)
    distinct = arrow.unique(units.drop_null()).to_pylist()
    if len(distinct) != 1 or not distinct[0]:
        return None
    form = UnitForm(distinct[0], Spellings(numbers).shown_mark() or ".")
    read = np.isfinite(form.seconds(texts)).sum()
    return form if read >= max(_MOSTLY * len(texts), _FEWEST_VALUES) else None
