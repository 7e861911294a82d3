"""Contingency tables and communities."""

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, warns, written
from scipy import special, stats

import pseudocount as pc
from calibration.commands import shares as simulated

LONG = {"by": "group", "category": "taxon", "count": "reads", "details": True}
COUNTS = pd.DataFrame([[68, 20, 15], [60, 84, 54], [7, 94, 10]], [*"abc"], [*"xyz"])


def long(table, sheet):
    rows = table.rename_axis("taxon").reset_index().melt("taxon", None, "sample", "reads")
    return rows.merge(sheet)


def community(seed=0, sizes=(12, 12), **options):
    rng = np.random.default_rng(seed)
    return simulated.samples(rng, simulated.dirichlet, sizes, **options)[:2]


def of_samples(table, sheet, **options):
    return pc.compare(table, samples=sheet, by="group", details=True, **options)


def calls(found):
    return found.table[found.table.decision.isin(["higher", "lower"])]


def assert_alike(one, other):
    assert one.log_bayes_factor_same == pytest.approx(other.log_bayes_factor_same, rel=1e-6)
    tables = (each.table.set_index(["group", "category"]).sort_index() for each in (one, other))
    pd.testing.assert_frame_equal(*tables, rtol=1e-5, check_dtype=False)


def log_factor(counts):
    def log_evidence(row):
        return special.gammaln(row + 1).sum() - (
            special.gammaln(row.sum() + len(row)) - special.gammaln(len(row))
        )

    return log_evidence(counts.sum(axis=0)) - sum(map(log_evidence, counts))


def test_a_table_gets_one_answer_in_every_shape(tmp_path):
    cells = COUNTS.stack().rename_axis(["group", "taxon"]).reset_index(name="reads")
    draws = cells.loc[cells.index.repeat(cells.reads), ["group", "taxon"]].reset_index(drop=True)
    found = pc.compare(cells, **LONG)
    assert found.log_bayes_factor_same == pytest.approx(log_factor(COUNTS.to_numpy()))
    assert found.sentence.startswith("The shares of taxon differ by group")
    assert not found.choice
    assert set(found.table.decision.dropna()) == {"higher", "lower", "undecided"}
    assert_alike(found, pc.compare(draws, by="group", category="taxon", details=True))
    assert_alike(found, pc.compare(pd.crosstab(draws.group, draws.taxon), details=True))
    with warns("total"):
        totalled = pd.crosstab(draws.group, draws.taxon, margins=True)
        assert_alike(found, pc.compare(totalled, details=True))
    path = written(tmp_path / "table.csv", COUNTS.to_csv(index_label="group"))
    assert answer("compare", path, "--by", "group")["bayes_factor_same"] == found.bayes_factor_same
    assert "better" not in run("compare", path, "--by", "group")
    assert set(pc.compare(COUNTS, exclude="b", control="c").group) == {"a", "c"}


def test_hair_and_eyes_have_the_closed_form(data):
    rows = pd.read_csv(data / "tables/hair-eye.csv")
    for by, category in ("Hair", "Eye"), ("Eye", "Hair"):
        found = pc.compare(rows, by=by, category=category, count="Freq", details=True)
        counts = rows.pivot_table("Freq", by, category, "sum").to_numpy()
        assert found.log_bayes_factor_same == pytest.approx(log_factor(counts))


@pytest.mark.parametrize("hits", [170, 20])
def test_independent_lifts_agree_with_draws_from_betas(hits):
    row = pc.compare(pd.DataFrame([[120, 280], [hits, 400 - hits]], [*"ab"], [*"xy"])).iloc[2]
    old, new = (
        np.random.default_rng(0).beta([120.5, hits + 0.5], [280.5, 400.5 - hits], (200_000, 2)).T
    )
    for name, draws in {"lift": new / old - 1, "difference": new - old}.items():
        ends = row[[f"{name}_lower", f"{name}_upper"]].tolist()
        assert ends == pytest.approx(np.quantile(draws, [0.025, 0.975]), rel=0.04)


def test_a_table_of_users_or_of_trials_is_no_crosstab():
    with pytest.raises(pc.InputError, match="Say which columns"):
        pc.compare({"arm": [*"ab"], "Visitors": [90, 80], "won": [9, 12]}, by="arm")
    with pytest.raises(pc.InputError, match="Say which columns"):
        pc.compare({"arm": [*"abab"], "user": [1, 2, 3, 4], "won": [0, 1, 1, 1]}, by="arm")


@pytest.mark.parametrize("columns", [[], ["sample"]])
def test_three_unlike_samples_a_group_decide_nothing(columns):
    first = np.array([850, 150, 900, 800, 100, 250])
    table = pd.DataFrame([first, 1000 - first], ["x", "y"], [*"abcdef"])
    rows = long(table, pd.DataFrame({"sample": [*"abcdef"], "group": [*"AAABBB"]}))
    rows = rows.drop(columns=columns)
    found = pc.compare(rows, **LONG)
    assert found.sentence.startswith("Undecided")
    assert 0.3 < found.bayes_factor_same < 3
    assert pc.compare(rows, independent=True, **LONG).bayes_factor_same < 1e-30
    widths = pc.rates(rows, **LONG).table.eval("upper - lower")
    assert widths.min() > 0.5


