"""A classifier's two files: NAME to predict with, and NAME.private to learn with.

Both headers hold the digest of the private file's content, so two files that do not belong
together are never taken for a pair. Two files cannot be replaced at once, so a save has three
steps, and the second decides it:

1. The new private file is put beside the old one, under a name that says it comes next.
2. NAME is replaced.
3. The next private file takes the old one's place.

A reader takes whichever private file has NAME's digest. So it finds the old pair until the second
step and the new pair from then on, wherever a writer was killed.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from pseudocount.errors import InputError, ModelFileError
from pseudocount.io import container
from pseudocount.io.atomic import StrPath, is_stream, replacing, transaction
from pseudocount.io.container import Arrays, Saved

SUFFIX = ".private"
DIGEST = "digest"
"""The field of both headers that ties them together."""

Content = tuple[dict[str, Any], Arrays]


def private_path(path: StrPath) -> Path:
    target = Path(path).resolve()
    return target.with_name(target.name + SUFFIX)


def _next_path(path: StrPath) -> Path:
    target = Path(path).resolve()
    return target.with_name(f".{target.name}.next{SUFFIX}")


def _digest_in(path: StrPath) -> Any:
    with suppress(OSError):
        return container.header_of(path).get(DIGEST)
    return None


def _digest_of(header: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return digest.hexdigest()


def refuse_to_overwrite(path: StrPath, named: str) -> None:
    """Neither file of the pair may replace anything but its like."""
    if Path(path).name.endswith(SUFFIX):
        raise InputError(
            f"{named}: a name that ends in {SUFFIX} is for the file that goes beside a model. "
            "Name the model itself."
        )
    container.refuse_to_overwrite(path, named)
    if not is_stream(path):
        private = private_path(path)
        if is_stream(private):
            raise InputError(f"{named} needs {private.name} to be a file. Name another.")
        container.refuse_to_overwrite(private, f"{named}, with {private.name} beside it,")


def save(
    path: StrPath, kind: str, shared: Callable[[], Content], private: Callable[[], Content] | None
) -> None:
    """Without `private`, any private file of the model that is replaced goes with that model.

    Each content is as large as the model, so it is made only when it is to be written.
    """
    with transaction() as pending:
        refuse_to_overwrite(path, f"Saving to {str(path)!r}")
        if is_stream(path):
            container.save(path, kind, *shared())
            return
        pending.lock(path)
        upcoming, final = _next_path(path), private_path(path)
        if (digest := _digest_in(upcoming)) and digest == _digest_in(path):
            upcoming.replace(final)  # the last writer was killed before its third step
        tie = _write_next(path, kind, *private()) if private else {}
        header, arrays = shared()
        container.save(path, kind, header | tie, arrays)
        pending.move_last(upcoming, final if private else None)
        if not private and (not header.get(DIGEST) or header[DIGEST] != _digest_in(final)):
            pending.move_last(final, None)


def _write_next(path: StrPath, kind: str, header: dict[str, Any], arrays: Arrays) -> dict[str, str]:
    """The first step. Returns what NAME's header needs to be tied to it."""
    tie = {DIGEST: _digest_of(header, arrays)}
    with replacing(_next_path(path), private=True, shown_as=path) as stream:
        container.write(stream, kind, header | tie, arrays)
    return tie


@contextmanager
def opened_private(path: StrPath, shared: Saved) -> Iterator[Saved]:
    """The private file that goes with NAME. Its errors complete the words "but ..."."""
    name = f"{path}{SUFFIX}"
    if not (digest := shared.header.get(DIGEST)):
        raise ModelFileError(f"{path} was saved without one")
    with ExitStack() as stack:
        # In this order, since a writer moves the first to the second.
        for candidate in _next_path(path), private_path(path):
            if _digest_in(candidate) == digest:
                with suppress(FileNotFoundError):
                    saved = stack.enter_context(container.opened(candidate))
                    if saved.header.get(DIGEST) == digest:
                        yield saved
                        return
    try:
        fault = "belongs to another model" if _header(path) else "is damaged"
    except FileNotFoundError:
        fault = "is missing"
    except OSError:
        fault = "may not be read by you"
    raise ModelFileError(f"{name} {fault}")


def _header(path: StrPath) -> dict[str, Any]:
    private_path(path).open("rb").close()
    return container.header_of(private_path(path))


def was_replaced(path: StrPath, shared: Saved) -> bool:
    """Whether a writer has put another pair in place since NAME was read."""
    return Path(path).is_file() and _digest_in(path) != shared.header.get(DIGEST)
