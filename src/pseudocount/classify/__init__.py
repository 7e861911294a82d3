"""Classifiers of text, tables and DNA, on one core.

A pickle names each class by its module. Those of 0.1.0 have moved, so their old names lead here.
"""

import functools
import pkgutil
import sys
import types
from typing import Any

_MOVED = {
    "counts": "term_counts",
    "stats": "class_stats",
    "text.model": "blocks",
    "text.settings": "settings",
    "text.terms": "features.text.terms",
    "table.model": "blocks",
    "table.settings": "settings",
    "table.moments": "features.columns.power_sums",
    "sequence.model": "dna.model",
    "sequence.settings": "dna.settings",
    "sequence.profiles": "dna.profiles",
}
_RENAMED = {
    "Counts": "TermCounts",
    "Stats": "ClassStats",
    "Moments": "PowerSums",
    "TextModel": "BlockClassifier",
    "TableModel": "BlockClassifier",
    "SequenceModel": "DnaClassifier",
}


def _moved(module: str, name: str) -> Any:
    if not name[0].isupper():
        raise AttributeError(name)
    return pkgutil.resolve_name(f"{__name__}.{module}:{_RENAMED.get(name, name)}")


for _old, _new in _MOVED.items():
    for _name in (f"{__name__}.{_old.partition('.')[0]}", f"{__name__}.{_old}"):
        sys.modules[_name] = types.ModuleType(_name)
        vars(sys.modules[_name])["__getattr__"] = functools.partial(_moved, _new)
