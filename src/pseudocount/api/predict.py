"""`pseudocount.predict`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from typing import Any, NamedTuple, Unpack

from pseudocount.api.functions import presented
from pseudocount.api.keywords import Column, Data, File, Reading, Several, Values, within
from pseudocount.api.models import Given, inputs_of, opened_or_trained
from pseudocount.errors import InputError, warn

_FOR_READS = "confidence", "error_rate", "novel_share", "ranks", "table", "rank", "krona", "plot"
_FOR_LABELLING = "min_probability", "coverage", "positive", "threshold", "known", "cost", "reasons"
_NOT_FOR_READS = *_FOR_LABELLING, "keep", "doubtful"
_FOR_TAXA = "rank_names", "names_only", "biom"
_FOR_NEAREST = "nearest", "nearest_taxonomy"


class OfReads(Reading, total=False):
    sequence: Column
    taxonomy: File | None
    primers: str | None
    confidence: float | None
    error_rate: float | None
    novel_share: float | None
    nearest: File | None
    nearest_taxonomy: File | None
    ranks: bool
    table: Data
    rank: str | None
    rank_names: str | None
    names_only: bool
    krona: File | None
    biom: File | None
    plot: File | None


class Predictions(NamedTuple):
    tables: Iterator[Any]
    """Made as they are asked for."""
    template: Any
    of_reads: bool
    figure: Any = None

    @property
    def _report(self) -> Any:
        return self


def _collected(found: Predictions) -> Any:
    import pyarrow as pa

    from pseudocount.io.frames import frame_like

    return frame_like(pa.concat_tables(found.tables, promote_options="permissive"), found.template)


@presented(_collected)
def predict(
    classifier: Given,
    data: Data,
    *,
    top: int = 1,
    min_probability: float = 0,
    coverage: float | None = None,
    each_class: bool = False,
    doubtful: int | None = None,
    cost: Values = None,
    class_shares: Data = None,
    positive: str | None = None,
    threshold: float | None = None,
    known: bool = False,
    reasons: int | None = None,
    keep: Several = None,
    text: Several = None,
    lines: bool = False,
    scheduler: str | None = None,
    **options: Unpack[OfReads],
) -> Predictions:
    """Each row's label and its probability, in order, as a frame like `data`.

    For texts or reads, `data` may also be a list or a column of them.

    >>> import pseudocount as pc
    >>> spam = pc.TextClassifier().fit(["win cash now", "lunch at noon"], ["spam", "ham"])
    >>> predict(spam, {"text": ["Cash!", "Hello"]}, min_probability=0.51)["label"]
    ['spam', None]

    Fields
    ------
    `label`, `probability`
        After the `keep=` columns; one with such a name gains "input_". Below `min_probability=`,
        the label is empty. With `top=`, `label_2`, `probability_2` and so on follow.
    `labels`, `probabilities`
        The set of `coverage=`; or, for several labels a row, those and their probabilities. In CSV,
        a list is written as JSON.
    `prob_positive`, `known`, `reasons`
        With `positive=`, `known=` and `reasons=`.
    `predicted`
        With `doubtful=`: after the model's inputs, and its label column left empty.
    `Feature ID`, `Taxon`, `Confidence`
        For reads. With `ranks=`, there is each rank and its `RANK_confidence`. With `table=`, there
        is `Taxon` and each sample.

    Parameters
    ----------
    classifier : MODEL
        A model file, or a reference's FASTA to learn first. Python also takes a fitted estimator.
    taxonomy : FILE
        Sequences: the lineages of a reference that is given in place of a model.
    top : K
        Give the K likeliest labels.
    min_probability : P
        Leave the label empty below this, or where the model knows nothing of the input.
    doubtful : N
        List only the N rows most worth labelling next, without near copies. Fill in their
        empty label column, and give them to update.
    class_shares : FILE
        Correct for another mix of classes: a table of labels and their expected shares.
        Python also takes a dict.
    positive : LABEL
        Give this label's probability too.
    threshold : P
        Choose the `positive=` label at or above this probability. If rows have several
        labels, it can apply to all.
    known
        Give the share of each input's words or cells that the model knows.
    reasons : N
        Give the N words or columns that most favour each row's label.
    keep : COL
        An input column to copy to the output.
    lines
        The input is plain text, one to a line.
    nearest : FILE
        Sequences: the reference's FASTA, to give each read's nearest sequence and exact matches.
    nearest_taxonomy : FILE
        Sequences: the lineages of `nearest=`, if its headers lack them.
    ranks
        Sequences: give a name and a confidence for each rank.
    names_only
        Sequences: give just the name at each rank, as phyloseq's tax_table has them.
    table : FILE
        Sequences: a table or BIOM file of their counts by sample, to add up by taxon.
    rank : NAME
        Sequences: count at this rank, such as genus. Without `table=`, ;size= gives the counts.
    krona : FILE
        Sequences: write the counts as text for Krona.
    biom : FILE
        Sequences: write the counts and their taxonomy as BIOM, for phyloseq or QIIME 2.
    """
    from pseudocount.classify.prediction.blocks import BlockClassifier
    from pseudocount.classify.prediction.class_shares import read_shares, shift_for
    from pseudocount.classify.prediction.doubtful import MOST_DOUBTFUL, Doubtful
    from pseudocount.classify.prediction.prediction_sets import sets_for
    from pseudocount.classify.prediction.predictions import Labeller

    within("threshold", threshold, 0, 1)
    within("top", top, 1)
    within("reasons", reasons, 1)
    within("min_probability", min_probability, 0, 1)
    within("doubtful", doubtful, 1, MOST_DOUBTFUL)
    if each_class and coverage is None:
        raise InputError("`each_class=` is for the sets that `coverage=` asks for.")
    model = opened_or_trained(
        classifier,
        options.pop("taxonomy", None),
        options.pop("primers", None),
        whole=coverage is not None,  # a model of 0.1.0 makes its sets from its sample
    )
    model = model.with_costs(cost)
    given = {**options, "keep": keep, "text": text, "lines": lines, "scheduler": scheduler}
    given |= {"min_probability": min_probability or None, "coverage": coverage, "known": known}
    given |= {"positive": positive, "threshold": threshold, "doubtful": doubtful, "cost": cost}
    given |= {"reasons": reasons}
    used = {name for name, value in given.items() if value is not None and value is not False}
    inputs, source = inputs_of(model, data, given)
    if lines and inputs.keep.keys() - set(inputs.origin.inputs):
        raise InputError(
            f"With `lines=`, the only column to `keep=` is {inputs.origin.inputs[0]!r}."
        )
    shares = None if class_shares is None else read_shares(class_shares, source.options)
    if not isinstance(model, BlockClassifier):
        if stray := used.intersection(_NOT_FOR_READS):
            raise InputError(f"`{min(stray)}=` is not for sequences. See `confidence=`.")
        return _of_reads(model, inputs, inputs.bare(source), top, shares, options)
    if stray := used.intersection(_FOR_READS + _FOR_TAXA + _FOR_NEAREST):
        advice = " Use `min_probability=`." * ("confidence" in stray)
        raise InputError(f"`{min(stray)}=` is for sequences.{advice}")
    wanted = inputs.wanted(labelled=False, lines=lines)
    if doubtful:
        stray = used.intersection(_FOR_LABELLING)
        stray |= {name for name, on in (("top", top > 1), ("class_shares", shares)) if on}
        if stray:
            raise InputError(f"`doubtful=` lists rows to label, and takes no `{min(stray)}=`.")
        chooser = Doubtful(model, inputs, doubtful)
        parts = inputs.bare(source).map(chooser.candidates, wanted)
        return Predictions(chooser.tables(parts), source.template, False)
    shift = None if shares is None else shift_for(shares, model)
    sets = None if coverage is None else sets_for(model, coverage, each_class)
    label = Labeller(
        model,
        list(inputs.keep),
        top,
        min_probability,
        shift,
        sets,
        known,
        positive,
        threshold,
        reasons,
        filtered=source.options.where is not None,
    )
    tables = inputs.bare(source).map(lambda some: label(map(inputs.prepared, some)), wanted)
    return Predictions(tables, source.template, False)


def _of_reads(
    model: Any, inputs: Any, source: Any, top: int, shares: Any, options: Mapping[str, Any]
) -> Predictions:
    from pseudocount.classify.dna.calls import Caller
    from pseudocount.classify.dna.composition import composition
    from pseudocount.classify.dna.habitat import log_shares_of
    from pseudocount.classify.dna.nearest import References
    from pseudocount.classify.dna.placing import DEFAULT_CONFIDENCE
    from pseudocount.classify.dna.sequence_tables import sequence_table
    from pseudocount.io.atomic import replacing
    from pseudocount.io.feature_tables import read_feature_table
    from pseudocount.io.readers.sequences import IDENTIFIER, SEQUENCE
    from pseudocount.io.source import Source
    from pseudocount.report.plots.composition import draw_composition

    confidence, table, rank = map(options.get, ("confidence", "table", "rank"))
    if options.get("rank_names") is not None:
        model = model.with_rank_names(options["rank_names"])
    names_only = options.get("names_only", False)
    if names_only and top > 1:
        raise InputError("`names_only=` does not go with `top=`.")
    by_rank = options.get("ranks", False) or names_only
    if (by_rank or not str(rank or 1).isdecimal()) and model.ranks.doubt:
        warn(model.ranks.doubt)
    logs = None if shares is None else log_shares_of(shares, model.scorer)
    placer = partial(model.placer, options.get("error_rate"), options.get("novel_share"), logs)
    least = DEFAULT_CONFIDENCE if confidence is None else confidence
    nearest, taxonomy = map(options.get, _FOR_NEAREST)
    if taxonomy and not nearest:
        raise InputError("`nearest_taxonomy=` goes with `nearest=`.")
    references = References.read(model, nearest, taxonomy) if nearest else None
    sized = table is None or (isinstance(table, str | PathLike) and [fspath(table)] == source.paths)
    template, reading, counts = source.template, source.options, sequence_table(source)
    if counts:
        column = next(iter(inputs.origin.inputs), SEQUENCE)
        source = Source(dict.fromkeys([IDENTIFIER, column], counts.features))
    caller, wanted = (
        Caller(model, placer, least, top, by_rank, references),
        inputs.wanted(labelled=False),
    )
    if all(options.get(name) is None for name in ("table", "rank", "krona", "biom", "plot")):
        if source.scheduler:  # every worker must assume the same share of novel reads
            (first := placer()).survey(map(inputs.prepared, source.batches(wanted)))
            shared = partial(model.placer, first.error_rate, first.novel_share, logs)
            caller = replace(caller, placer=shared)
        tables = source.map(lambda some: caller(map(inputs.prepared, some)), wanted)
        if names_only:
            tables = (each.select(["Feature ID", *model.ranks.names]) for each in tables)
        return Predictions(tables, template, True)
    if top > 1 or caller.by_rank or references or source.scheduler:
        raise InputError(
            "Counts of taxa do not go with `ranks=`, `top=`, `nearest=` or `scheduler=`."
        )
    if not sized:
        counts = read_feature_table(table, reading)
    reads = map(inputs.prepared, source.batches(wanted))
    found = composition(caller, reads, None if rank is None else str(rank), counts)
    if path := options.get("krona"):
        with replacing(path) as stream:
            stream.write(found.krona().encode())
    if path := options.get("biom"):
        with replacing(path) as stream:
            stream.write(found.biom().encode())
    return Predictions(iter([found.table]), template, True, partial(draw_composition, found))