@pytest.mark.slow
def test_a_community_gets_one_answer_in_every_shape():
    table, sheet = community(fold=6)
    found, rows = of_samples(table, sheet), long(table, sheet)
    assert found.unit == "sample"
    assert len(calls(found)) > 2
    assert found.bayes_factor_same < 0.01
    assert_alike(found, of_samples(table.T, sheet.set_index("sample")))
    assert_alike(found, pc.compare(rows, **LONG))
    assert_alike(found, pc.compare(rows.sample(frac=1), unit="sample", control="g0", **LONG))
    assert_alike(
        found, pc.compare(rows.drop(columns="sample").sort_values("taxon", kind="stable"), **LONG)
    )
    wide = sheet.join(table.T, on="sample")
    assert_alike(found, pc.compare(wide, by="group", unit="sample", details=True))
    sparse = rows[rows.reads > 0]
    assert_alike(pc.compare(sparse, **LONG), pc.compare(sparse.drop(columns="sample"), **LONG))


def test_a_call_is_what_its_interval_says_and_idle_lifts_are_shrunk():
    found = of_samples(*community(sizes=(20, 20), fold=5)).table
    rows = found[found.group == "g1"].reset_index(drop=True)
    for name in "lift", "difference":
        assert (rows[f"{name}_lower"] > 0).equals(rows.decision == "higher")
        assert (rows[f"{name}_upper"] < 0).equals(rows.decision == "lower")
    idle = of_samples(*community(sizes=(20, 20))).table
    raw = np.log(idle.raw[100:140].to_numpy() / idle.raw[:40])
    assert np.log1p(idle.lift[100:140]).std() < 0.5 * raw.std()
    p_values = 2 * np.minimum(rows.prob_beats_control, 1 - rows.prob_beats_control)
    assert np.sum(stats.false_discovery_control(p_values) < 0.05) <= sum(
        rows.decision != "undecided"
    )
    assert sum(rows.decision != "undecided") < np.sum(p_values < 0.05)


def test_one_more_read_moves_little():
    table, sheet = community(fold=3)
    before = of_samples(table, sheet)
    table.iloc[3, 5] += 1
    after = of_samples(table, sheet)
    assert after.log_bayes_factor_same == pytest.approx(before.log_bayes_factor_same, abs=0.1)
    np.testing.assert_allclose(after.table.lift_lower, before.table.lift_lower, atol=0.03)


def test_deeper_reading_or_more_purchases_are_no_shift():
    assert calls(of_samples(*community(sizes=(150, 150), deeper=0.02))).empty
    rng = np.random.default_rng(0)
    arm, tastes = np.arange(20_000) % 2, rng.dirichlet([0.6, 0.3, 0.1], 20_000)
    baskets = pd.DataFrame(rng.multinomial(1 + rng.poisson(1 + 4 * arm), tastes), columns=[*"xyz"])
    baskets = baskets.assign(arm=arm, customer=baskets.index)
    assert calls(pc.compare(baskets, by="arm", unit="customer", details=True)).empty


def test_absence_from_a_few_samples_is_no_call():
    table, sheet = community(sizes=(4, 4))
    table.iloc[50] = np.where(sheet.group == "g0", table.sum() // 20, 0)
    assert calls(of_samples(table, sheet)).empty


def test_a_persons_samples_are_one_unit():
    table, sheet, _ = simulated.twice_each(np.random.default_rng(1))
    found = of_samples(table, sheet)
    assert found.unit == "person"
    assert set(found.table.users) == {30}
    assert calls(found).empty
    assert_alike(found, pc.compare(long(table, sheet), **LONG))
    assert set(of_samples(table, sheet, unit="sample").table.users) == {60}


def test_a_few_cages_that_would_change_the_calls_withhold_them():
    rng = np.random.default_rng(0)
    cages, sheet = community(sizes=(2, 2))
    sheet = sheet.loc[sheet.index.repeat(5)].rename(columns={"sample": "cage"})
    sheet["mouse"] = [f"m{at}" for at in range(20)]
    table = pd.DataFrame(rng.poisson(cages[sheet.cage]), cages.index, sheet.mouse.tolist())
    found = of_samples(table, sheet)
    assert "cage" in found.doubts[0]
    assert calls(found).empty
    assert len(calls(of_samples(table, sheet, unit="mouse"))) > 20


def test_samples_that_either_file_lacks_are_named():
    table, sheet = community()
    with warns("1 sample that .* do not list: 's0'"), warns("no counts in the table: 's23'"):
        found = of_samples(table.drop(columns="s23"), sheet[1:])
    assert (found.rows, found.rows_left_out) == (22, 2)
    assert_alike(found, of_samples(table.iloc[:, 1:-1], sheet[1:-1]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t, s: (t, s.assign(sample="x" + s["sample"])), "names the table's samples"),
        (lambda t, s: (t, pd.concat([s, s[:1]])), "'s0' stands twice"),
        (lambda t, s: (t / t.sum(), s), "Give the counts"),
        (lambda t, s: (t, s.assign(group="a")), "from 2 to 100 groups"),
        (lambda t, s: (t, s.assign(group=s["sample"] + "g")), "Each group has one 'sample'"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(pc.InputError, match=message):
        of_samples(*change(*community()))


@pytest.mark.long
def test_placebo_splits_of_the_twins_find_nothing(data):
    table = pd.read_csv(data / "dna/twins-genera.csv", index_col=0).copy()
    sheet, rng = pd.read_csv(data / "dna/twins-samples.csv"), np.random.default_rng(0)
    people, false = sheet.person.unique(), 0
    for _ in range(60):
        chosen = sheet.person.isin(rng.permutation(people)[::2])
        found = of_samples(table, sheet.assign(group=np.where(chosen, "a", "b")))
        false += len(calls(found)) > 0 or found.bayes_factor_same < 0.1
    assert found.unit == "person"
    assert false <= 3
