"""Flags that the classifier commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pseudocount.cli.flags import column, flag_group
from pseudocount.errors import InputError

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Label = Annotated[str | None, column("The column of labels.")]
Text = Annotated[list[str] | None, column("The column of texts. Repeat it to join several.")]
Taxonomy = Annotated[
    Path | None,
    Option(metavar="FILE", help="The lineages of FASTA records, if not in their headers."),
]
Relabel = Annotated[
    list[str] | None, Option(metavar="OLD=NEW", help="Read the label OLD as the model's NEW.")
]
Confidence = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        metavar="P",
        help="For sequences: the confidence that a rank must reach. [default: 0.8]",
    ),
]
NoSample = Annotated[
    bool,
    Option("--no-sample", help="Save without the training rows that the model tuned itself on."),
]


def _number(description: str) -> object:
    return Option(metavar="N", help=description)


@dataclass(frozen=True, kw_only=True)
class Training:
    """What to learn, and how."""

    label: Label = None
    text: Text = None
    taxonomy: Taxonomy = None
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="auto (the default); multinomial, bernoulli or polya for text; plain for a table.",
        ),
    ] = None
    alpha: Annotated[
        str | None,
        Option(metavar="A", help="A textbook model's pseudocount, or 'evidence' to learn it."),
    ] = None
    class_alpha: Annotated[
        float | None, Option(metavar="A", help="The pseudocount of each class. [default: 1]")
    ] = None
    ngrams: Annotated[int | None, _number("Text: the longest run of words to count.")] = None
    char_ngrams: Annotated[int | None, _number("Text: the longest run of characters to count.")] = (
        None
    )
    min_length: Annotated[int | None, _number("Text: ignore words with fewer characters.")] = None
    min_count: Annotated[int | None, _number("Text: ignore terms with fewer uses.")] = None
    stop_words: Annotated[Path | None, Option(metavar="FILE", help="Text: words to ignore.")] = None
    vocabulary: Annotated[
        Path | None, Option(metavar="FILE", help="Text: the only words to tell apart.")
    ] = None
    drop: Annotated[list[str] | None, column("Table: a column to leave out.")] = None
    numeric: Annotated[list[str] | None, column("Table: a column to take as numbers.")] = None
    categorical: Annotated[list[str] | None, column("Table: a column to take as categories.")] = (
        None
    )
    k: Annotated[
        int | None, Option("--k", metavar="N", help="Sequences: bases in a word. [default: 8]")
    ] = None


trains = flag_group("training", Training)


def check_output(output: Path, data_files: Sequence[str | Path]) -> None:
    """Refuse, before any work is done, a model file that could not or should not be written."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"-o {output}: name a file in a folder that exists.")
    if output.exists() and any(
        Path(file).exists() and output.samefile(file) for file in data_files
    ):
        raise InputError(f"-o {output} would overwrite the training data.")
