"""What a user says of where a classifier's inputs and labels are."""

from collections.abc import Sequence
from dataclasses import dataclass

from pseudocount.io.atomic import StrPath


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Each field is the keyword of that name. A trained model remembers what is left empty."""

    label: Sequence[str] = ()
    text: Sequence[str] = ()
    sequence: str | None = None
    taxonomy: StrPath | None = None
    weight: str | None = None
    unit: str | None = None
    over: str | None = None
    label_sep: str | None = None
    keep: Sequence[str] = ()
    lines: bool = False
