"""What the functions return. Each field of the command's JSON is an attribute."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from pseudocount import __version__
from pseudocount.api.tables import table_like
from pseudocount.errors import InputError, MissingExtraError
from pseudocount.io.atomic import StrPath
from pseudocount.io.frames import as_column, frame_batch
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.spelling import spelled
from pseudocount.report.base import Report, ResultReport
from pseudocount.report.page import save_pictures, summary_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Frame: TypeAlias = Any
"""A table in the library of the data: pandas for Dask, and Arrow for files and streams."""

_NOTEBOOK_ROWS = 10
_WORDS = r"(?!true$|false$|-?inf$)\D+"
"""A label that can only have been text."""


class Answer:
    """The main `table`, and all that goes with it. `fields` has every attribute by name."""

    table: Frame
    fields: dict[str, Any]
    sentence: str
    prior: dict[str, Any]
    rows: int
    rows_left_out: int
    mass: float
    interval: str

    def __init__(
        self, report: Report, template: Any = None, labels: Mapping[str, str | None] | None = None
    ) -> None:
        """Only the functions make answers.

        Tables are in the library of `template`, and `labels` names the columns of it that their
        labels came from.
        """

        def framed(value: Any) -> Any:
            if isinstance(value, pa.Table):
                return table_like(_typed(value, template, labels or {}), template)
            if isinstance(value, list) and value and isinstance(value[0], dict):
                return [{name: framed(each) for name, each in item.items()} for item in value]
            return value

        main = report.table
        self._report: Any = report
        self.table = framed(main)
        self.fields = {
            name: self.table if value is main else framed(value)
            for name, value in report.fields().items()
        }
        vars(self).update(self.fields)

    def plot(self) -> "Figure":
        """The command's figure, from Matplotlib, which a notebook shows. Needs the ``plot`` extra.

        It needs no screen: in a script, call its `savefig`.
        """
        return self._required_report().figure()

    def figure(self) -> "Figure":
        """The same as `plot`."""
        return self.plot()

    def save_report(self, path: StrPath) -> None:
        """Write one self-contained page to share. Needs the ``plot`` extra."""
        save_pictures(self._required_report(), None, path)

    def _required_report(self) -> Report:
        if not isinstance(self._report, Report):
            raise InputError(
                "This answer has only its table and fields, since it was pickled by another "
                "release. Call the function again to draw it."
            )
        return self._report

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_release": __version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A report is made of internal classes, which only the release that pickled it can use."""
        vars(self).update(state)
        if vars(self).pop("_release", None) != __version__:
            self._report = None

    def __repr__(self) -> str:
        if isinstance(self._report, Report):
            return str(self._report.summary(_NOTEBOOK_ROWS))
        return f"{self.fields.get('sentence', '')}\n{self.table!r}".lstrip()

    def _repr_html_(self) -> str | None:
        """None makes the notebook show the plain text."""
        if not isinstance(self._report, Report):
            return None
        try:
            return summary_html(self._report.summary(_NOTEBOOK_ROWS))
        except MissingExtraError:
            return None


class RatesAnswer(Answer):
    """From `rates`. `above` and `top_k` are there if they were asked for.

    `categories` is there with ``within``, `lead` with ``category``, and `adjust` and `terms` with
    ``adjust``. One count typed as K/N has `bayes_factor_fair` and its log.
    """

    groups: Frame
    unit: str | None
    dispersion: float | None
    likelihood: str | None
    new_group: Any
    spread: Any
    overall: dict[str, float] | None
    categories: Frame
    lead: dict[str, float] | None
    above: float
    top_k: int
    bayes_factor_fair: float
    log_bayes_factor_fair: float
    adjust: list[str]
    terms: Frame


class CompareAnswer(Answer):
    """From `compare`. With several metrics, `metrics` has each one's fields.

    `segments` and `lift_prior` are there with ``within``, `trace` with ``over``, and `curves` and
    `horizon` with ``duration``.
    """

    choice: str | None
    doubts: list[str]
    unit: str | None
    arms: Frame
    control: str
    best_is: str
    lift_kind: str
    bayes_factor_same: float
    log_bayes_factor_same: float
    sensitivity: list[dict[str, Any]]
    metric: str
    guardrail: bool
    role: str
    margin: float | None
    dispersion: float | None
    cap: float | None
    log: dict[str, Any] | None
    split: dict[str, Any] | None
    notes: list[str]
    trends: list[dict[str, Any]]
    metrics: list[dict[str, Any]]
    segments: Frame
    lift_prior: dict[str, float]
    trace: Frame
    curves: Frame
    horizon: float


