"""Open a model file as whichever kind it holds."""

from typing import Any

from pseudocount.errors import ModelFileError
from pseudocount.files import container
from pseudocount.files.atomic import StrPath
from pseudocount.models.registry import FAMILIES


def load(path: StrPath) -> Any:
    """The model or classifier that ``save`` or ``pseudocount train`` wrote. It runs no code."""
    with container.opened(path) as saved:
        if saved.kind in FAMILIES:
            return FAMILIES[saved.kind].from_saved(saved)
        kind = saved.kind

        # Only the classifiers need the compiler and scikit-learn.
        from pseudocount.estimators.classifiers import ESTIMATORS

        if kind not in ESTIMATORS:
            raise ModelFileError(f"{path} is of the kind {kind!r}, which load() does not open.")
        return ESTIMATORS[kind].from_saved(saved)
