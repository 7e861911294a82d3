"""FASTA and FASTQ files, a batch of records at a time."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.errors import InputError
from pseudocount.files import limits
from pseudocount.files.streams import BLOCK_BYTES, decoding, utf8_blocks


@dataclass(frozen=True)
class Records:
    """Sequences as they are written, with their header lines. The first is record `first`."""

    source: str
    first: int
    headers: list[str]
    sequences: pa.Array

    @classmethod
    def of(cls, sequences: pa.Array) -> "Records":
        """Sequences that have no names."""
        return cls("the data", 1, [""] * len(sequences), sequences)

    def __len__(self) -> int:
        return len(self.headers)

    def __getitem__(self, rows: slice) -> "Records":
        first = self.first + (rows.start or 0)
        return Records(self.source, first, self.headers[rows], self.sequences[rows])

    def filter(self, keep: NDArray[np.bool_]) -> "Records":
        headers = list(compress(self.headers, keep))
        return Records(self.source, self.first, headers, self.sequences.filter(keep))

    def identifiers(self) -> list[str]:
        return [next(iter(header.split(maxsplit=1)), "") for header in self.headers]

    def error(self, index: int, message: str) -> InputError:
        """An error that names the file and the record at `index`."""
        name = self.identifiers()[index][:60]
        named = f" ({name!r})" if name else ""
        return InputError(f"{self.source}, record {self.first + index}{named}: {message}")


def holds_sequences(stream: io.BufferedReader, encoding: str) -> bool:
    head = stream.peek()[:4096].decode(encoding, errors="ignore")
    return bool(re.match(r"\ufeff?\s*(>|@[^\n]*\n([A-Za-z.\r-]*\n\+|[A-Za-z]*\Z))", head))


def read_sequences(stream: io.BufferedReader, source: str, encoding: str) -> Iterator[Records]:
    if not holds_sequences(stream, encoding):
        fault = (
            "is not FASTA or FASTQ: it should start with > or @" if stream.peek() else "is empty"
        )
        raise InputError(f"{source} {fault}.")
    first = 1
    with decoding(source, encoding):
        fastq = stream.peek().startswith(b"@")
        for headers, sequences in (
            _fastq(stream, source) if fastq else _fasta(stream, source, encoding)
        ):
            yield Records(source, first, headers, pa.array(sequences, pa.large_binary()))
            first += len(headers)


def _fasta(
    stream: io.BufferedReader, source: str, encoding: str
) -> Iterator[tuple[list[str], list[bytes]]]:
    """Read here and not by dnaio, which refuses the accented names that real taxonomies have."""
    pending = b"\n"
    for block in chain(utf8_blocks(stream, encoding), [b"\n>"]):
        *whole, last = (pending + block.replace(b"\r", b"\n")).split(b"\n>")
        pending = b"\n>" + last if whole else last
        records = [record.partition(b"\n") for record in whole[1:]]
        if records:
            yield (
                [header.decode().strip() for header, _, _ in records],
                [bases for _, _, bases in records],
            )
        if len(pending) > limits.ROW_BYTES:
            name = last[:60].partition(b"\n")[0].decode(errors="replace")
            raise InputError(
                f"{source}: {name!r} is over the limit of {limits.ROW_BYTES >> 20} MB a record."
            )


def _fastq(stream: io.BufferedReader, source: str) -> Iterator[tuple[list[str], list[bytes]]]:
    import dnaio

    headers: list[str] = []
    sequences: list[bytes] = []
    size = number = 0
    last = "the start"
    try:
        for number, record in enumerate(dnaio.FastqReader(stream), 1):  # noqa: B007
            last = record.name
            headers.append(last)
            sequences.append(record.sequence.encode())
            size += len(record) + len(last)
            if size >= BLOCK_BYTES:
                yield headers, sequences
                headers, sequences, size = [], [], 0
    except dnaio.FastqFormatError as error:
        if not (number and re.search(r"left was: '(\\[rn])*'", str(error))):  # only blank lines
            raise InputError(
                f"{source}, record {number + 1} (after {last[:60]!r}) is cut off or is not FASTQ. "
                f"{' '.join(str(error).split())[:200]}"
            ) from error
    if headers:
        yield headers, sequences
