"""The answer of `rates` for counts typed as K/N, in a textbook's words."""

from dataclasses import replace
from typing import Any

from pseudocount import formats
from pseudocount.distributions.beta import Beta
from pseudocount.formats import compact, counted
from pseudocount.metrics.priors import AVERAGED
from pseudocount.models.plot import MOST_PANELS, Updating, draw_updating
from pseudocount.report.base import Summary, Table
from pseudocount.report.bayes_factors import factor_fields, graded
from pseudocount.report.plots.figures import percent_axis
from pseudocount.report.rates import RatesReport

_NOT_SHOWN = ("rank", "ranks", "shrunk", "raw", "group", "count")
"""Columns of the usual table that are left out, or that come back under other names."""


class CoinReport(RatesReport):
    @property
    def _prior(self) -> Beta:
        return Beta(self.result.prior.fields["a"], self.result.prior.fields["b"])

    @property
    def _is_conjugate(self) -> bool:
        """Averaged over priors, a posterior is a mixture and has no name."""
        return self.result.prior.fields["method"] not in AVERAGED

    def _posterior(self, row: dict[str, Any]) -> Beta:
        failures = row["trials"] - row["successes"]
        return Beta(self._prior.a + row["successes"], self._prior.b + failures)

    def _posterior_name(self, row: dict[str, Any]) -> str:
        """To twelve digits, so that each count shows in it."""
        digits = 4 if self.result.prior.fields["method"] == "evidence" else 12
        a, b = (_significant(each, digits) for each in self._posterior(row).parameters.values())
        return f"Beta({a}, {b})"

    @property
    def sentence(self) -> str:
        if len(self.result.everything) > 1:
            return super().sentence
        (row,) = self.result.everything.to_pylist()
        show = self._style([row["lower"]], [row["upper"]])
        seen = f"{counted(row['successes'], 'success', 'successes')} in "
        seen += counted(row["trials"], "trial")
        mle = f"the maximum-likelihood estimate is {show(row['raw'] or 0)}"
        if not row["trials"]:
            mle = "there is no maximum-likelihood estimate"
        named = f" is {self._posterior_name(row)}, and" if self._is_conjugate else ""
        return (
            f"After {seen}, {mle}. The posterior{named} puts the rate from {show(row['lower'])} to "
            f"{show(row['upper'])} ({self.result.coverage}). The next trial succeeds with "
            f"probability {show(row['mean'])}. {self._fairness()}"
        )

    @property
    def _log_factor_fair(self) -> float:
        """For a rate of exactly ½, against one drawn from the prior.

        By the Savage–Dickey ratio, it is the posterior's density at ½ over the prior's::

            BF = 2⁻ⁿ B(a, b) / B(a + k, b + n − k)
        """
        (row,) = self.result.everything.to_pylist()
        return float(self._posterior(row).logpdf(0.5) - self._prior.logpdf(0.5))

    def _fairness(self) -> str:
        factor = self._log_factor_fair
        half = "50%" if self.in_percent else "0.5"
        return (
            f"The Bayes factor for a fair coin, whose rate is exactly {half}, is "
            f"{formats.from_log(factor)}, {graded(factor, 'that it is fair', 'that it is not')}."
        )

    def fields(self) -> dict[str, Any]:
        if len(self.result.everything) > 1:
            return super().fields()
        return super().fields() | factor_fields(self._log_factor_fair, "fair")

    def summary(self, most_rows: int) -> Summary:
        usual, result = super().summary(most_rows), self.result
        rows = self.table[: result.top or most_rows].to_pylist()
        cells = usual.tables[0].columns
        show = self._style([row["lower"] for row in rows], [row["upper"] for row in rows])
        numbers = {
            "count": cells["count"],
            "MLE": [show(row["raw"]) if row["trials"] else "-" for row in rows],
        }
        if self._is_conjugate:
            numbers["posterior"] = list(map(self._posterior_name, rows))
        numbers |= {name: each for name, each in cells.items() if name not in _NOT_SHOWN}
        labels = {"group": [row["group"] for row in rows]} if len(result.everything) > 1 else {}
        kind = "the shortest of " if result.coverage.hdi else ""
        note = (
            "MLE is the maximum-likelihood estimate. The posterior's mean is the chance that the "
            f"next trial succeeds. Intervals are {kind}{formats.mass_label(result.coverage.mass)}."
        )
        if "forecast" in rows[0]:
            note += (
                f" next is the successes to expect in {counted(rows[0]['ahead'], 'more trial')}."
            )
        if len(rows) < len(result.everything):
            note += f" Showing {len(rows):,} of {len(result.everything):,}."
        table = Table.of(numbers, labels=labels)
        return replace(usual, title="Chance of success", tables=[table], notes=[note])

    def figure(self) -> Any:
        groups = list(map(self._updating, self.table[:MOST_PANELS].to_pylist()))
        label = "probability of success"
        if not self._is_conjugate:
            label += "\n(under the stated prior alone)"
        figure = draw_updating(groups, label, len(self.result.everything))
        for panel in figure.axes:
            percent_axis(panel.xaxis)
        return figure

    def _updating(self, row: dict[str, Any]) -> Updating:
        successes, trials = row["successes"], row["trials"]
        title = f"{compact(successes)}/{compact(trials)}"
        if len(self.result.everything) > 1:
            title = f"{row['group']}: {title}"
        likelihood = Beta(1 + successes, 1 + trials - successes) if trials else None
        return Updating(title, self._prior, likelihood, self._posterior(row))


def _significant(value: Any, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):.15g}"
