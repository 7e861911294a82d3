"""The model file: an uncompressed ``.npz`` of one JSON header and plain arrays.

Nothing in a file is trusted. Sizes are checked before memory is taken, and each kind of model asks
for its arrays by type and shape, so that no kernel is handed an index it cannot follow.
"""

import json
import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pseudocount.errors import InputError, ModelFileError
from pseudocount.io.atomic import StrPath, replacing, transaction

FORMAT = "pseudocount"
VERSION = 4
STATE = "rates-state"
"""The one kind of file that is not a model."""

Arrays = dict[str, NDArray[Any]]


def save(path: StrPath, kind: str, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Write a model file atomically. The same content always gives the same bytes."""
    with transaction() as pending:
        # Before the lock, whose file would be left beside the user's.
        refuse_to_overwrite(path, f"Saving to {str(path)!r}", is_state=kind == STATE)
        pending.lock(path)
        with replacing(path) as stream:
            write(stream, kind, header, arrays)


def refuse_to_overwrite(path: StrPath, named: str, *, is_state: bool = False) -> None:
    """A model may replace only a model or an empty file, and likewise a state."""
    if Path(path).is_file() and Path(path).stat().st_size:
        found = kind_of(path)
        if found is None or (found == STATE) != is_state:
            raise InputError(
                f"{named} would overwrite a file that is not a {'state' if is_state else 'model'}. "
                "Name another, or remove it first."
            )


def to_bytes(kind: str, header: Mapping[str, Any], arrays: Arrays) -> bytes:
    """What `save` would write."""
    stream = BytesIO()
    write(stream, kind, header, arrays)
    return stream.getvalue()


def write(stream: BinaryIO, kind: str, header: Mapping[str, Any], arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, "kind": kind, **header})
    members = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in members.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), (1, 0), allow_pickle=False)


def pack_strings(name: str, strings: Sequence[str]) -> Arrays:
    """Strings as the two arrays that `Saved.strings` reads: UTF-8 bytes, and offsets."""
    encoded = [string.encode() for string in strings]
    return {
        f"{name}.bytes": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}.offsets": np.cumsum([0, *map(len, encoded)], dtype=np.int64),
    }


@dataclass(frozen=True)
class Saved:
    """The content of a model file. Its methods raise ValueError, which `opened` words."""

    kind: str
    header: dict[str, Any]
    arrays: Arrays
    version: int = VERSION
    """Of the format that the file is in."""

    def part(self, prefix: str, header: dict[str, Any]) -> "Saved":
        """The arrays whose names begin so, without that beginning, under their own header."""
        own = {n.removeprefix(prefix): a for n, a in self.arrays.items() if n.startswith(prefix)}
        return Saved(self.kind, header, own, self.version)

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """The named array, which must have this type and shape. None allows any length."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        require(array.dtype == dtype and fits, f"{name} has the wrong type or shape")
        return np.require(array, requirements="C")

    def counts(self, name: str, *shape: int | None) -> NDArray[Any]:
        """Integers, or the fractions that weighted rows give."""
        fractional = self.arrays[name].dtype == np.float64
        counts = self.array(name, np.float64 if fractional else np.int64, *shape)
        require(not fractional or np.isfinite(counts).all(), f"{name} is not finite")
        return counts

    def offsets(self, name: str, end: int, rows: int | None = None) -> NDArray[np.int64]:
        """Row boundaries, which must rise from 0 to `end`."""
        offsets = self.array(name, np.int64, None if rows is None else rows + 1)
        ordered = len(offsets) > 0 and bool(np.all(offsets[1:] >= offsets[:-1]))
        require(ordered and offsets[0] == 0 and offsets[-1] == end, f"{name} is out of order")
        return offsets

    def indices(self, name: str, limit: int, length: int | None = None) -> NDArray[np.int32]:
        """Positions, which must lie in ``range(limit)``."""
        indices = self.array(name, np.int32, length)
        inside = not len(indices) or (indices.min() >= 0 and indices.max() < limit)
        require(inside, f"{name} points outside the model")
        return indices

    def strings(self, name: str) -> list[str]:
        """The strings that `pack_strings` stored."""
        data = self.array(f"{name}.bytes", np.uint8, None).tobytes()
        ends = self.offsets(f"{name}.offsets", len(data)).tolist()
        return [data[ends[i] : ends[i + 1]].decode() for i in range(len(ends) - 1)]


def require(condition: object, fault: str) -> None:
    """Refuse the file being read unless the condition holds."""
    if not condition:
        raise ValueError(fault)


def kind_of(path: StrPath) -> str | None:
    """The kind in a model file's header, or None for any other file."""
    kind = header_of(path).get("kind")
    return None if kind is None else str(kind)


def header_of(path: StrPath) -> dict[str, Any]:
    """A model file's header. That of any other file is empty."""
    if not Path(path).is_file():
        return {}
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(_read_array(archive, archive.getinfo("header.npy")).tobytes())
        return header if header["format"] == FORMAT else {}
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError):
        return {}


@contextmanager
def opened(path: StrPath) -> Iterator[Saved]:
    """Read a model file. Whatever the block finds wrong with it becomes a `ModelFileError`."""
    with Path(path).open("rb") as stream, _opened(stream, str(path)) as saved:
        yield saved


def opened_bytes(content: bytes, name: str) -> AbstractContextManager[Saved]:
    """The same for a file's content, which messages call by this name."""
    return _opened(BytesIO(content), name)


@contextmanager
def _opened(stream: BinaryIO, name: str) -> Iterator[Saved]:
    if stream.read(2) != b"PK":
        raise ModelFileError(f"{name} is not a pseudocount model file.")
    try:
        size = stream.seek(0, SEEK_END)
        with zipfile.ZipFile(stream) as archive:
            saved = _read(archive, size, name)
        yield saved
    except (ModelFileError, MemoryError):
        raise
    except Exception as error:
        # Arbitrary bytes fail in arbitrary ways, and all of them mean the same to a user.
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:200].rstrip(".")
        raise ModelFileError(f"{name} is damaged or cut short ({cause}).") from error


def _read(archive: zipfile.ZipFile, size: int, name: str) -> Saved:
    members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
    if "header" not in members:
        raise ModelFileError(f"{name} is not a pseudocount model file.")
    claimed = sum(info.file_size for info in members.values())
    require(claimed <= size, "it claims more data than it holds")
    header = json.loads(_read_array(archive, members.pop("header")).tobytes())
    if header.pop("format", None) != FORMAT:
        raise ModelFileError(f"{name} is not a pseudocount model file.")
    version = header.pop("version")
    if version > VERSION:
        raise ModelFileError(
            f"{name} has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade pseudocount."
        )
    arrays = {member: _read_array(archive, info) for member, info in members.items()}
    return Saved(header.pop("kind"), header, arrays, version)


def _read_array(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        # An exact fit also means that the last byte is read, which is when the CRC is checked.
        size = member.tell() + math.prod(shape) * dtype.itemsize
        require(size == info.file_size, f"{info.filename} is not the size it claims")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
