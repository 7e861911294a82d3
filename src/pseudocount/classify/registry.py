"""Every kind of classifier, by its name in model files."""

from typing import Any

from pseudocount.classify.model import Model
from pseudocount.classify.sequence.model import SequenceModel
from pseudocount.classify.table.model import TableModel
from pseudocount.classify.text.model import TextModel
from pseudocount.errors import ModelFileError
from pseudocount.files import container
from pseudocount.files.atomic import StrPath

_ALL: list[type[Model[Any]]] = [TextModel, TableModel, SequenceModel]
CLASSIFIERS = {kind.KIND: kind for kind in _ALL}


def load_classifier(path: StrPath) -> Model[Any]:
    with container.opened(path) as saved:
        if saved.kind not in CLASSIFIERS:
            raise ModelFileError(f"{path} is not a classifier: its kind is {saved.kind!r}.")
        return CLASSIFIERS[saved.kind].from_saved(saved)
