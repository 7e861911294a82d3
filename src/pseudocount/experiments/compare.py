"""One metric's comparison: which arm is best, by how much, and what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.asides import aside_of
from pseudocount.experiments.caps import Capped
from pseudocount.experiments.cautions import allowances, caution, doubts_about_covariates
from pseudocount.experiments.design import Design
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.history import History
from pseudocount.experiments.lift_prior import LiftPrior
from pseudocount.experiments.looks import analysed, looks_of, running_looks
from pseudocount.experiments.paired import compare_paired
from pseudocount.experiments.posteriors import Posteriors
from pseudocount.experiments.segments import segments_of
from pseudocount.experiments.standings import UNDECIDED, Findings, Rules, independent
from pseudocount.experiments.trace import trace_of
from pseudocount.experiments.trends import Trend, trends_of
from pseudocount.formats import shortened
from pseudocount.metrics.base import Estimand, Result
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.means import PAIR
from pseudocount.metrics.priors import PriorChoice


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    findings: Findings
    metric: Estimand[Any]
    endpoint: Endpoint
    design: Design
    rules: Rules
    capped: Capped | None = None
    trace: pa.Table | None = None
    trends: Sequence[Trend] = ()
    segments: pa.Table | None = None
    learned_prior: LiftPrior | None = None
    curves: pa.Table | None = None
    aside: str | None = None
    """A sentence, where another `take` would tell a different story."""
    doubts: Sequence[str] = ()
    """Those that are about this metric alone."""
    is_sound: bool = True

    @property
    def control(self) -> str:
        return self.rules.arms[self.rules.control]

    @property
    def variants(self) -> list[str]:
        return [arm for arm in self.rules.arms if arm != self.control]

    def row(self, arm: str) -> dict[str, Any]:
        row: dict[str, Any] = self.table.slice(self.rules.arms.index(arm), 1).to_pylist()[0]
        return row

    def undecided(self) -> "Comparison":
        """The same figures with no decision, for a test that cannot be trusted."""

        def withheld(table: pa.Table) -> pa.Table:
            cells = [each and UNDECIDED for each in table["decision"].to_pylist()]
            return table.set_column(table.column_names.index("decision"), "decision", [cells])

        trace = self.trace and withheld(self.trace)
        return replace(self, table=withheld(self.table), trace=trace, is_sound=False)


def compare_arms(
    endpoint: Endpoint,
    grouped: Grouped,
    design: Design,
    rules: Rules,
    prior: PriorChoice,
    coverage: Coverage,
    history: History | None = None,
    running: Sequence[Grouped] = (),
) -> Comparison:
    """Every arm against the others, and against the control. `running` is as in `Tallies`."""
    metric = (history.settled if history else endpoint.metric).inferred_from(grouped.stats[METRIC])
    labels, more = {GROUP: pa.array(rules.arms, pa.large_string())}, dict[str, Any]()
    if PAIR in grouped.keys:
        findings = compare_paired(metric, grouped, metric.priors(grouped, prior), rules)
    elif design.own_model:
        findings = _under_own_model(metric, grouped, prior, rules)
    else:
        uncapped = grouped
        if rules.cap:
            grouped, more["capped"] = rules.cap.applied(grouped, metric.subject)
        analysis = Analysis(metric, grouped, design, rules, prior)
        if running:
            looks = running_looks(analysis, running, prior)
            analysis = looks[-1][1] or analysis
        findings = analysis.findings()
        findings.notes.extend(allowances(analysis, findings))
        caution(analysis, findings)
        more["doubts"] = doubts_about_covariates(analysis)
        if running:
            more["trace"] = trace_of(analysis, looks)
        elif design.over:
            more["trace"] = trace_of(analysis, looks_of(analysis, uncapped, history, prior))
        if analysis.has_periods:
            more["trends"] = trends_of(analysis)
        if design.within:
            more["segments"], more["learned_prior"] = segments_of(
                _by_segment(analysis, history, prior)
            )
        if history:
            if (raw := history.raw(rules.arms)) is not None:
                findings.counts["raw"] = raw
            more["curves"] = history.curves(rules.arms, coverage.mass)
            more["aside"] = aside_of(analysis, findings, history)
    lower, upper = findings.posteriors.interval(coverage)
    estimates = {"mean": findings.mean, "lower": lower, "upper": upper}
    standings = {
        name: pa.array(each, from_pandas=True) for name, each in findings.standings.items()
    }
    return Comparison(
        table=pa.table({**labels, **findings.counts, **estimates, **standings}),
        findings=findings,
        metric=metric,
        endpoint=endpoint,
        design=design,
        rules=rules,
        prior=findings.bayes_factors["chosen"][0],
        coverage=coverage,
        rows=grouped.rows - findings.rows_unused,
        left_out=grouped.left_out + findings.rows_unused,
        **more,
    )


def _by_segment(analysis: Analysis, history: History | None, prior: PriorChoice) -> Analysis:
    if not history or not analysis.metric.NEEDS_ROWS:
        return analysis
    if found := analysed(analysis, history.by_segment(), prior):
        return found
    raise InputError(
        f"The segments of {analysis.design.within!r} have too few rows for "
        f"{analysis.metric.described().rstrip(',')}. Leave out `within=`."
    )


def _under_own_model(
    metric: Estimand[Any], grouped: Grouped, choice: PriorChoice, rules: Rules
) -> Findings:
    stats, priors = grouped.stats[METRIC], metric.priors(grouped, choice)
    if not stats.weight().all():
        empty = grouped.keys[GROUP][int(stats.weight().argmin())].as_py()
        raise InputError(f"Arm {shortened(empty)!r} has no values to compare.")
    posterior, factors = (
        metric.posterior(stats, priors["chosen"]),
        metric.bayes_factors(stats, priors),
    )
    fields = independent(posterior, rules, metric.RELATIVE)
    return Findings(metric.totals(stats), Posteriors(posterior), posterior.mean(), fields, factors)
