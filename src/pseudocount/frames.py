"""`rates`, `compare` and `curve` for data frames: a frame in, one of the same library out."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import narwhals
import pyarrow as pa

from pseudocount.analysis.answers import Coverage, Result
from pseudocount.analysis.columns import Columns
from pseudocount.analysis.compare import compare_arms
from pseudocount.analysis.curve import CurveModel
from pseudocount.analysis.priors import PriorChoice
from pseudocount.analysis.rates import Listing, estimate_rates
from pseudocount.analysis.state import carried
from pseudocount.analysis.totals import Totals
from pseudocount.analysis.wording import counted
from pseudocount.cluster import count_frame, is_dask
from pseudocount.errors import InputError, MissingExtraError, warn
from pseudocount.files.atomic import StrPath
from pseudocount.files.frames import as_column, frame_batch
from pseudocount.files.options import Wanted
from pseudocount.plots.answers import draw
from pseudocount.plots.report import PAGE_ROWS, save_report, summary_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOTEBOOK_ROWS = 10


class Answer:
    """What ``details=True`` returns: the data frame as `table`, and all that goes with it.

    Every field of the command's JSON is an attribute, such as `sentence`, `prior`,
    `bayes_factor_same` or `band`, and `fields` has them all. Tables are data frames.
    """

    def __init__(self, result: Result, table: Any, fields: dict[str, Any]) -> None:
        self._result = result
        self.table = table
        self.fields = fields
        vars(self).update(fields)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def figure(self) -> "Figure":
        """The command's figure, from Matplotlib. Needs the ``plot`` extra."""
        return draw(self._result)

    def save_report(self, path: StrPath) -> None:
        """Write one self-contained page to share. Needs the ``plot`` extra."""
        save_report(path, self._result.summary(PAGE_ROWS), self.figure())

    def __repr__(self) -> str:
        return f"{self._result.sentence}\nPrior: {self._result.prior}\n{self.table!r}"

    def _repr_html_(self) -> str | None:
        try:
            return summary_html(self._result.summary(_NOTEBOOK_ROWS))
        except MissingExtraError:
            return None  # the notebook then shows the plain text


def rates(
    frame: Any,
    *,
    by: str | None = None,
    successes: str | None = None,
    trials: str | None = None,
    outcome: str | None = None,
    success: object = None,
    events: str | None = None,
    exposure: str | None = None,
    category: str | None = None,
    count: str | None = None,
    prior: PriorChoice = None,
    prior_by: str | None = None,
    above: float | None = None,
    mass: float = 0.95,
    hdi: bool = False,
    sort: str = "rank",
    reverse: bool = False,
    top: int | None = None,
    state: StrPath | None = None,
    decay: float | None = None,
    details: bool = False,
) -> Any:
    """Each group's raw rate, estimate, interval, shrinkage and rank, as a frame like `frame`.

    The arguments are the flags of ``pseudocount rates``; `prior` may also be a distribution. With
    `details`, the result is an `Answer`, which also has the prior, a sentence and a figure.

    >>> shops = {"shop": ["a", "b"], "orders": [1, 40], "visits": [1, 48]}
    >>> found = rates(shops, by="shop", successes="orders", trials="visits")
    >>> found["group"], found["raw"][1], found["mean"][0]
    (['b', 'a'], 1.0, 0.82)
    """
    columns = _columns(
        by=by,
        successes=successes,
        trials=trials,
        outcome=outcome,
        success=success,
        events=events,
        exposure=exposure,
        category=category,
        count=count,
        prior_by=prior_by,
    )
    coverage, listing = Coverage(mass, hdi), Listing(sort, reverse, top)
    new, template = _totals(frame, columns)
    with carried(state, new, columns, decay) as totals:
        result = estimate_rates(totals, columns, prior, coverage, listing, above)
        return _returned(result, template, details, columns)


def compare(
    frame: Any,
    *,
    by: str,
    successes: str | None = None,
    trials: str | None = None,
    outcome: str | None = None,
    success: object = None,
    events: str | None = None,
    exposure: str | None = None,
    category: str | None = None,
    count: str | None = None,
    value: str | None = None,
    paired_by: str | None = None,
    noise_sd: float | None = None,
    control: object = None,
    lower_is_better: bool = False,
    prior: PriorChoice = None,
    mass: float = 0.95,
    hdi: bool = False,
    details: bool = False,
) -> Any:
    """Each arm's estimate, chance of being best, expected loss and lift, as a frame like `frame`.

    The arguments are the flags of ``pseudocount compare``. With `details`, the result is an
    `Answer`, which also has the Bayes factor, the prior, a sentence and a figure.

    >>> test = {"arm": ["old", "new"], "won": [0, 1], "played": [1, 1]}
    >>> answer = compare(test, by="arm", successes="won", trials="played", details=True)
    >>> round(answer.table["prob_best"][1], 4), round(answer.bayes_factor_same, 4)
    (0.8333, 0.6667)
    """
    if by is None:
        raise InputError("Name the column that holds the arms with by=.")
    columns = _columns(
        by=by,
        successes=successes,
        trials=trials,
        outcome=outcome,
        success=success,
        events=events,
        exposure=exposure,
        category=category,
        count=count,
        value=value,
        paired_by=paired_by,
    )
    coverage = Coverage(mass, hdi)
    totals, template = _totals(frame, columns)
    result = compare_arms(
        totals,
        columns,
        prior,
        coverage,
        control=None if control is None else _label(control),
        noise_sd=noise_sd,
        lower_is_better=lower_is_better,
    )
    return _returned(result, template, details, columns)


def curve(
    frame: Any,
    *,
    x: str,
    y: str,
    max_degree: int = 8,
    weight_precision: float | None = None,
    noise_precision: float | None = None,
    mass: float = 0.95,
    details: bool = False,
) -> Any:
    """The log evidence and probability of each polynomial degree, as a frame like `frame`.

    The arguments are the flags of ``pseudocount curve``. With `details`, the result is an `Answer`,
    which also has the `best` fit's coefficients, the predictive `band`, a sentence and a figure.

    >>> points = {"t": [0, 1, 2, 3, 4, 5], "height": [0.1, 1.9, 4.1, 5.9, 8.1, 9.9]}
    >>> curve(points, x="t", y="height", details=True).best["degree"]
    1
    """
    model = CurveModel(str(x), str(y), max_degree, weight_precision, noise_precision)
    frame, template = _eager(frame)
    result = model.fit(count_frame(model.gather, frame, model.wanted), Coverage(mass))
    return _returned(result, template, details)


def _columns(**given: object) -> Columns:
    for role, name in given.items():
        if isinstance(name, list):
            raise InputError(f"{role} takes one column. To combine several, join them first.")
    return Columns(**{role: str(name) for role, name in given.items() if name is not None})


def _label(value: object) -> str:
    """A value as its column's labels spell it: 1.0 is ``1``, and True is ``true``."""
    return str(as_column([value]).cast(pa.string())[0])


def _eager(frame: Any) -> tuple[Any, Any]:
    """The frame to count, and one in memory that has its library and its columns' types."""
    if is_dask(frame):
        return frame, frame._meta
    wrapped = narwhals.from_native(frame, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        frame = wrapped.collect().to_native()
    return frame, frame


def _totals(frame: Any, columns: Columns) -> tuple[Totals, Any]:
    frame, template = _eager(frame)
    return count_frame(columns.add_up, frame, columns.wanted), template


def _returned(result: Result, template: Any, details: bool, columns: Columns | None = None) -> Any:
    table = _like(_typed(result.table, template, columns) if columns else result.table, template)
    if not details:
        if result.left_out:
            warn(f"Left out {counted(result.left_out, 'row')} for missing cells.")
        return table
    fields = result.fields()
    for name, value in fields.items():
        if isinstance(value, pa.Table):
            fields[name] = table if value is result.table else _like(value, template)
    return Answer(result, table, fields)


def _typed(table: pa.Table, template: Any, columns: Columns) -> pa.Table:
    """Labels that were numbers or dates are so again, so that the result joins to its source."""
    sources = {"group": columns.by or columns.category, "category": columns.category}
    for field, name in sources.items():
        if name and field in table.column_names:
            kind = frame_batch(template, Wanted({name: field})).columns[name].type
            # Groups carried in a state file need not be of this frame's type.
            with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
                labels = table[field]
                typed = labels.cast(kind)
                if typed.cast(labels.type).equals(labels):  # or "007" would become group 7
                    table = table.set_column(table.column_names.index(field), field, typed)
    return table


def _like(table: pa.Table, template: Any) -> Any:
    wrapped = narwhals.from_native(template, pass_through=True)
    if isinstance(wrapped, narwhals.DataFrame):
        return narwhals.from_arrow(table, backend=wrapped.implementation).to_native()
    return table.to_pydict() if isinstance(template, Mapping) else table.to_pylist()
