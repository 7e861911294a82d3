"""Writes that happen wholly or not at all, and one writer at a time."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from pseudocount.errors import InputError

StrPath = str | os.PathLike[str]


class Transaction(ExitStack):
    """Drafts that wait to take the place of their targets, and the locks that are held."""

    def __init__(self) -> None:
        super().__init__()
        self.drafts: dict[Path, Path] = {}
        self.locked: set[Path] = set()

    def lock(self, path: StrPath) -> None:
        """Hold `path` until the end, so that no other process's change is lost."""
        from filelock import FileLock

        target = Path(path).resolve()
        if not target.parent.is_dir():
            raise InputError(f"{path}: there is no such folder.")
        if target not in self.locked and (target.is_file() or not target.exists()):
            lock = target.with_name(f".{target.name}.lock")
            try:
                self.enter_context(FileLock(lock, mode=0o666))
            except PermissionError:
                if not (lock.exists() and os.name == "posix"):
                    raise
                import fcntl

                # It is another user's, and not ours to write. Reading it is enough to lock it.
                fcntl.flock(self.enter_context(lock.open("rb")), fcntl.LOCK_EX)
            self.locked.add(target)


_current: ContextVar[Transaction | None] = ContextVar("transaction", default=None)


@contextmanager
def transaction() -> Iterator[Transaction]:
    """Nothing is replaced until the outermost of these blocks has succeeded."""
    if outer := _current.get():
        yield outer
        return
    with Transaction() as opened:
        opened.callback(_current.reset, _current.set(opened))
        yield opened
        for draft, target in opened.drafts.items():
            draft.replace(target)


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
        with transaction() as pending, draft.open("xb") as stream:
            pending.callback(draft.unlink, missing_ok=True)
            with suppress(FileNotFoundError, PermissionError):
                shutil.copymode(target, draft)
                if hasattr(os, "chown"):  # so that those who shared the old file share the new
                    os.chown(draft, -1, target.stat().st_gid)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            pending.drafts[draft] = target
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
