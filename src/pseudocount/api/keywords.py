"""The keywords that several functions share.

Each keyword is documented once: below, or in the docstring of the one function that has it. The
word after its name is what the command's help shows for its value.

Parameters
----------
encoding : NAME
    The input's text encoding. UTF-8 by default.
sep : CHAR
    The separator, such as ';', tab or space.
decimal : CHAR
    The decimal mark: . or ,
date_format : FORMAT
    How dates are written, in strftime codes such as '%d/%m/%Y'. A table model remembers it.
no_header
    There is no header; columns go by number from 1.
no_quotes
    Quotes are ordinary characters.
skip_rows : N
    Rows to pass over at the top.
sheet : NAME
    The workbook's sheet.
header_rows : N
    The rows that the header takes. The first has the names.
all_rows
    Keep the rows that look like totals, more header, a footer or another table.
query : SQL
    A SELECT that gives the rows. Those of files and frames are the table data; a database has
    its own tables.
where : SQL
    Keep only the rows that meet this condition, such as "amount > 50".
successes : COL
    Counts of successes, with `trials=`.
trials : COL
    Counts of trials.
outcome : COL
    One trial a row: 1/0, true/false or yes/no.
success : VALUE
    The outcome that is a success; others are failures.
events : COL
    Counts of events.
exposure : COL
    The time or population at risk. One a row by default.
value : COL
    Measurements or ratings, whose mean is estimated.
per : COL
    With `value=`: take the ratio of the two columns' sums.
mean : COL
    Each row's mean or estimate.
sd : COL
    The standard deviation of each row's values.
se : COL
    The standard error of each row's `mean=`, as for studies or past tests.
noise_sd : SD
    The standard deviation of one value, if it is known.
category : COL
    Categories, whose shares are estimated.
count : COL
    How many times a row's outcome, category or value was seen.
duration : COL
    The time until an event, or until the user was last seen without it.
observed : COL
    Whether the `duration=` ended in the event: 1/0, true/false or yes/no.
horizon : X
    Compare the mean of `duration=` up to this. By default, the last time at which every arm still
    has ten users.
guardrail : COL
    A metric that must not get worse: numbers, or yes and no.
exclude : ARM
    An arm to leave out.
log : FILE
    A log of events to join to the users, who are then the rows of the first table. Repeat it
    for several. Python also takes frames.
log_query : SQL
    The log's rows, from the database of `log=` or else that of the first table.
at : COL[,COL]
    The time of an assignment, and of an event if that column has another name.
window : [FROM,]TO
    How long after assignment a user's events count, such as 7d or 12h; or 7d,8d for one day.
as_of : TIME
    The present. Later events do not count. Now by default.
metrics : FILE.toml
    A file that names each metric, with its filter, role and margin. Python also takes a
    `Metric` for each name.
adjust : [METRIC=]COL
    What was known before the test, to take its part of the noise out. With `log=`, a length
    such as 14d is the same metric for that long before assignment.
cap : [METRIC=]X
    Lower larger values or events to this, such as 500 or 99.9%. Guardrails only if named.
secondary : COL
    One of the metrics that only informs, and decides nothing.
minimise : COL
    A metric or guardrail that is better when lower.
maximise : COL
    A metric or guardrail that is better when higher.
take : [METRIC=]HOW
    What to make of a user's rows: any, count, sum, mean, time, or a percentile such as p95.
fill : [METRIC=]X|skip
    What a blank cell stands for, such as 0; or skip, to leave such rows out.
per_period
    Each row has only what is new, even if the rows look like running totals.
label : COL
    The column of labels. Repeat it if each label has a column of 0 and 1.
text : COL
    The column of texts. Repeat it for several, which are joined unless the model also has
    non-text columns.
unit : COL
    Rows with one value here, such as a customer's, are held out together to tune and score.
over : COL
    Dates or numbers that order the rows. Later rows are scored from earlier ones.
weight : COL
    How many rows each row counts as.
multi_label
    A row may have any number of labels. Lists of labels need no flag.
label_sep : CHAR
    What separates a row's labels in one cell. By default a comma, a semicolon or a bar.
cost : LABEL=X
    The cost of missing a row of this class, 1 by default. The label of least expected cost is
    chosen. A model keeps the costs that it was trained with. Python also takes a dict.
coverage : P
    Give a prediction set that contains the true label with this probability.
each_class
    With `coverage=`: reach it in every class, however rare. The sets are larger.
all_columns
    With `text=`: learn from the other columns too.
vector : COL
    Table: a column of embeddings. Lists of numbers need no flag.
embed : MODEL
    Text: also use this ONNX sentence encoder, from the Hugging Face hub or a folder.
date : COL
    Table: a column to take as dates or times.
taxonomy : FILE
    The lineages of FASTA records, if not in their headers.
model : NAME
    auto (the default); multinomial, bernoulli or polya for text; plain for a table.
alpha : A
    The smoothing pseudocount, for any model but auto; or 'evidence' to learn it.
class_alpha : A
    The pseudocount of each class. 1 by default.
half_life : ROWS
    A row counts half as much as one that comes this many rows later.
ngrams : N
    Text: the longest run of words to count.
char_ngrams : N
    Text: the longest run of characters to count. By default a few are tried; 0 is none.
min_length : N
    Text: ignore words with fewer characters.
min_count : N
    Text: ignore terms with fewer uses.
memory : MB
    Text: drop the rarest terms rather than take more memory than this. 2000 by default.
stop_words : FILE
    Text: words to ignore. Python also takes a list.
vocabulary : FILE
    Text: use only these words; all others count as one. Python also takes a list.
drop : COL
    Table: a column to leave out.
numeric : COL
    Table: a column to take as numbers.
categorical : COL
    Table: a column to take as categories.
primers : FORWARD,REVERSE
    Sequences: cut the reference to what lies between these.
rank_names : NAMES
    Sequences: what the ranks are called, from the top, such as Phylum,Class,Order.
drop_mislabelled
    Sequences: leave out the references whose lineages contradict their neighbours'.
sequence : COL
    The column of DNA, if it comes in a table.
error_rate : X
    Sequences: the share of bases that are misread. By default that of a FASTQ file's qualities.
novel_share : X
    Sequences: the share of the reads whose taxon the reference lacks. By default, estimated.
k : N
    Sequences: bases in a word. 8 by default.
frame : FILE...
    Data files, folders or a database URL; - is standard input. Python also takes a frame or an
    Arrow stream.
data : FILE...
    Data files, folders or a database URL; - is standard input. Python also takes a frame or an
    Arrow stream.
classifier : MODEL
    A model file. Python also takes a fitted estimator.
output : MODEL
    The model file to write. What learning needs goes beside it, in MODEL.private.
no_sample
    Write no private file. The model can then predict, and cannot be changed.
again
    Count an input even though the same rows have been counted before.
relabel : OLD=NEW
    Read the label OLD as the model's NEW.
confidence : P
    For sequences: the confidence that a rank must reach. 0.8 by default.
mass : P
    The probability that an interval holds.
hdi
    Shortest intervals, in place of equal tails.
plot : FILE
    Draw the figure: PNG, SVG or PDF.
report : FILE.html
    Write a self-contained page to share.
title : TEXT
    The heading of the page, or of the figure.
scheduler : ADDRESS
    Share the files among a Dask cluster's workers.
details
    Return an `Answer`, which has the sentence, the prior, every field and the figure.
"""

