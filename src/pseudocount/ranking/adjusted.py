"""A league table that allows for the cases that each group was given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError, noted, warn
from pseudocount.formats import number
from pseudocount.io.batch import Batch
from pseudocount.io.lookalikes import lookalikes
from pseudocount.io.source import Source
from pseudocount.metrics.base import count_column
from pseudocount.metrics.cells import no_rows
from pseudocount.metrics.counted import Rate
from pseudocount.metrics.families import GAUSSIAN, Family
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, jointly_numbered, numbered
from pseudocount.metrics.grouping import BETWEEN, Grouping
from pseudocount.metrics.means import Means
from pseudocount.metrics.priors import Prior, method_of
from pseudocount.metrics.survey import Survey
from pseudocount.numerics.arrays import Floats, Indices, divide, floats
from pseudocount.ranking.adjusted_noise import GroupNoise, varies_within
from pseudocount.ranking.fits import LEAST_GROUPS, REMARKS, Asked, Fit
from pseudocount.ranking.intercepts import AtCaseMix, CaseMix, standardised
from pseudocount.ranking.likelihoods import NORMAL
from pseudocount.ranking.rates import Listing, Rates, plain_ranks
from pseudocount.regression.cases import CaseReader, Cases
from pseudocount.regression.predictors import find_categories
from pseudocount.regression.terms import terms_of

MOST_GROUPS = 100_000


@dataclass(frozen=True, kw_only=True)
class AdjustedRates(Rates):
    terms: pa.Table
    """The slopes of the columns that were adjusted for."""
    of_groups: list[str]
    """Those of the columns that are constant within every group."""
    missing: dict[str, int]
    worth: Floats
    """The size, at the table's mix, that would tell as much as each group's own cases."""


def check_adjustable(grouping: Grouping, asked: Asked, others: Mapping[str, object]) -> None:
    """`others` are the further options that do not go with `adjust`."""
    metric = grouping.metric
    if not (isinstance(metric, Rate) or (isinstance(metric, Means) and not metric.own_model)):
        raise InputError(
            "`adjust=` needs the cases themselves. It goes with `outcome=`, `successes=`, "
            "`events=` or `value=`, and without `noise_sd=`."
        )
    if not grouping.keys:
        raise InputError("`adjust=` compares groups fairly. Name them with `by=`.")
    for name in grouping.adjust:
        if name in (*grouping.keys, metric.filled_column):
            raise InputError(f"`adjust=` names what the cases were like, which {name!r} is not.")
    prior = None if method_of(asked.prior, "auto") == "auto" else asked.prior
    for option, given in {**others, "prior": prior}.items():
        if given is not None:
            raise InputError(f"`adjust=` goes without `{option}=`: {_REASONS[option]}.")


_REASONS = {
    "state": "a state file keeps totals, and not the cases. Name all the files instead",
    "ahead": "a forecast would depend on the cases to come",
    **dict.fromkeys(["within", "prior_by", "prior"], "it learns one prior for all the groups"),
}


def adjusted_rates(
    grouped: Grouped,
    grouping: Grouping,
    source: Source,
    asked: Asked,
    listing: Listing,
    estimate: Callable[..., Rates],
    categorical: Iterable[str] = (),
) -> AdjustedRates:
    """`grouped` has the totals of the `source`, whose rows are now read again."""
    if len(grouped) > MOST_GROUPS:
        raise InputError(
            f"There are {len(grouped):,} groups, and `adjust=` is limited to {MOST_GROUPS:,}."
        )
    if not len(grouped):
        raise no_rows(grouped.left_out, grouping.wanted)
    before = plain_ranks(grouped, grouping, asked)
    cases = _read_cases(grouped, grouping, source, list(categorical))
    group, groups, family = cases.keys[0], len(grouped), grouping.metric.FAMILY
    if np.count_nonzero(np.bincount(group)) < LEAST_GROUPS:
        raise InputError(
            f"`adjust=` learns how groups differ, so it needs {LEAST_GROUPS} or more. For two, "
            "give the groups and the other columns to `curve`, as `x=`."
        )
    of_groups = _constant_columns(cases, group)
    sizes = cases.size * cases.copies
    shares = sizes / sizes.sum()
    pooled = float(cases.hits @ cases.copies / sizes.sum())
    origin, scale = 0.0, 1.0
    if family is GAUSSIAN:
        origin, scale = pooled, float(np.sqrt(shares @ (cases.hits - pooled) ** 2))
        cases = replace(cases, hits=(cases.hits - origin) / scale, steps=cases.steps / scale)
    elif not 0 < pooled < family.HIGHEST:
        raise InputError(
            f"{grouping.metric.subject!r} is the same in every row, so there is nothing to adjust."
        )
    model = cases.regression(grouping.metric, group)
    noise = GroupNoise(cases, model, groups, asked)

    def fitted() -> AtCaseMix:
        weighted = model.weighted(1 / noise.of_groups[group])
        return standardised(weighted, shares, noise.loose, origin, scale)

    found = fitted()
    if family is not GAUSSIAN and noise.usual > 1:
        # A dispersion that grew with a group's raw rate would discount those high by chance.
        noise = GroupNoise(cases, model, groups, asked, shrunk=found.fit)
        found = fitted()
    fit = Fit(
        _prior(family, found, scale * np.sqrt(noise.usual)),
        found.estimates,
        np.arange(groups),
        population=found.population,
        likelihood=NORMAL if family is GAUSSIAN else None,
    )
    if family is not GAUSSIAN:
        dispersions = noise.of_groups if noise.usual > 1 else None
        fit = replace(fit, dispersion=noise.usual, dispersions=dispersions)
    result = estimate(grouped, grouping, listing=Listing(), fit=fit)

    linked = found.fit.mode @ cases.x
    average = CaseMix(family, linked, shares).intercept_for((pooled - origin) / scale)
    rates = origin + scale * family.inverse_link(linked + average)
    size = floats(np.bincount(group, sizes, groups))
    expected = divide(np.bincount(group, sizes * rates, groups), size, pooled)
    everything = result.everything
    for name, column in _compared(family, grouped, everything, size, expected, pooled).items():
        everything = everything.append_column(name, column)
    everything = everything.append_column("unadjusted_rank", pa.array(before))
    listed, terms = listing.of(everything), terms_of(cases, found.fit, result.coverage.mass)
    if family is GAUSSIAN:
        terms = terms.drop_columns([name for name in terms.column_names if "ratio" in name])
    return AdjustedRates(
        **vars(replace(result, everything=everything, table=listed, top=listing.top)),
        terms=terms,
        of_groups=of_groups,
        missing={name: cases.missing[name] for name in grouping.adjust if name in cases.missing},
        worth=size * family.variance_function(expected) / family.variance_function(pooled),
    )


def _compared(
    family: Family, grouped: Grouped, table: pa.Table, size: Floats, expected: Floats, pooled: float
) -> dict[str, pa.Array]:
    """Each group beside its `expected` rate. Counts are totals, and values are means."""
    raw, is_mean = np.asarray(table["raw"], np.float64), family is GAUSSIAN
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = family.link(raw) - family.link(expected)
    return {
        "observed": pa.array(raw) if is_mean else count_column(grouped.stats[METRIC].hits),
        "expected": pa.array(expected if is_mean else expected * size),
        "adjusted": pa.array(family.inverse_link(family.link(pooled) + gap), mask=size == 0),
    }


def _prior(family: Family, found: AtCaseMix, noise_sd: float) -> Prior:
    fields: dict[str, Any] = {"family": "normal", "method": "auto", "link": family.LINK}
    fields |= {"sd": found.sd} | ({"noise_sd": noise_sd} if family is GAUSSIAN else {})
    scale = "" if family is GAUSSIAN else f" on the {family.LINK} scale"
    return Prior(f"Normal effects with an SD of {number(found.sd)}{scale}", fields, REMARKS["auto"])


def _read_cases(
    grouped: Grouped, grouping: Grouping, source: Source, categorical: list[str]
) -> Cases:
    """Their keys are the group's place in `grouped`, and then any unit's number."""
    metric, units = grouping.metric, list[pa.Array]()

    def group_of(batch: Batch) -> Floats:
        parts = [batch.labels(name).cast(pa.large_string()) for name in grouping.keys]
        if grouping.key_fields:
            parts = [arrow.replace_substring(each, BETWEEN, " ") for each in parts]
        labels = arrow.binary_join_element_wise(*parts, pa.scalar(BETWEEN, pa.large_string()))
        return np.asarray(arrow.index_in(labels, grouped.keys[GROUP]), np.float64)

    def unit_of(batch: Batch) -> Floats:
        """For now, a place among the labels of all the batches so far."""
        assert grouping.unit
        coded, before = grouping.unit.labels(batch).dictionary_encode(), sum(map(len, units))
        units.append(coded.dictionary)
        return before + np.asarray(coded.indices, np.float64)

    def read(batches: Iterable[Batch]) -> None:
        with noted([]):  # the first pass has warned of these cells
            Survey.of([(metric, grouping.fill)]).read(reader.read, batches)

    with noted([]):
        batches = source.batches(grouping.wanted)
        categories, batches = find_categories(batches, grouping.adjust, categorical)
    keys = [group_of, unit_of] if grouping.unit else [group_of]
    reader = CaseReader(
        metric,
        grouping.fill,
        grouping.adjust,
        categories,
        option="adjust",
        keys=keys,
        keeps_blanks=True,
    )
    Survey.of([], (name for name in grouping.adjust if name not in categories)).read(read, batches)
    cases = reader.cases()
    for each in cases.predictors:
        if each.labels and (remark := lookalikes(pa.array([each.baseline, *each.labels]))):
            warn(f"In column {each.name!r}, {remark}. They were kept apart.")
    if not units:
        return cases
    group, place = cases.keys
    unit = jointly_numbered([group, numbered(pa.concat_arrays(units))[place]])
    return replace(cases, keys=[group, unit])


def _constant_columns(cases: Cases, group: Indices) -> list[str]:
    """Those that describe the groups, and not their cases."""
    varies, found = varies_within(cases, group), []
    for predictor, place in zip(cases.predictors, cases.places, strict=True):
        if cases.x[place].any() and not varies[place].any():
            if predictor.width + 1 >= np.count_nonzero(np.bincount(group)):
                raise InputError(
                    f"Column {predictor.name!r} has a label for each group, so adjusting for it "
                    "would leave nothing to compare. Leave it out of `adjust=`."
                )
            found.append(predictor.name)
    return list(dict.fromkeys(found))
