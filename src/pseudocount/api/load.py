"""Open a model file as whichever kind it holds."""

from typing import Any

from pseudocount.api.models import estimator
from pseudocount.errors import ModelFileError
from pseudocount.io import container
from pseudocount.io.atomic import StrPath
from pseudocount.models.mixture import MixtureModel
from pseudocount.models.registry import FAMILIES


def load(path: StrPath) -> Any:
    """The model or classifier that ``save`` or ``pseudocount train`` wrote at `path`.

    It runs no code. A classifier comes with its private file, if that is beside it.
    """
    with container.opened(path) as saved:
        if saved.kind == MixtureModel.kind:
            return MixtureModel.from_saved(saved)
        if saved.kind in FAMILIES:
            return FAMILIES[saved.kind].from_saved(saved)

        # Only the classifiers need the compiler and scikit-learn.
        from pseudocount.classify.registry import CLASSIFIERS, load_classifier, with_private

        if saved.kind not in CLASSIFIERS:
            raise ModelFileError(
                f"{path} is of the kind {saved.kind!r}, which load() does not open."
            )
        return estimator(with_private(path, saved, whole=True) or load_classifier(path))
