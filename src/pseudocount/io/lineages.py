"""Lineages, as references and their header lines write them."""

import re
from collections.abc import Mapping

import pyarrow as pa

from pseudocount.io.batch import Batch

_EMPTY_RANK = re.compile(r"(\w{1,4}(__|:))?")
_SUPPORT = re.compile(r"\(\d+\)(?=;|$)")
"""What mothur writes after each name of a lineage that it has assigned."""
_NOT_A_LINEAGE = re.compile(r";\w+=|, (partial|complete) sequence")
"""Annotations, or a GenBank title."""


def ranks(lineage: str) -> tuple[str, ...]:
    """The names in a lineage, without a root, quotes, or the empty ranks at its end.

    >>> ranks('Root; k__Bacteria; "p__Chlorobi"; c__; o__;')
    ('k__Bacteria', 'p__Chlorobi')
    """
    if _SUPPORT.search(lineage.partition(";")[0]):
        lineage = _SUPPORT.sub("", lineage)
    names = [name.replace('"', "").strip() for name in lineage.split(";")]
    while names and _EMPTY_RANK.fullmatch(names[-1]):
        names.pop()
    return tuple(names[1:] if names[1:] and names[0].lower() == "root" else names)


def unprefixed(name: str) -> str:
    """A name without the mark of its rank, such as ``k__`` or ``d:``."""
    return _EMPTY_RANK.sub("", name, count=1)


def from_header(header: str) -> tuple[str | None, str]:
    """The identifier, if there is one, and the lineage in a SINTAX, RDP, SILVA or DADA2 header.

    >>> from_header("X1;tax=d:Bacteria,p:Chlorobi;"), from_header("Bacteria;Chlorobi;")
    (('X1', 'd:Bacteria;p:Chlorobi'), (None, 'Bacteria;Chlorobi;'))
    """
    if sintax := re.match(r"(.*?)[;\s]+tax=([^;]*)", header):
        return sintax[1], sintax[2].replace(",", ";")
    header = re.sub(r" \[\w+=.*", "", header)  # GTDB's notes
    if ";" not in header or ("\t" not in header and _NOT_A_LINEAGE.search(header)):
        return header, ""
    if "\t" in header:
        last = header.rpartition("\t")[2]
        return header.split()[0], last if ";" in last and not _NOT_A_LINEAGE.search(last) else ""
    if named := re.fullmatch(r"([^;]*)\|([^;|]*;.*)", header) or re.fullmatch(
        r"([^;\s]*[\d_][^;\s]*) (.*)", header
    ):
        return named[1], named[2]
    return None, header


class Lineages:
    """Finds the lineage of each record of a reference, and refuses a repeated identifier."""

    def __init__(self, taxonomy: Mapping[str, str] | None) -> None:
        self._taxonomy = taxonomy
        self._seen: set[str] = set()

    def of(self, records: Batch, headers: list[str], names: list[str]) -> pa.Array:
        if self._taxonomy is None:
            found = list(map(from_header, headers))
            advice = "its header has no lineage. Give the lineages with `taxonomy=FILE`."
        else:
            found = [(name, self._taxonomy.get(name, "")) for name in names]
            advice = "it has no lineage in the `taxonomy=` file."
        lineages = []
        for index, (name, lineage) in enumerate(found):
            if name in self._seen:
                raise records.error(index, "an earlier record has the same identifier.")
            if name:
                self._seen.add(name)
            lineages.append(";".join(ranks(lineage)))
            if not lineages[-1]:
                raise records.error(index, advice)
        return pa.array(lineages, pa.string())
