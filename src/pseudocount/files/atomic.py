"""Writes that happen wholly or not at all, and one writer at a time."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pseudocount.errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on disk."""
    if Path(path).exists() and not Path(path).is_file():
        # A device or a pipe has no old content to protect, and must not be replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".pseudocount-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Hold `path` from reading it to replacing it, so that no other process's change is lost."""
    from filelock import FileLock

    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no such folder.")
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield
