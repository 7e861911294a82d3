"""Several metrics side by side: each arm's users and mean, beside its lift."""

from collections.abc import Callable

from pseudocount import formats
from pseudocount.experiments.compare import Comparison
from pseudocount.experiments.experiment import Experiment
from pseudocount.metrics.metric import GUARDRAIL, SECONDARY
from pseudocount.report.base import Table
from pseudocount.report.comparison import lift_cells
from pseudocount.report.phrases import subject_of, variants
from pseudocount.report.quantities import Style

_MARKS = {GUARDRAIL: "*", SECONDARY: "†"}
_LEGEND = {
    "*": "* guardrail: must not get worse.",
    "†": "† secondary: decides nothing.",
    "↓": "↓ lower is better.",
}


def scorecard_table(experiment: Experiment, style: Callable[..., Style]) -> Table:
    """A row for each metric and arm, the control first. `style` is `Report.style`."""
    by, names, rows = experiment.design.by, [], []
    cells: dict[str, list[str]] = {}
    for result in experiment.comparisons:
        own = [result.row(result.control), *variants(result)]
        show = style(result.metric, *([row[end] for row in own] for end in ("lower", "upper")))
        lifts = _lifts(result)
        columns = {
            "users": [
                "-" if row["users"] is None else formats.compact(row["users"]) for row in own
            ],
            "mean": [show(row["mean"]) for row in own],
            **{heading: ["", *each] for heading, each in lifts.items()},
        }
        for heading, each in columns.items():
            cells.setdefault(heading, []).extend(each)
        name = f"{formats.shortened(subject_of(result), 24)} {_marks(result)}".rstrip()
        names += [name] + [""] * (len(own) - 1)
        rows += own
    labels = {"metric": names, f"'{by}'" if by == "metric" else by: [row["group"] for row in rows]}
    return Table.of(cells, labels=labels)


def _lifts(result: Comparison) -> dict[str, list[str]]:
    rows = variants(result)
    return lift_cells(rows) | {"decision": [row["decision"] for row in rows]}


def legend(experiment: Experiment) -> list[str]:
    used = "".join(map(_marks, experiment.comparisons))
    margins = [
        f"{formats.compact(100 * each.margin)}% for {formats.shortened(each.subject)}"
        for each in experiment.design.endpoints
        if each.margin is not None
    ]
    told = [f"The margin is {formats.listed(margins)}."] if margins else []
    return [words for mark, words in _LEGEND.items() if mark in used] + told


def _marks(result: Comparison) -> str:
    return _MARKS.get(result.endpoint.role, "") + ("↓" if result.rules.lower_is_better else "")
