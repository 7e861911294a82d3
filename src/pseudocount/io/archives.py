"""The one file of data inside a QIIME 2 artifact, or inside a tar file such as UNITE's."""

import os
import re
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pseudocount.errors import InputError
from pseudocount.formats import listed

_FASTA = r"(?i)\.(fa|fas|fasta|fna)(\.gz)?$"
_TAXONOMY = r"(?i)tax[^/]*\.(txt|tsv)$|\.tax(onomy)?$"
_TAR_NAMES = (".tgz", ".tar", ".tar.gz")


def is_tar(path: str) -> bool:
    return path.lower().endswith(_TAR_NAMES) and os.path.isfile(path)  # noqa: PTH113


def is_artifact(path: str) -> bool:
    return path.lower().endswith(".qza") and os.path.isfile(path)  # noqa: PTH113


def _only(names: list[str], path: str, what: str) -> str:
    """UNITE packs several clusterings, of which it recommends the dynamic one."""
    plain = [n for n in names if not re.search(r"_dev\b|developer/|(^|/)\._", n)] or names
    found = [name for name in plain if "dynamic" in name] or plain
    if len(found) != 1:
        several = f": {listed([repr(Path(n).name) for n in found])}. Unpack it, and give one"
        raise InputError(f"{path} holds {len(found)} files of {what}{several * bool(found)}.")
    return found[0]


@contextmanager
def member(path: str, taxonomy: bool) -> Iterator[IO[bytes]]:
    try:
        if is_artifact(path):
            with zipfile.ZipFile(path) as artifact:
                names = [n for n in artifact.namelist() if re.fullmatch(r"[^/]+/data/[^/]+", n)]
                with artifact.open(_only(names, path, "data")) as stream:
                    yield stream
        else:
            with tarfile.open(path) as tar:
                pattern, what = (_TAXONOMY, "lineages") if taxonomy else (_FASTA, "sequences")
                names = [
                    each.name for each in tar if each.isfile() and re.search(pattern, each.name)
                ]
                yield tar.extractfile(_only(names, path, what))  # type: ignore[misc]
    except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}).") from error


def has_taxonomy(path: str) -> bool:
    if not (is_tar(path) and tarfile.is_tarfile(path)):
        return False
    with member(path, taxonomy=False), tarfile.open(path) as tar:
        return any(re.search(_TAXONOMY, name) for name in tar.getnames())