class PlanAnswer(Answer):
    """From `plan`. The days are None without ``per_day``, and the smallest lifts without ``users``.

    The users per arm are None if the arms differ. Those by arm have the control first.
    """

    users_per_arm: int | None
    users_by_arm: list[int]
    smallest_lift: float | None
    users: int
    days: int | None
    monitored_users_per_arm: int | None
    monitored_users_by_arm: list[int]
    monitored_smallest_lift: float | None
    monitored_users: int
    monitored_days: int | None
    baseline: float
    lift: float | None
    sd: float | None
    scaled: bool
    arms: int
    split: list[float]
    goals: int
    power: float
    per_day: float | None
    metric: str | None
    explained: float | None
    metrics: list[dict[str, Any]]


class ChangesAnswer(Answer):
    """From `changes`. With ``by``, `series` has each one's fields, and `unusual` names some.

    `forecast` is there with ``ahead``, and `segments` with ``within``.
    """

    changes: Frame
    periods: Frame
    prob_no_change: float
    latest: dict[str, Any]
    unfinished: dict[str, Any] | None
    loss: dict[str, Any] | None
    stopped: bool
    trend: dict[str, float] | None
    gaps: list[dict[str, str]]
    dispersion: float | None
    correlation: float
    patterns: list[str]
    outliers: list[str]
    notes: list[str]
    forecast: Frame
    segments: Frame
    series: list[dict[str, Any]]
    unusual: list[str]


class CurveAnswer(Answer):
    """From `curve`. The fields from `terms` on are those of several columns, or of a category.

    Counts always have `terms`, and also `likelihood` and `dispersion`.
    """

    degrees: Frame
    best: dict[str, Any]
    band: Frame
    terms: Frame
    constant: dict[str, float]
    subsets: list[dict[str, Any]]
    duplicates: list[dict[str, Any]]
    missing: dict[str, int]
    cautions: list[str]
    likelihood: str
    dispersion: float

    def predict(self, frame: Any) -> Frame:
        """For each new row, the `mean` of y, and the `lower` and `upper` of where it will fall.

        For counts, the three are of the row's rate.
        """
        from pseudocount.curves.prediction import predictions
        from pseudocount.io.source import Source

        if not isinstance(self._report, ResultReport):
            raise InputError("This answer has only its fields. Call `curve` again to predict.")
        source = Source(frame, ReadOptions(all_rows=True))
        return table_like(predictions(self._report.result, source), source.template)


class Evaluation(Answer):
    """From `evaluate`. The fields after `reliability` are there when they apply."""

    accuracy: float
    macro_f1: float
    log_loss: float
    ece: float
    unseen_rows: int
    classes: Frame
    confusions: Frame
    reliability: Frame
    micro_f1: float
    positive: str
    average_precision: float
    roc_auc: float
    curve: Frame
    target_precision: float
    threshold: float | None
    precision: float | None
    precision_lower: float | None
    precision_upper: float | None
    recall: float | None
    recall_lower: float | None
    recall_upper: float | None
    safe_threshold: float | None
    safe_recall: float | None
    coverage: float
    covered: float
    set_size: float
    confidence: float
    called: float
    right_when_called: float
    ranks: Frame


class Audit(Answer):
    """From `audit`."""

    suspects: Frame
    disputed: int


class Drift(Answer):
    """From `drift`. `words` has those that moved, and `classes` the estimated shares."""

    drifted: bool
    columns: Frame
    words: Frame
    classes: Frame
    trained_rows: float
    min_distance: float


class Description(Answer):
    """From `inspect`. `columns` is for tables."""

    kind: str
    settings: dict[str, Any]
    alpha: float | None
    size: dict[str, int]
    sample_rows: int
    leave_one_out: dict[str, float] | None
    findings: list[dict[str, Any]]
    classes: Frame
    terms: Frame
    columns: Frame


def _typed(table: pa.Table, template: Any, sources: Mapping[str, str | None]) -> pa.Table:
    """Labels that were numbers or dates are so again, so that the result joins to its source."""
    for field, name in sources.items():
        if name and template is not None and field in table.column_names:
            if any(re.fullmatch(_WORDS, str(label)) for label in table[field][:1].to_pylist()):
                continue
            long = hasattr(template, "dtypes") and len(template) > 100
            head = template.head(100) if long else template
            kind = frame_batch(head, Wanted({name: field})).columns[name].type
            # Groups carried in a state file need not be of this frame's type.
            with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
                labels = table[field]
                typed = labels.cast(kind)
                if (
                    spelled(as_column(typed)).cast(labels.type).equals(as_column(labels))
                ):  # not "007"
                    table = table.set_column(table.column_names.index(field), field, typed)
    return table
