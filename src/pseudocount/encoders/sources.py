"""Where an encoder is: in a folder, or in the cache of the Hugging Face hub."""

import functools
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pseudocount.encoders.recipe import WEIGHTS, weights_in
from pseudocount.errors import InputError, require_extra

if TYPE_CHECKING:
    from pseudocount.encoders.running import Runner

_FILES = [
    *WEIGHTS,
    *(f"{name}?data" for name in WEIGHTS),
    "README.md",
    "*config*.json",
    "modules.json",
    "tokenizer.json",
]


def folder_of(name: str, revision: str | None, download: bool) -> Path | None:
    """None if it is not on this machine, and may not be downloaded."""
    require_extra("embed", "onnxruntime", "tokenizers", "huggingface_hub")
    from huggingface_hub import snapshot_download

    if Path(name).is_absolute() or Path(name).is_dir():
        return Path(name).resolve() if Path(name).is_dir() else None
    for offline in (True, False)[: 1 + download]:
        try:
            found = snapshot_download(
                name, revision=revision, allow_patterns=_FILES, local_files_only=offline
            )
        except Exception as error:  # its own, and those of whichever HTTP library it uses
            if not offline:
                raise InputError(
                    f"`embed={name!r}` is no folder, and could not be had from the hub: "
                    f"{' '.join(str(error).split())[:200]}"
                ) from error
        else:
            if not offline or (weights_in(Path(found)) and Path(found, "tokenizer.json").exists()):
                return Path(found)
    return None


@functools.lru_cache(2)
def _runner(folder: Path, name: str, changed: Any) -> "Runner":
    from pseudocount.encoders.running import Runner

    return Runner(folder, name)


def runner_in(folder: Path, name: str) -> "Runner":
    files = [*folder.glob("*"), *folder.glob("*/*")]
    return _runner(folder, name, max((file.stat().st_mtime_ns for file in files), default=0))


class Encoder(NamedTuple):
    """What a model file records of one."""

    name: str
    revision: str | None
    fingerprint: str
    """The SHA-256 of its weights, its vocabulary and the way that it is run."""

    @classmethod
    def named(cls, given: "str | os.PathLike[str]") -> "Encoder":
        """It is downloaded if need be."""
        if not (folder := folder_of(name := os.fspath(given), None, download=True)):
            raise InputError(f"`embed={name!r}` is no folder.")
        name, revision = (str(folder), None) if Path(name).is_dir() else (name, folder.name)
        return cls(name, revision, runner_in(folder, name).fingerprint)

    def runner(self) -> "Runner":
        name = os.environ.get("PSEUDOCOUNT_ENCODER") or self.name
        if not (folder := folder_of(name, self.revision, download=False)):
            fetch = f"Get it with: pseudocount fetch {shlex.quote(name)} --revision {self.revision}"
            advice = (
                fetch if self.revision else "Set PSEUDOCOUNT_ENCODER to the folder that has it."
            )
            raise InputError(f"The model's encoder, {name!r}, is not on this machine. {advice}")
        if (found := runner_in(folder, name)).fingerprint != self.fingerprint:
            raise InputError(
                f"{name!r} is not the encoder that the model was trained with: its weights or "
                "settings differ. Restore that one, or train afresh."
            )
        return found

    def vectors(self, texts: list[str]) -> Any:
        return self.runner().vectors(texts)