import os
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeAlias, TypedDict

from pseudocount.errors import InputError
from pseudocount.io.labelled import by_label

Data: TypeAlias = Any
"""A path, a list of paths, a data frame of any library, a dict of columns or an Arrow stream."""
File: TypeAlias = str | os.PathLike[str]
Column: TypeAlias = str | int | None
Several: TypeAlias = str | Sequence[str] | None
"""What a repeated flag is. The function itself always gets a list."""
Values: TypeAlias = list[object] | object
"""A value of a column, or a list of them for a repeated flag."""


class Reading(TypedDict, total=False):
    encoding: str | None
    sep: str | None
    decimal: str | None
    date_format: str | None
    no_header: bool
    no_quotes: bool
    skip_rows: int | None
    sheet: str | None
    header_rows: int | None
    all_rows: bool
    query: str | None
    where: str | None


class Pictured(Reading, total=False):
    plot: File | None
    report: File | None
    title: str | None


class Counting(Pictured, total=False):
    successes: Column
    trials: Column
    outcome: Column
    success: object
    events: Column
    exposure: Column
    value: Column
    mean: Column
    sd: Column
    count: Column
    scheduler: str | None


class Ranked(Counting, total=False):
    se: Column
    category: Column
    noise_sd: float | None


class Series(Counting, total=False):
    per: Column


class Measured(Reading, total=False):
    """What says which rows a study has, and what it measures: for `compare` and `plan`."""

    outcome: Several
    success: Values
    successes: Several
    trials: Several
    events: Several
    exposure: Several
    value: Several
    per: Several
    mean: Several
    sd: Several
    count: Several
    duration: Several
    observed: Several
    horizon: float | str | None
    guardrail: Several
    exclude: Values
    unit: Column
    take: Several
    log: Values
    log_query: str | None
    at: Any
    window: Any
    as_of: Any
    metrics: Any
    adjust: Several
    cap: Values
    fill: Values
    per_period: bool
    secondary: Several
    lower_is_better: bool
    minimise: Several
    maximise: Several
    scheduler: str | None


class Measuring(Measured, Pictured, total=False):
    category: Column
    paired_by: Column
    noise_sd: float | None


class Labelled(Reading, total=False):
    label: Several
    text: Several
    sequence: Column
    taxonomy: File | None
    weight: Column
    unit: Column
    over: Column
    label_sep: str | None


class Training(Labelled, total=False):
    model: str | None
    alpha: float | str | None
    class_alpha: float | None
    half_life: int | None
    ngrams: int | None
    char_ngrams: int | None
    min_length: int | None
    min_count: int | None
    memory: int | None
    stop_words: File | Iterable[str] | None
    vocabulary: File | Iterable[str] | None
    drop: Several
    numeric: Several
    categorical: Several
    date: Several
    vector: Several
    embed: File | None
    all_columns: bool
    multi_label: bool
    k: int | None
    primers: str | None
    rank_names: str | None
    drop_mislabelled: bool


def checked(name: str, kind: Any, value: Any) -> Any:
    """A keyword's value in the form that the functions take. Labels are kept as ``LABEL=X``."""
    if value is None or kind not in (Column, Several, Values):
        return value
    labelled = by_label(value)
    if kind == Values:
        return value if labelled is None else labelled
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if kind == Several:
        if labelled is None:
            return list(map(_word, value if several else [value]))
        return [f"{key}={word}" for key in labelled for word in checked(name, kind, labelled[key])]
    if several:
        raise InputError(f"`{name}=` takes one column. To combine several, join them first.")
    return str(value)


def _word(value: object) -> str:
    return f"{value.total_seconds():f}s" if isinstance(value, timedelta) else str(value)


def within(name: str, value: float | None, least: float, most: float = float("inf")) -> None:
    if value is not None and not least <= value <= most:
        limits = f"from {least} to {most}" if most < float("inf") else f"{least} or more"
        raise InputError(f"`{name}=` must be {limits}, not {value}.")
