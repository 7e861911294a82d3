"""Every kind of classifier, by its name in model files."""

from dataclasses import replace
from typing import Any

from pseudocount.classify.data.kinds import DNA, TABLE, TEXT
from pseudocount.classify.dna.model import DnaClassifier
from pseudocount.classify.dna.settings import SequenceSettings
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.prediction.model import SHARED, Alone, Classifier, Settings
from pseudocount.classify.prediction.multi_label import MultiLabelClassifier
from pseudocount.classify.prediction.settings import TableSettings, TextSettings
from pseudocount.classify.prediction.shared import SharedClassifier, SharedMultiLabelClassifier
from pseudocount.errors import ModelFileError
from pseudocount.io import container, pairs
from pseudocount.io.atomic import StrPath

SETTINGS: dict[str, Any] = {TEXT: TextSettings, TABLE: TableSettings, DNA: SequenceSettings}
CLASSIFIERS: dict[str, type[Classifier[Any]]] = {
    TEXT: BlockClassifier,
    TABLE: BlockClassifier,
    DNA: DnaClassifier,
}


_SHARED: dict[type, type[Classifier[Any]]] = {
    BlockClassifier: SharedClassifier,
    MultiLabelClassifier: SharedMultiLabelClassifier,
}


def classifier_of(settings: Settings) -> type[Classifier[Any]]:
    return MultiLabelClassifier if settings.multi_label else CLASSIFIERS[settings.KIND]


def from_saved(saved: container.Saved) -> Classifier[Any]:
    settings = SETTINGS[saved.kind](**saved.header["settings"])
    kind = classifier_of(settings)
    if not saved.header.get(SHARED):
        return kind.from_saved(settings, saved)
    model = _SHARED.get(kind, kind).from_saved(settings, saved)
    return replace(model, alone=Alone(saved.header[pairs.DIGEST]))


def as_shared(model: Classifier[Any]) -> Classifier[Any]:
    """With only what NAME would hold."""
    header, arrays = model.shareable().shared_content()
    content = container.to_bytes(model.kind, header | {pairs.DIGEST: None}, arrays)
    with container.opened_bytes(content, "The model") as saved:
        return from_saved(saved)


def load_classifier(path: StrPath, whole: bool = True) -> Classifier[Any]:
    """With its private file, if that is at hand. Unless `whole`, only if predicting needs it."""
    while True:
        with container.opened(path) as saved:
            if saved.kind not in CLASSIFIERS:
                raise ModelFileError(f"{path} is not a classifier: its kind is {saved.kind!r}.")
            if found := with_private(path, saved, whole):
                return found


def with_private(path: StrPath, saved: container.Saved, whole: bool) -> Classifier[Any] | None:
    """The classifier in an opened NAME. None if another was saved over it meanwhile."""
    if not (saved.header.get(SHARED) and (whole or saved.kind == DNA)):
        return from_saved(saved)
    try:
        with pairs.opened_private(path, saved) as private:
            return from_saved(private)
    except ModelFileError as error:
        if pairs.was_replaced(path, saved):
            return None
        alone = Alone(saved.header[pairs.DIGEST], str(error).rstrip("."))
        return replace(from_saved(saved), alone=alone)
