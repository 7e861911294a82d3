"""`pseudocount.export`."""

from importlib.resources import files
from pathlib import Path

from pseudocount.api.functions import public
from pseudocount.api.keywords import File
from pseudocount.api.models import Given, Learned, opened
from pseudocount.errors import InputError
from pseudocount.io.atomic import replacing, transaction

_SCRIPT = "scorer.py"


@public
def export(classifier: Given, *, output: File) -> Path:
    """Write a folder that predicts with only NumPy: the model, and scorer.py. Returns the folder.

    Parameters
    ----------
    output : FOLDER
        Where to write them. An earlier export there is replaced.
    """
    from pseudocount.scorer import MODEL_FILE

    model = opened(classifier, whole=False)
    model.require_classes()
    if reason := _why_not(model):
        raise InputError(f"This model cannot be exported: {reason}")
    folder, source = Path(output), files("pseudocount").joinpath(_SCRIPT).read_bytes()
    script, copy = folder / _SCRIPT, folder / MODEL_FILE
    if not folder.parent.is_dir() or (folder.exists() and not folder.is_dir()):
        raise InputError(f"`output={str(output)!r}`: name a folder, in one that exists.")
    if script.exists() and script.read_bytes().splitlines()[:1] != source.splitlines()[:1]:
        raise InputError(
            f"{script} is not from an export. Name another folder, or remove it first."
        )
    if Path(f"{copy}.private").exists():
        raise InputError(
            f"{folder} holds {MODEL_FILE}.private, which is not to be shared. Name another folder."
        )
    folder.mkdir(exist_ok=True)
    with transaction():
        model.save(copy, private=False)
        with replacing(script) as stream:
            stream.write(source)
    return folder


def _why_not(model: Learned) -> str | None:
    from pseudocount.classify.prediction.blocks import BlockClassifier

    advice = "Serve it with pseudocount itself"
    if not isinstance(model, BlockClassifier):
        return f"the scorer takes texts and tables, and not sequences. {advice}."
    if model.settings.has_vectors:
        return f"the scorer takes no vectors, and runs no encoder. {advice}."
    if model.origin.version <= 2 and model.date_readers():
        return f"it reads dates as releases before 0.3.0 did. {advice}, or train it again."
    return None
