"""What the functions return. Each field of the command's JSON is an attribute."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from pseudocount import __version__
from pseudocount.api.tables import TypedLabels, table_like
from pseudocount.errors import InputError, MissingExtraError, Remark
from pseudocount.io.atomic import StrPath
from pseudocount.io.options import ReadOptions
from pseudocount.report.base import Report, ResultReport
from pseudocount.report.page import save_pictures, summary_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Frame: TypeAlias = Any
"""A table in the library of the data: pandas for Dask, and Arrow for files and streams."""

_NOTEBOOK_ROWS = 10


class Answer:
    """The main `table`, and all that goes with it. `fields` has every attribute by name.

    Fields
    ------
    `sentence`
        The answer in words.
    `rows`, `rows_left_out`
        The rows that were used, and those that could not be, as when a cell is missing.
    `mass`, `interval`
        What each interval holds, and whether it is equal-tailed or the shortest.
    `prior`
        Its `family` and that family's parameters, the `method` that set them, and a `description`.
    `notes`
        The warnings.
    """

    table: Frame
    fields: dict[str, Any]
    sentence: str
    prior: dict[str, Any]
    rows: int
    rows_left_out: int
    mass: float
    interval: str
    _cautions: Sequence[str] = ()
    """The warnings of the call that made it."""

    def __init__(
        self, report: Report, template: Any = None, labels: Mapping[str, str | None] | None = None
    ) -> None:
        """Only the functions make answers.

        Tables are in the library of `template`, and `labels` names the columns of it that their
        labels came from.
        """
        typed = TypedLabels(template, labels if labels and template is not None else {})

        def framed(value: Any) -> Any:
            if isinstance(value, pa.Table):
                return table_like(typed(value), template)
            if isinstance(value, list) and value and isinstance(value[0], dict):
                return [{name: framed(each) for name, each in item.items()} for item in value]
            if isinstance(value, list):
                return list(map(framed, value))
            return str(value) if isinstance(value, Remark) else value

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

    def save_report(self, path: StrPath, *, title: str | None = None) -> None:
        """Write one self-contained page to share. Needs the ``plot`` extra."""
        save_pictures(self._required_report(), self._cautions, None, path, title)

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
        summary = self._report.summary(_NOTEBOOK_ROWS)
        try:
            return summary_html(replace(summary, cautions=self._cautions))
        except MissingExtraError:
            return None


class RatesAnswer(Answer):
    """From `rates`. The table is `groups`.

    Fields
    ------
    `groups: group`, `category`, `by_NAME`
        The labels. With `category=` and no `by=`, the categories are the groups. With several `by=`
        columns, `group` joins their labels with a slash, and each has a column of its own.
    `groups: successes`, `trials`, `events`, `exposure`, `count`, `total`, `se`
        The group's totals, whichever apply.
    `groups: raw`
        Their ratio, or the plain mean. Empty for a group with no trials.
    `groups: mean`, `lower`, `upper`
        The posterior mean, and its interval.
    `groups: shrinkage`
        The prior's share in the mean.
    `groups: rank`, `rank_lower`, `rank_upper`
        By `mean`, from 1, and its interval. Ties share a rank. Categories rank within their group.
    `groups: prob_above`, `prob_top_k`, `above`, `top_k`
        The probability that the rate exceeds `above=`, or is among the `top_k=` highest; and those
        two as given.
    `groups: prior_by`, `within`, `prior_mean`
        The group's value or category, and the prior mean that it implies.
    `groups: observed`, `expected`, `adjusted`, `unadjusted_rank`
        With `adjust=`: the count, and what its cases would give an average group (means, for
        values); the rate adjusted but not shrunk, which the funnel shows; and the rank without
        adjusting.
    `groups: ahead`, `forecast`, `forecast_lower`, `forecast_upper`
        With `ahead=`, the size, and the count to expect in it.
    `unit`
        The column that was named or found, or null.
    `dispersion`
        The usual variance of a row: as a multiple of the binomial or Poisson one, or for skewed
        values of the mean or its square.
    `likelihood`
        For values: normal, quasi-poisson or gamma.
    `spread`, `new_group`
        Under a learned prior, the SD of the groups' true rates, and the rate to expect of a new
        group. Each has `mean`, `lower` and `upper`. With `category=` they are lists, with an entry
        for each category.
    `overall`
        For normal values and studies, the mean of all the true means.
    `adjust`, `terms`
        With `adjust=`, the columns, and their slopes as `curve` gives them: `term`, `column`,
        `baseline`, `ratio`, `ratio_lower`, `ratio_upper`.
    `categories`
        With `within=`, what to expect of a new group in each. `spread` is then within a category,
        and `new_group` is of a new category.
    `lead`
        For one poll: the first's margin over the second, as `mean`, `lower` and `upper`; and the
        `probability` that it is first of all.
    `bayes_factor_fair`, `log_bayes_factor_fair`
        For one count typed as K/N: a rate of exactly a half, against the prior.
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
    """From `compare`. The table is `arms`.

    Fields
    ------
    `choice`, `doubts`
        The arm to take, or null; and why the data look unsound.
    `control`, `best_is`
        The arm that lifts are measured from; and whether highest or lowest is best.
    `arms: group`, `users`, `raw`
        The arm, the users or rows behind its figure, and its plain mean. `users` is the trials
        where rows are totals, and null for totals of exposure.
    `arms: successes`, `trials`, `events`, `exposure`, `count`, `total`
        The arm's raw totals, whichever apply.
    `arms: mean`, `lower`, `upper`
        The arm's estimate and interval, after adjusting and stratifying.
    `arms: prob_best`, `expected_loss`
        The probability that it is best; and what choosing it gives up against the best, on average.
        For shares, null past 100 rows.
    `arms: relative_lift`, `relative_lift_lower`, `relative_lift_upper`
        Against the control. Null where the control's mean is not clearly above 0.
    `arms: difference`, `difference_lower`, `difference_upper`
        Against the control, in the metric's units.
    `arms: lift`, `lift_lower`, `lift_upper`, `lift_kind`
        Relative for counts, and a difference for measurements, as `lift_kind` says.
    `arms: prob_beats_control`, `decision`
        Null for the control.
    `arms: bayes_factor_no_lift`
        Above 1 favours no lift, against a prior on plausible lifts.
    `arms: category`
        For shares, there is a row for each group and category. `count` is the category's and
        `total` the group's. Lifts are shrunk, and `prob_beats_control` is for that category alone.
    `metric`, `role`, `margin`, `guardrail`
        The metric's name and its part in the decision. `guardrail` is true for that role.
    `dispersion`, `cap`
        The variance as a multiple of the binomial or Poisson one, null for measurements; and the
        value at which `cap=` cut.
    `unit`
        The column that was named or found, or null. For a switchback it may be a phrase, such as
        "time (by the hour)".
    `split`
        `mismatch`, `p_value`, `observed`, `planned`, and what was `counted`.
    `segments`, `lift_prior`
        With `within=`: each `segment` and `group`, with its `raw_lift`, the shrunk `relative_lift`
        and `prob_beats_control`; and the lifts' `mean` and `sd`.
    `trends`
        Lifts that fade or grow: the `arm`, `is_fading`, and the `early` and `late` thirds, each
        with its `lift`.
    `trace`
        With `over=`: each `period` and `group`, the cumulative `relative_lift` with its ordinary
        bounds, `safe_lower`, `safe_upper` and `decision`.
    `curves`, `horizon`
        With `duration=`: each `group`'s Kaplan–Meier curve, as `time`, `at_risk`, `survival`,
        `lower` and `upper`; and the time up to which means are taken.
    `metrics`
        With several, each one's fields. `choice`, `doubts`, `unit`, `split` and `notes` stay at the
        top.
    `bayes_factor_same`, `log_bayes_factor_same`, `sensitivity`
        Exactly equal arms, against arms drawn from the `prior`; and the same under a weaker and a
        stronger one, each with its `name`. For values it is the JZS factor. For shares with units,
        it is against a lift in any one category.
    `log: assignments`
        Rows, in `total`: the `earliest`, the `repeated`, and the `blank`, which lack a user, arm or
        time.
    `log: users`
        `used`, `in_two_arms`, `excluded`, `no_segment` (blank in `within=`) and `open_window` (for
        every metric).
    `log: events`
        Each under the first reason that applies: `blank` (no user or time), `future`, `unassigned`,
        the four reasons to leave out its user, `early`, `late`, `no_metric` and `used`. A metric's
        `rows` are the events that counted towards it.
    `log: blank_values`, `censored`
        For each metric, the events that would have counted if they had a value; and the users with
        an open window whom a time to an event keeps.
    `log: window_days`, `last_event`
        The end of the longest window, and where the log ends.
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
    """From `plan`.

    Fields
    ------
    `users`, `days`
        For all arms together, at one look. The days are null without `per_day=`.
    `users_by_arm`, `users_per_arm`
        A list, the control first; and the users of each arm, null if the arms differ.
    `smallest_lift`
        With `users=`; otherwise null.
    `monitored_users`, `monitored_days`, `monitored_users_by_arm`, `monitored_users_per_arm`,
    `monitored_smallest_lift`
        The same, for any number of looks. The last is null if the users are too few.
    `baseline`, `lift`, `sd`, `scaled`, `arms`, `split`, `goals`, `power`, `per_day`
        What was given or found, with `split` as shares.
    `metric`, `explained`
        With a file: the most demanding goal, and the share of its variance that `adjust=` removes.
    `metrics`
        With a file: each `metric`, with its `role`, `past_users`, `baseline`, `sd` and `explained`;
        and for a goal, its own `users` and `lift` at one look.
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
    """From `changes`. The table is `changes`.

    Fields
    ------
    `changes: period`, `earliest`, `latest`
        The change's first period, and its interval.
    `changes: probability`, `kind`, `phase`, `relative_size`
        How sure it is, what changed, in which part of a pattern, and by how much.
    `changes: before`, `before_lower`, `before_upper`, `after`, `after_lower`, `after_upper`
        The estimates on each side.
    `changes: from_mix`
        With `within=`, the share of the change that the segments' mix explains.
    `prob_no_change`
        The probability that there is none of any kind. It is 1 with under six periods, which cannot
        show one.
    `latest`
        The last complete `period`: its `raw` value; the predicted `mean`, `lower` and `upper`;
        `unusual`, `rows_unusual` and `unfinished`.
    `unfinished`
        The `period` under way, its `raw` value so far, and whether that is `unusual`; or null.
    `loss`, `stopped`
        What a lasting loss is `of`, `since` when, and the `share_left`, or null; and whether the
        series has stopped.
    `trend`
        The present slope for each period, as `mean`, `lower` and `upper`. Null unless it is clearly
        not 0.
    `gaps`
        The `first` and `last` of each run of missing periods.
    `forecast`
        With `ahead=`: each `period`, with the `mean`, `lower` and `upper` of its value, if its size
        is as of late.
    `periods`
        For each `period`: `prob_change`; the level's `mean`, `lower` and `upper`; and the `raw`
        value and its `size`.
    `segments`
        With `within=`, for each change's `period` and `kind` and each `segment`: `before`, `after`,
        `share_before`, `share_after`, its rate's `contribution` to the change, and whether it
        clearly `moved`.
    `dispersion`, `correlation`, `patterns`, `outliers`
        What was allowed for.
    `series`, `unusual`
        With `by=`: each `group`, with the fields above; and the groups that fail the check.
        `changes` then has those of all the series, the surest and largest first.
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
    """From `curve`. The table is `degrees` for one column of numbers, and otherwise `terms`.

    Fields
    ------
    `degrees`
        Each `degree`, with its `log_evidence` and `probability`.
    `best`
        The likeliest `degree`, and its `coefficients` with their `lower` and `upper`: constant
        first, in the data's units. They are posterior means, a little smaller than those of least
        squares, and take that degree as given.
    `band`
        `x`, `mean`, `lower` and `upper`, at 101 places: the interval for a new point, averaged over
        the degrees. For counts, it is of the rate.
    `correlation`
        For a polynomial, that of neighbouring points' noise. It is 0 without strong evidence.
    `terms`
        Each `term`, with its `probability`, `mean`, `lower` and `upper`; its `column`; and a
        category's `baseline`.
    `terms: ratio`, `ratio_lower`, `ratio_upper`
        For counts, whose coefficients are on the logit or log scale. For one column, the rows are
        the powers of the best degree, or of the line.
    `constant`
        `mean`, `lower` and `upper`.
    `subsets`
        The ten likeliest: `columns`, `probability`, `log_evidence` against no columns, and for
        measurements `r_squared`.
    `duplicates`
        `columns` that overlap, and whether that is `exact`.
    `missing`, `cautions`
        The missing cells of each column that has any; and the warnings.
    `likelihood`, `dispersion`
        For counts: binomial or poisson, and how many times as much rows vary.
    """

    degrees: Frame
    best: dict[str, Any]
    band: Frame
    correlation: float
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
    """From `evaluate`.

    Fields
    ------
    `accuracy`, `macro_f1`, `micro_f1`, `log_loss`
        The usual measures. `micro_f1` is for several labels a row.
    `ece`
        The expected calibration error of the top label, in 15 equal bins.
    `unseen_rows`
        Rows whose label the model lacks. They count as wrong, and are left out of the log loss.
    `classes`
        Each `label`, with its `rows`, `precision`, `recall` and `f1`.
    `confusions`
        Each `label`, what was `predicted` for it, and in how many `rows`.
    `reliability`
        For each bin of the stated `probability`, its `rows` and their `accuracy`.
    `positive`, `average_precision`, `roc_auc`, `curve`
        With `positive=`. The curve has each `threshold`, with its `precision`, `recall` and
        `false_positive_rate`.
    `target_precision`, `threshold`, `safe_threshold`, `safe_recall`
        With `precision=`: the threshold that reaches it, and a safe one, which allows for chance
        and for having tried every threshold.
    `precision`, `precision_lower`, `precision_upper`, `recall`, `recall_lower`, `recall_upper`
        At that threshold.
    `coverage`, `covered`, `set_size`
        With `coverage=`: the share of sets that hold the true label, also in `classes`; and their
        mean size.
    `total_cost`, `cost`
        With costs: in all, and for each row.
    `confidence`, `called`, `right_when_called`, `ranks`
        For reads: the share that is called at that confidence, and of those the share that is
        right; and the same for each rank.
    """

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
    """From `audit`. The table is `suspects`.

    Fields
    ------
    `suspects`
        Each `row`, with its `label` and the `probability` of that; the `suggested` label and its
        `suggested_probability`; and its text or identifier.
    `disputed`
        How many rows the model would label otherwise.
    """

    suspects: Frame
    disputed: int


class Drift(Answer):
    """From `drift`. The table is `columns`.

    Fields
    ------
    `drifted`, `trained_rows`, `min_distance`
        The verdict, the rows that it compared with, and the least distance that counts.
    `columns: column`, `type`, `drifted`
        The column, what it was taken for, and its verdict.
    `columns: distance`, `log_bayes_factor`
        How far it moved, and the evidence for two distributions against one. For text, the distance
        is that of the `value`.
    `columns: direction`
        Higher, lower, wider or narrower; later or earlier; more or fewer of the `value`; or same.
    `columns: value`, `before`, `after`
        The category or word that moved most, and its share of rows. For numbers, the median, an
        outer percentile or the 10% to 90% range.
    `columns: out_of_range`
        Numbers or dates beyond all that training had, or in the gap between one stray training
        number and the rest. After n training rows, about 2 in n are so by chance.
    `columns: new`, `missing`
        Cells with a category that training never had, or unseen words counted once in each text;
        and empty cells, or texts with no words.
    `words`
        Each `word` that moved, with its `column`, `before`, `after`, `distance` and
        `log_bayes_factor`.
    `classes`
        Each `label`, its `trained_share`, and its estimated `share` now.
    """

    drifted: bool
    columns: Frame
    words: Frame
    classes: Frame
    trained_rows: float
    min_distance: float


class Description(Answer):
    """From `inspect`, whose table is `terms`. The commands that save a model print the rest.

    Fields
    ------
    `kind`, `settings`, `alpha`, `costs`
        The model, and how it was asked to learn.
    `size`, `sample_rows`
        How many `classes`, and `terms` or `columns`, it has; and the rows that it keeps to tune on.
    `leave_one_out`
        The `accuracy` and `log_loss` to expect on new rows.
    `findings`
        Empty for a sound table. Each has its `kind` (leak or unit), its `column`, and the
        `accuracy` without that column, or on new values of it.
    `classes`
        Each `label`, with its `rows`.
    `columns`
        For a table: each `column`, the `type` that it was taken for, and its `missing` cells.
    `terms`
        For each `label`, its strongest: the `term`, its `rows`, its `log_odds` and their `lower`
        bound.
    """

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
