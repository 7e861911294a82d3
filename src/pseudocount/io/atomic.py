"""Writes that happen wholly or not at all, and one writer at a time.

A file is written beside its target, and renamed only when all the output has been printed. So a
kill, a full disk or a closed pipe leaves the old file whole, and a retry counts nothing twice.
After a closed pipe, a figure or report is still written, and a message names any other file that
was not. A kill that cannot be caught may leave a ``.pseudocount-*.tmp`` draft, which is safe to
delete. Writers of one file wait for each other through ``.NAME.lock`` beside it.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pseudocount.errors import InputError

StrPath = str | os.PathLike[str]


class Transaction(ExitStack):
    """Drafts that wait to take the place of their targets, and the locks that are held."""

    def __init__(self) -> None:
        super().__init__()
        self.drafts: dict[Path, Path] = {}
        self.last_moves: dict[Path, Path | None] = {}
        self.locked: set[Path] = set()

    def move_last(self, source: Path, target: Path | None) -> None:
        """Once the drafts are in place, move a file. With no target, remove it."""
        self.last_moves[source] = target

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
        for source, destination in opened.last_moves.items():
            if destination:
                source.replace(destination)
            else:
                source.unlink(missing_ok=True)


def is_stream(path: StrPath) -> bool:
    """Whether it is there and is no file, as a device or a pipe is."""
    return Path(path).exists() and not Path(path).is_file()


@contextmanager
def replacing(
    path: StrPath, *, private: bool = False, shown_as: StrPath | None = None
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on disk.

    A `private` one can be read only by its owner, from the start. Errors name `shown_as`.
    """
    if is_stream(path):
        # A device or a pipe has no old content to protect, and must not be replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".pseudocount-{secrets.token_hex(6)}.tmp")
    opener = partial(os.open, mode=0o600 if private else 0o666)
    try:
        with transaction() as pending, open(draft, "xb", opener=opener) as stream:
            pending.callback(draft.unlink, missing_ok=True)
            if not private:
                _share_as(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            pending.drafts[draft] = target
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(shown_as or path)
        raise


def _share_as(old: Path, new: Path) -> None:
    """So that those who shared the old file share the new."""
    with suppress(FileNotFoundError, PermissionError):
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, -1, old.stat().st_gid)
