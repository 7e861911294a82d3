"""Arms typed on the command line, such as ``8502/44700`` or ``old=12/340``."""

import re
import string
from pathlib import Path

import numpy as np
import pyarrow as pa

from pseudocount.analysis.columns import Columns
from pseudocount.analysis.totals import Totals
from pseudocount.errors import InputError
from pseudocount.files.batch import Batch

COLUMNS = Columns(by="arm", successes="successes", trials="trials")

_NUMBER = r"[-+]?[\d.][\d.,_]*(?:[eE][-+]?\d+)?"
_ARM = re.compile(rf"(?:(.+)=)?({_NUMBER})/({_NUMBER})")


class _Typed(Batch):
    def error(self, index: int, message: str) -> InputError:
        hits, size = (self.columns[name][index] for name in ("successes", "trials"))
        return InputError(
            f"{hits}/{size} is impossible. Give whole numbers: successes, then all the trials."
        )


def totals_of(words: list[str]) -> Totals:
    """The arms, checked as a file's rows would be."""
    cells = map(pa.array, zip(*_split(words), strict=True))
    columns = dict(zip(COLUMNS.given.values(), cells, strict=True))
    return COLUMNS.add_up([_Typed("", columns, np.arange(len(words)))])


def _split(words: list[str]) -> list[tuple[str, str, str]]:
    """Each arm's name, successes and trials. Arms without names are lettered."""
    arms = []
    for at, word in enumerate(words):
        if not (match := _ARM.fullmatch(word)):
            if word == "-" or Path(word).exists():
                raise InputError("Name the column that holds the arms with --by.")
            raise InputError(f"{word!r} is neither a file nor successes/trials, such as 12/340.")
        letter = string.ascii_uppercase[at % 26] + str(at // 26 or "")
        arms.append((match[1] or letter, match[2], match[3]))
    if len(arms) < 2 or len({name for name, _, _ in arms}) < len(arms):
        raise InputError("Give two arms or more, with different names: old=12/340 new=21/355.")
    return arms
