"""One metric gives one answer, however it is written, and its settings are its own."""

import json
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from commanding import answer as command

import pseudocount as pc

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    user = rng.integers(600, size=3000)
    is_new, orders = user % 2, 1 + rng.poisson(rng.gamma(0.5, 4, len(user)))
    return pd.DataFrame(
        {
            "user": user,
            "arm": np.where(is_new, "new", "old"),
            "won": rng.integers(2, size=len(user)),
            "plan": rng.choice(["free", "paid"], len(user)),
            "orders": orders,
            "returns": rng.binomial(orders, 0.2),
            "spend": orders * rng.gamma(20, 1, len(user)),
            "tip": pd.Series(rng.gamma(2, 1, len(user))).mask(rng.random(len(user)) < 0.3),
            "ms": rng.normal(400 + 40 * is_new, 50),
            "past": user % 7,
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(200, size=3000), "h"),
        }
    )


WRITTEN = [
    {"outcome": "won"},
    {"outcome": "plan", "success": "paid", "take": "any"},
    {"successes": "returns", "trials": "orders", "better": "lower"},
    {"events": "returns", "exposure": "orders", "min_lift": "3%"},
    {"value": "spend", "take": "sum", "cap": "99%", "adjust": "past"},
    {"value": "spend", "per": "orders", "cap": 300},
    {"value": "tip", "take": "mean", "fill": 0},
    {"value": "ms", "take": "p90"},
    {"value": "ms", "take": "mean", "role": "guardrail", "better": "lower", "margin": "5%"},
    {"value": "spend", "role": "secondary"},
]


def as_flags(keys, column):
    for key, value in keys.items():
        if key in ("role", "better"):
            yield from (f"--{value.replace('lower', 'minimise')}", column)
        elif key in ("take", "cap", "fill", "margin", "min_lift", "adjust"):
            yield from (f"--{key.replace('_', '-')}", f"{column}={value}")
        else:
            yield from (f"--{key}", str(value))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["rows", "users", "log"])
@pytest.mark.parametrize("keys", WRITTEN, ids=str)
def test_flags_toml_and_python_give_one_answer(rows, keys, source, tmp_path):
    name, table, options = next(iter(keys.values())), rows, {"by": "arm", "control": "old"}
    options |= {} if source == "rows" else {"unit": "user"}
    if source == "rows":
        table = rows.drop(columns="user")
    if source == "log":
        rows.to_parquet(tmp_path / "log.parquet")
        table = rows.sort_values("time").drop_duplicates("user")
        options |= {"log": tmp_path / "log.parquet", "at": "time", "window": "3d"}
    table.to_parquet(path := tmp_path / "rows.parquet")
    metrics = {"orders": {"events": "orders"}, name: keys}
    (tmp_path / "m.toml").write_text(
        "".join(
            f"[metrics.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in own.items())
            for name, own in metrics.items()
        )
    )
    shared = [word for key, value in options.items() for word in (f"--{key}", value)]
    goal = ["--events", "orders"] + (["--exposure", ""] if "exposure" in keys else [])
    answers = [
        command("compare", path, *shared, *goal, *as_flags(keys, name))["metrics"],
        command("compare", path, *shared, "--metrics", tmp_path / "m.toml")["metrics"],
    ]
    typed = {name: pc.Metric(**own) for name, own in metrics.items()}
    in_python = pc.compare(table, metrics=typed, **options)
    expected = in_python[in_python.metric == name].dropna(axis=1, how="all")
    for answer in answers:
        [found] = [pd.DataFrame(each["arms"]) for each in answer if each["metric"] == name]
        assert found.decision.dropna().item() == expected.decision.dropna().item()
        for field in expected.select_dtypes("number").columns.intersection(found.columns):
            np.testing.assert_allclose(found[field].astype(float), expected[field], rtol=1e-9)


def test_a_metric_is_frozen_and_checked_at_once():
    where = {"event": ["buy"]}
    metric = pc.Metric(where=where, take="Any")
    where["event"].append("view")
    assert metric == pc.Metric(where={"event": "buy"}, take="any")
    with pytest.raises(FrozenInstanceError):
        metric.cap = 3
    with pytest.raises(pc.InputError, match="margin= is for a guardrail"):
        pc.Metric(value="spend", margin="5%")


def test_a_plain_cap_leaves_guardrails_alone(rows):
    options = {"by": "arm", "control": "old", "value": "spend", "guardrail": "ms", "minimise": "ms"}
    answer = pc.compare(rows, cap=150, details=True, **options)
    assert [each["cap"] for each in answer.metrics] == [150, None]
    assert answer.table.decision.iloc[-1] == "worse"
    named = pc.compare(rows, cap={"ms": 480}, details=True, **options)
    assert [each["cap"] for each in named.metrics] == [None, 480]


@pytest.mark.parametrize("cap", [100, "95%"])
def test_a_capped_ratio_stays_the_same_ratio(rows, cap):
    heavy = np.where(rows.arm == "new", 3, 1)
    rows = rows.assign(orders=rows.orders * heavy, spend=20.0 * rows.orders * heavy + rows.won)
    answer = pc.compare(rows, by="arm", value="spend", per="orders", cap=cap)
    assert list(answer["mean"]) == pytest.approx([20.1, 20.1], abs=0.15)


def test_a_filter_in_sql_is_that_of_the_rows_themselves(rows):
    large = pc.Metric(value="spend", take="mean", where="plan = 'paid' and spend > 50")
    answer = pc.compare(rows, by="arm", unit="user", metrics={"large": large}).set_index("group")
    expected = rows.query("plan == 'paid' and spend > 50").groupby("arm").spend.mean()
    assert answer.raw.to_dict() == pytest.approx(expected.to_dict())


def test_counts_with_blanks_and_no_zeros_need_a_fill(rows):
    blanked = rows.assign(returns=rows.returns.mask(rows.returns == 0))
    options = {"by": "arm", "successes": "returns", "trials": "orders"}
    with pytest.raises(pc.InputError, match="no zeros"):
        pc.compare(blanked, **options)
    pd.testing.assert_frame_equal(
        pc.compare(blanked, fill=0, **options), pc.compare(rows, **options)
    )


def test_a_plain_take_replaces_none_of_the_named_metrics(rows):
    named = {
        "total": pc.Metric(value="spend", take="sum"),
        "active": pc.Metric(take="any", where="won = 1"),
    }

    def means(**flags):
        table = pc.compare(rows, by="arm", unit="user", metrics=named, **flags)
        return dict(table[table.group == "old"][["metric", "raw"]].values)

    old, before = rows[rows.arm == "old"], means()
    assert means(value="ms", take="mean") == pytest.approx(before | {"ms": old.ms.mean()})
    assert means(take="count") == pytest.approx(before | {"events": len(old) / old.user.nunique()})
    assert means(take="total=mean") == pytest.approx(before | {"total": old.spend.mean()})


def test_the_same_log_twice_is_refused(rows, tmp_path):
    rows.to_csv(path := tmp_path / "log.csv", index=False)
    for logs in [path, str(path)], [rows, rows]:
        with pytest.raises(pc.InputError, match="given twice"):
            pc.compare(rows, by="arm", unit="user", at="time", log=logs, take="count")


def test_an_earlier_period_for_a_misspelt_metric_names_the_metrics(rows):
    with pytest.raises(pc.InputError, match="one of spend, not 'spent'"):
        pc.compare(
            rows, by="arm", unit="user", at="time", log=rows, value="spend", adjust="spent=7d"
        )
