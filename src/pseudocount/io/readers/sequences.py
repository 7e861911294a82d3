"""FASTA and FASTQ files, a batch of records at a time."""

import io
import re
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError, require_extra, warn
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.lineages import Lineages
from pseudocount.io.options import Wanted
from pseudocount.io.streams import BLOCK_BYTES, decoding, utf8_blocks

IDENTIFIER, SEQUENCE, QUALITIES = "id", "sequence", "qualities"

_FROM_64 = bytes(max(code - 31, 33) for code in range(256))


class SequenceBatch(Batch):
    """A batch of FASTA or FASTQ, whose errors name the record."""

    def error(self, index: int, message: str) -> InputError:
        name = self.columns[IDENTIFIER][index].as_py() if IDENTIFIER in self.columns else ""
        named = f" ({name[:60]!r})" if name else ""
        return InputError(f"{self.source}, record {self.rows[index]}{named}: {message}")


def holds_sequences(stream: io.BufferedReader, encoding: str) -> bool:
    head = stream.peek()[:4096].decode(encoding, errors="ignore")
    return bool(re.match(r"\ufeff?\s*(>|@[^\n]*\n[A-Za-z.\r-]*(\n\+|\n?\Z))", head))


def read_sequences(
    stream: io.BufferedReader, source: str, wanted: Wanted, encoding: str
) -> Iterator[Batch]:
    """`IDENTIFIER`, `SEQUENCE`, any `QUALITIES`, and the lineage if a label is wanted."""
    if not holds_sequences(stream, encoding):
        fault = (
            "is not FASTA or FASTQ: it should start with > or @" if stream.peek() else "is empty"
        )
        raise InputError(f"{source} {fault}.")
    first, label, lineages = 1, wanted.named_by("label"), Lineages(wanted.taxonomy)
    is_phred_64 = False
    with decoding(source, encoding):
        if fastq := re.match(rb"(\xef\xbb\xbf)?\s*(?=@)", stream.peek()):
            stream.read(fastq.end())
        for headers, sequences, *qualities in (
            _fastq(stream, source) if fastq else _fasta(stream, source, encoding)
        ):
            names = [next(iter(header.split(maxsplit=1)), "") for header in headers]
            columns = {
                IDENTIFIER: pa.array(names),
                SEQUENCE: pa.array(sequences, pa.large_binary()),
            }
            if qualities:
                if first == 1 and (is_phred_64 := _is_phred_64(qualities[0])):
                    warn(
                        f"{source}: the qualities were read as Phred+64, as old Illumina has them."
                    )
                scores = (
                    [q.translate(_FROM_64) for q in qualities[0]] if is_phred_64 else qualities[0]
                )
                columns[QUALITIES] = pa.array(scores, pa.large_binary())
            batch = SequenceBatch(source, columns, first + np.arange(len(names)))
            yield batch.with_column(label, lineages.of(batch, headers, names)) if label else batch
            first += len(headers)


def _is_phred_64(qualities: list[bytes]) -> bool:
    """Whether they run from Solexa's least, −5, up to a best of 30 to 46, on that scale.

    As Phred+33 they would all be 26 or more, with a best of 61 to 77. Short reads stop below that,
    and PacBio's go on to 93.
    """
    codes = np.frombuffer(b"".join(qualities), np.uint8)
    return bool(len(codes) and codes.min() >= 64 - 5 and 64 + 30 <= codes.max() <= 64 + 46)


def _fasta(
    stream: io.BufferedReader, source: str, encoding: str
) -> Iterator[tuple[list[str], list[bytes]]]:
    """Read here and not by dnaio, which refuses the accented names that real taxonomies have."""
    pending = b"\n"
    for block, following in pairwise(chain(utf8_blocks(stream, encoding), [None])):
        block = (block or b"") + b"\n>" * (following is None)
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


def _fastq(
    stream: io.BufferedReader, source: str
) -> Iterator[tuple[list[str], list[bytes], list[bytes]]]:
    require_extra("dna", "dnaio")
    import dnaio

    headers: list[str] = []
    sequences: list[bytes] = []
    qualities: list[bytes] = []
    size = number = 0
    last = "the start"
    try:
        for number, record in enumerate(dnaio.FastqReader(stream), 1):  # noqa: B007
            last = record.name
            headers.append(last)
            sequences.append(record.sequence.encode())
            qualities.append(record.qualities_as_bytes())
            size += len(record) + len(last)
            if size >= BLOCK_BYTES:
                yield headers, sequences, qualities
                headers, sequences, qualities, size = [], [], [], 0
    except dnaio.FastqFormatError as error:
        if not (number and re.search(r"left was: '(\\[rn])*'", str(error))):  # only blank lines
            raise InputError(
                f"{source}, record {number + 1} (after {last[:60]!r}) is cut off or is not FASTQ. "
                f"{' '.join(str(error).split())[:200]}"
            ) from error
    if headers:
        yield headers, sequences, qualities
