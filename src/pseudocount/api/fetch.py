"""`pseudocount.fetch`."""

from pathlib import Path

from pseudocount.api.functions import public
from pseudocount.errors import InputError


@public
def fetch(encoder: str, *, revision: str | None = None) -> Path:
    """Download a sentence encoder, for a model that was trained with it. Returns its folder.

    Parameters
    ----------
    encoder : NAME
        Its name on the Hugging Face hub.
    revision : COMMIT
        The version to get. By default the newest, unless one is here already.
    """
    from pseudocount.encoders.sources import folder_of, runner_in

    if not (folder := folder_of(encoder, revision, download=True)):
        raise InputError(f"{encoder!r} is no folder.")
    runner_in(folder, encoder)
    return folder
