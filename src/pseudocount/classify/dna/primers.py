"""Cutting reference sequences to what a pair of primers would amplify."""

import re

import numpy as np
import pyarrow as pa

from pseudocount.classify.data.kinds import Examples
from pseudocount.errors import InputError, require_extra, warn
from pseudocount.formats import listed
from pseudocount.io.lineages import is_placeholder, named_ranks
from pseudocount.io.readers.sequences import SEQUENCE

_MISMATCHES = 0.15
"""The errors allowed in a primer, as a share of its length."""
_MOST_LISTED = 100
"""A note names up to this many lost taxa."""
_CODES = "ACGTRYKMBVDHSWN"
_COMPLEMENTS = str.maketrans(_CODES, "TGCAYRMKVBHDSWN")
_PLAIN = bytes.maketrans(b"U", b"T"), b"-.~ \t\r\n"


def checked_primers(given: object) -> tuple[str, str]:
    parts = given.split(",") if isinstance(given, str) else given
    if isinstance(parts, list | tuple) and len(parts) == 2:
        first, second = (str(p).strip().upper().replace("U", "T").replace("I", "N") for p in parts)
        if all(re.fullmatch(f"[{_CODES}]{{10,}}", each) for each in (first, second)):
            return first, second
    raise InputError(
        f"`primers=` takes FORWARD,REVERSE, each of 10 bases or more from 5′ to 3′; not {given!r}."
    )


def _reverse_complement(bases: str) -> str:
    return bases.translate(_COMPLEMENTS)[::-1]


class Primers:
    def __init__(self, forward: str, reverse: str) -> None:
        require_extra("dna", "cutadapt")
        from cutadapt.adapters import BackAdapter, FrontAdapter

        self._front, self._back = (
            kind(primer, max_errors=_MISMATCHES, min_overlap=len(primer))
            for kind, primer in (
                (FrontAdapter, forward),
                (BackAdapter, _reverse_complement(reverse)),
            )
        )

    def amplicon(self, sequence: bytes) -> str | None:
        """What lies between them, on either strand."""
        bases = (
            sequence.upper().translate(*_PLAIN).decode("ascii", "replace").replace("\ufffd", "!")
        )
        for strand in bases, _reverse_complement(bases):
            if front := self._front.match_to(strand):
                rest = strand[front.rstop :]
                if (back := self._back.match_to(rest)) and back.rstart:
                    return rest[: back.rstart]
        return None

    def amplicons(self, sequences: pa.Array) -> pa.Array:
        """Null where there is none."""
        plain = sequences.cast(pa.large_binary()).fill_null(b"").to_pylist()
        return pa.array(map(self.amplicon, plain), pa.large_binary())

    def cutting(self, examples: Examples) -> Examples:
        kept = total = 0
        given: set[str] = set()
        left: set[str] = set()
        for records, lineages in examples:
            cut = self.amplicons(records.columns[SEQUENCE])
            found = np.asarray(cut.is_valid())
            kept = kept + int(found.sum())
            total = total + len(found)
            given.update(map(str, lineages.unique().to_pylist()))
            left.update(map(str, lineages.filter(found).unique().to_pylist()))
            if found.any():
                yield records.with_column(SEQUENCE, cut).filter(found), lineages.filter(found)
        if total and not kept:
            raise InputError(
                "No sequence has both of `primers=`. Write each from 5′ to 3′, without adapters. "
                "A reference that is already cut needs none."
            )
        warn(f"Kept {kept:,} of {total:,} sequences, cut to what lies between the primers.")
        if lost := _lost_clades(given, left):
            warn(f"No sequence of these taxa has both primers: {listed(lost, most=_MOST_LISTED)}.")


def _lost_clades(given: set[str], left: set[str]) -> list[str]:
    """The name of each largest clade that has no lineage left, the highest ranks first."""

    def clades(lineage: str) -> list[tuple[str, ...]]:
        names = named_ranks(lineage)
        return [names[: at + 1] for at, name in enumerate(names) if not is_placeholder(name)]

    alive = {clade for lineage in left for clade in clades(lineage)}
    lost = {next((c for c in clades(lineage) if c not in alive), ()) for lineage in given - left}
    return [clade[-1] for clade in sorted(lost, key=lambda clade: (len(clade), clade)) if clade]
