"""What a reference's ranks are called, and each taxon's name at each of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from pseudocount.errors import InputError
from pseudocount.formats import listed

_USUAL = ("Kingdom", "Phylum", "Class", "Order", "Family", "Genus", "Species")
_PR2 = {
    8: ("Kingdom", "Supergroup", "Division", *_USUAL[2:]),
    9: ("Domain", "Supergroup", "Division", "Subdivision", *_USUAL[2:]),
}
"""The ranks of the PR2 database, by how many a lineage has."""
_LETTERS = {"d": "Domain"} | {name[0].lower(): name for name in _USUAL}
_PREFIX = re.compile(r"([a-z])(__|:)|D_\d+__")


def _numbered(depth: int) -> tuple[str, ...]:
    return tuple(f"Rank{at + 1}" for at in range(depth))


def bare(name: str) -> str:
    """Without a mark such as ``g__``."""
    return name[mark.end() :] if (mark := _PREFIX.match(name)) else name


def checked_rank_names(given: object) -> tuple[str, ...]:
    parts = re.split("[,;]", given) if isinstance(given, str) else given
    if isinstance(parts, list | tuple):
        names = tuple(str(name).strip() for name in parts)
        if names and all(names) and len(set(map(str.lower, names))) == len(names):
            return names
    raise InputError(
        f"`rank_names=` takes distinct names from the top rank down, such as Phylum,Class,Order; "
        f"not {given!r}."
    )


class Ranks(NamedTuple):
    names: tuple[str, ...]
    marks: tuple[str, ...] = ()
    """Each rank's letter, if a name's mark gives its rank, so that a lineage may skip some."""
    doubt: str | None = None
    """What to tell a user who relies on the names."""

    @classmethod
    def of(cls, lineages: Sequence[Sequence[str]], given: Sequence[str] | None = None) -> Self:
        """As given, or from the marks, or else from the depth, if it is that of a convention.

        >>> Ranks.of([("d:A", "g:B")]).names, Ranks.of([("A", "B")]).names
        (('Domain', 'Genus'), ('Rank1', 'Rank2'))
        """
        found = cls._from_lineages(lineages)
        depth = len(found.names)
        if not given:
            return found
        if len(given) == depth:
            return cls(tuple(given), found.marks)
        names = found.names if found.marks else (*given, *_numbered(depth)[len(given) :])[:depth]
        doubt = (
            f"The lineages have {depth} ranks, and {len(given)} were named. They are taken as "
            f"{listed(names, most=12)}. If that is wrong, give `rank_names=`."
        )
        return cls(names, found.marks, doubt)

    @classmethod
    def _from_lineages(cls, lineages: Sequence[Sequence[str]]) -> Self:
        marks = [[(m := _PREFIX.match(name)) and m[1] for name in each] for each in lineages]
        used = {mark for each in marks for mark in each}
        if used <= _LETTERS.keys() and all(len(set(each)) == len(each) for each in marks):
            letters = tuple(mark for mark in _LETTERS if mark in used)
            return cls(tuple(_LETTERS[mark] for mark in letters), letters)
        depth = max(map(len, lineages))
        names: tuple[str, ...]
        if depth in (6, 7):
            names = _USUAL[:depth]
        elif depth in _PR2 and any(re.search(r"_X+$", name) for each in lineages for name in each):
            names = _PR2[depth]
        else:
            return cls(_numbered(depth))
        doubt = (
            f"The ranks are taken as {names[0]} to {names[-1]}, only because there are {depth}. "
            "If that is wrong, give `rank_names=`."
        )
        return cls(names, doubt=doubt)

    def prefixes(self) -> list[str]:
        """Greengenes' mark for each rank, from which phyloseq names it; or none, if one has none.

        >>> Ranks(("Domain", "genus")).prefixes(), Ranks(("Kingdom", "Clade")).prefixes()
        (['k__', 'g__'], ['', ''])
        """
        names = [name.capitalize() for name in self.names]
        if "Kingdom" not in names:
            names = ["Kingdom" if name == "Domain" else name for name in names]
        return [f"{name[0].lower()}__" if {*names} <= {*_USUAL} else "" for name in names]

    def places(self, lineage: Sequence[str]) -> list[int]:
        """The rank of each of its names."""
        if self.marks:
            return [self.marks.index(name[0]) for name in lineage]
        return list(range(len(lineage)))

    def place_of(self, rank: str) -> int:
        known = [name.lower() for name in self.names]
        twin = {"kingdom": "domain", "domain": "kingdom"}.get(rank.lower())
        for name in rank.lower(), twin:
            if name in known:
                return known.index(name)
        if rank.isdecimal() and 1 <= int(rank) <= len(known):
            return int(rank) - 1
        raise InputError(
            f"`rank=` is {listed(self.names, 'or', 12)}, or a number from 1; not {rank!r}."
        )
