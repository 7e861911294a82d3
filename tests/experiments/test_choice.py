"""The one decision: roles, margins, rare outcomes, unsound data, and a headline that agrees."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pseudocount as pc
from pseudocount.experiments.conditional import mid_p_below
from pseudocount.metrics.families import BINOMIAL, POISSON
from pseudocount.metrics.sums import Sums

USERS = 2000
COUNTS = {"by": "arm", "successes": "k", "trials": "n", "details": True}


def users(arms=("old", "new"), **successes):
    """A row a user. Each column has exactly the given number of successes in each arm."""
    columns = {
        name: np.concatenate([np.arange(USERS) < each for each in counts]).astype(int)
        for name, counts in successes.items()
    }
    return pd.DataFrame({"arm": np.repeat(arms, USERS), **columns})


def compare(rows, **options):
    return pc.compare(rows, by="arm", details=True, **options)


def totals(*counts, **options):
    rows = {"arm": ["old", "new"], "k": counts[::2], "n": counts[1::2]}
    return pc.compare(rows, **COUNTS, **options)


def decisions(answer):
    return answer.table.dropna(subset="decision").decision.tolist()


@pytest.mark.parametrize(
    ("new", "options", "choice", "opening"),
    [
        (500, {}, "new", "Choose new."),
        (300, {}, "old", "Keep old."),
        (300, {"lower_is_better": True}, "new", "Choose new."),
        (410, {}, None, "Undecided"),
        (410, {"min_lift": "30%"}, None, "Any arm will do."),
        (500, {"split": "9,1"}, None, "Do not trust"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*was read as")
def test_the_headline_names_the_choice(new, options, choice, opening):
    found = compare(users(bought=(400, new)), outcome="bought", **options)
    assert found.choice == choice
    assert found.sentence.startswith(opening)


def test_of_two_winners_the_likelier_is_chosen_and_the_other_is_named():
    found = compare(users(("old", "blue", "red"), bought=(400, 500, 510)), outcome="bought")
    assert found.choice == "red"
    assert found.sentence.startswith("Choose red.")
    assert "blue may be as good" in found.sentence


def test_goals_share_the_error_rate_and_secondary_metrics_do_not():
    rows = users(bought=(400, 456), clicked=(900, 900), shared=(100, 100))
    assert 0.05 / 3 < stats.fisher_exact([[400, 1600], [456, 1544]]).pvalue < 0.05
    metrics = ["bought", "clicked", "shared"]
    assert compare(rows, outcome=metrics).choice is None
    assert compare(rows, outcome=metrics, secondary=metrics[1:]).choice == "new"


def test_a_secondary_metric_neither_wins_nor_blocks():
    options = {"outcome": ["bought", "clicked"], "secondary": "clicked"}
    assert compare(users(bought=(400, 400), clicked=(500, 900)), **options).choice is None
    found = compare(users(bought=(400, 500), clicked=(900, 500)), **options)
    assert (found.choice, decisions(found)) == ("new", ["better", "worse"])
    assert [each["role"] for each in found.metrics] == ["goal", "secondary"]


@pytest.mark.parametrize(
    ("crashed", "margin", "decision", "choice", "said"),
    [
        ((6, 8), None, "undecided", "new", "But crashed may be up to 2"),
        ((6, 8), "10%", "undecided", None, "must rule out 10% of harm"),
        ((1000, 1010), "10%", "within margin", "new", "Choose new."),
        ((1000, 1080), "20%", "within margin", "new", "Choose new."),
        ((1000, 1080), "10%", "worse", None, "Do not ship new"),
        ((1000, 1080), None, "worse", None, "Do not ship new"),
        ((1000, 900), "1%", "better", "new", "Choose new."),
    ],
)
def test_a_guardrail_must_rule_out_its_margin(crashed, margin, decision, choice, said):
    rows = users(bought=(400, 500), crashed=crashed)
    found = compare(rows, outcome="bought", guardrail="crashed", minimise="crashed", margin=margin)
    assert (decisions(found)[1], found.choice) == (decision, choice)
    assert said in found.sentence


@pytest.mark.parametrize("bought", [(400, 500), (400, 400)])
@pytest.mark.parametrize(
    ("way", "counts", "is_said"),
    [
        ("minimise", (1000, 1080), True),
        ("maximise", (1080, 1000), True),
        ("minimise", (1000, 1010), False),
        ("maximise", (1010, 1000), False),
    ],
)
def test_the_headline_tells_of_clear_harm_within_a_margin(bought, way, counts, is_said):
    rows = users(bought=bought, left=counts)
    found = compare(rows, outcome="bought", guardrail="left", margin="20%", **{way: "left"})
    assert decisions(found)[1] == "within margin"
    assert ("does harm within the 20% margin: left is" in found.sentence) == is_said


def test_a_margin_is_judged_by_the_safe_bounds_when_there_are_many_looks():
    rows = users(bought=(400, 600), crashed=(1000, 1010)).assign(day=np.arange(2 * USERS) % 5)
    options = {"outcome": "bought", "guardrail": "crashed", "minimise": "crashed"}
    assert compare(rows, margin="9%", **options).choice == "new"
    assert compare(rows, margin="9%", over="day", **options).choice is None
    assert compare(rows, margin="20%", over="day", **options).choice == "new"


@pytest.mark.parametrize(("new", "way"), [(1200, "higher"), (800, "lower")])
def test_a_guardrail_with_no_direction_is_called_higher_or_lower(new, way):
    found = compare(users(bought=(400, 500), x=(1000, new)), outcome="bought", guardrail="x")
    assert (decisions(found)[1], found.choice) == (way, None)
    assert "minimise" in found.sentence


@pytest.mark.parametrize("given", [("30%", ""), ["bought=30%"], "bought=30%", {"bought": 0.3}])
def test_each_metric_can_have_its_own_least_lift(given):
    rows = users(bought=(800, 900), clicked=(800, 900))
    found = compare(rows, outcome=["bought", "clicked"], min_lift=given)
    assert decisions(found) == ["same", "better"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": "5%"}, "is for a guardrail"),
        ({"guardrail": "x", "margin": "5%"}, "what harm is"),
        ({"guardrail": "x", "minimise": "x", "margin": "y=5%"}, "one of bought, x, not 'y'"),
        ({"guardrail": "x", "minimise": "x", "margin": "-5%"}, "negative"),
        ({"guardrail": "x", "min_lift": ["1%", "2%", "3%"]}, "3 times, for 2 metrics"),
        ({"secondary": "bought"}, "No metric is a goal"),
        ({"secondary": "x"}, "not 'x'"),
        ({"fill": 3}, "is a count"),
        ({"fill": "none"}, "a number or skip"),
        ({"exclude": "blue"}, "'blue' is none"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(options, message):
    with pytest.raises(pc.InputError, match=message):
        compare(users(bought=(400, 500), x=(9, 9)), outcome="bought", **options)


def test_a_harmed_segment_is_in_the_headline():
    rows = {
        "arm": ["old", "new"] * 3,
        "device": np.repeat(["laptop", "phone", "watch"], 2),
        "k": [3000, 3500, 2000, 2300, 400, 250],
        "n": [60_000] * 4 + [9000] * 2,
    }
    found = pc.compare(rows, within="device", **COUNTS)
    assert found.choice == "new"
    assert "harm in watch" in found.sentence
    rows["k"][-1] = 450
    assert "harm" not in pc.compare(rows, within="device", **COUNTS).sentence


@pytest.mark.parametrize(
    ("k", "n", "m", "size"), [(3, 1000, 8, 19_000), (0, 9, 5, 7), (40, 50, 9, 9)]
)
def test_the_conditional_test_is_fishers_and_the_binomial_one(k, n, m, size):
    arm, control = (Sums(np.array([1.0 * a]), np.array([1.0 * b])) for a, b in [(k, n), (m, size)])
    laws = {
        BINOMIAL: stats.hypergeom(n + size, k + m, n),
        POISSON: stats.binom(k + m, n / (n + size)),
    }
    for family, law in laws.items():
        expected = law.sf(k) + law.pmf(k) / 2
        assert mid_p_below(family, arm, control)[0] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("counts", [(0, 9900, 0, 100), (9900, 9900, 100, 100)])
def test_a_flat_prior_does_not_decide(counts):
    found = totals(*counts)
    assert (found.choice, found.table["decision"][1]) == (None, "undecided")
    assert found.table["relative_lift"][1] == pytest.approx(0, abs=1e-9)
    assert found.table["prob_beats_control"][1] == pytest.approx(0.5)


def test_a_prior_that_the_user_states_may_decide():
    assert totals(0, 9900, 0, 100, prior="1,2").choice == "new"


@pytest.mark.slow
def test_a_small_arm_with_a_rare_outcome_wins_no_more_often_than_stated():
    """Summed exactly over the counts of 19,000 and 1,000 users at 0.05%."""
    risk = 0.0
    for control in range(2, 20):
        least = next(k for k in range(9) if totals(control, 19_000, k, 1000).choice == "new")
        risk += stats.binom.pmf(control, 19_000, 5e-4) * stats.binom.sf(least - 1, 1000, 5e-4)
    assert 0.005 < risk < 0.025


def test_a_flat_prior_does_not_clear_a_margin():
    rows = pd.DataFrame({"arm": ["old"] * 100 + ["new"] * 9900, "crashed": 0})
    rows["bought"] = (np.arange(10_000) % 10 < np.where(rows.arm == "old", 1, 5)).astype(int)
    found = compare(rows, outcome="bought", guardrail="crashed", minimise="crashed", margin="5%")
    assert (decisions(found), found.choice) == (["better", "undecided"], None)


def joined(buyers):
    rows = users(bought=buyers)
    spend = np.random.default_rng(0).normal(np.where(rows.arm == "old", 60, 50), 10)
    return rows.assign(spend=np.where(rows.bought, spend, np.nan))


def test_blanks_that_differ_by_arm_give_no_choice_until_they_are_explained():
    rows = joined((200, 320))
    found = compare(rows, value="spend")
    assert (found.choice, decisions(found)) == (None, ["undecided"])
    assert "blank in 90.0% of old and 84.0% of new" in found.sentence
    assert "fill=0" in found.doubts[0]
    filled = compare(rows, value="spend", fill=0)
    assert filled.choice == "new"
    assert filled.table.raw.tolist() == pytest.approx(
        rows.fillna(0).groupby("arm", sort=False).spend.mean().tolist()
    )
    assert compare(rows, value="spend", fill="skip").choice == "old"


def test_blanks_that_the_arms_have_alike_or_that_decide_nothing_get_a_note():
    with pytest.warns(pc.PseudocountWarning, match="90% blank"):
        assert compare(joined((200, 210)), value="spend").choice == "old"
    with pytest.warns(pc.PseudocountWarning, match="not alike"):
        found = compare(joined((200, 320)), outcome="bought", value="spend", secondary="spend")
    assert found.choice == "new"


def test_an_empty_arm_is_named_and_an_empty_control_is_an_error():
    rows = {"arm": ["old", "gone", "new"], "k": [120, 0, 170], "n": [1000, 0, 1000]}
    with pytest.warns(pc.PseudocountWarning, match="'gone' has no"):
        found = pc.compare(rows, **COUNTS)
    assert found.sentence == totals(120, 1000, 170, 1000).sentence
    values = {"arm": list("abcabcabc"), "v": [None, 1, 2, None, 3, 5, None, 4, 4]}
    with pytest.raises(pc.InputError, match="The control, arm 'a', has no 'v'"):
        compare(values, value="v")


def test_a_control_with_no_spread_takes_the_pooled_one():
    old, new = np.zeros(20), np.arange(20.0) % 5
    found = compare({"arm": np.repeat(["old", "new"], 20), "v": [*old, *new]}, value="v").table
    assert (found["difference"][1], found["relative_lift"][1]) == (2, None)
    assert 0 < found["difference_lower"][1] < 2


def test_a_stray_first_row_is_named_and_can_be_excluded():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": ["test", *["old", "new"] * 60], "v": rng.normal(9, 1, 121)})
    rows["day"] = np.arange(121) // 3
    with pytest.raises(pc.InputError, match="'test', has only one row"):
        compare(rows, value="v", over="day")
    with pytest.warns(pc.PseudocountWarning, match="Left out arm 'test', as asked: 1 row"):
        found = compare(rows, value="v", cap="90%", exclude="test")
    pd.testing.assert_frame_equal(found.table, compare(rows[1:], value="v", cap="90%").table)


def test_each_arm_has_its_users():
    rows = users(bought=(400, 500)).assign(user=np.arange(2 * USERS) // 4)
    assert compare(rows.drop(columns="user"), outcome="bought").table.users.tolist() == [USERS] * 2
    assert compare(rows, outcome="bought", unit="user").table.users.tolist() == [USERS // 4] * 2
    assert totals(5, 70, 6, 80).table["users"] == [70, 80]
    hours = {"arm": ["a", "b"], "k": [5, 9], "hours": [70.5, 80.0]}
    assert compare(hours, events="k", exposure="hours").table["users"] == [None, None]


def test_an_adjusted_arms_own_interval_keeps_the_error_that_the_arms_share():
    """If the covariate explains all, an arm's mean is as sure as the mean of all the rows."""
    rng = np.random.default_rng(0)
    before = rng.normal(50, 10, 2 * USERS)
    rows = users().assign(before=before, after=before + rng.normal(0, 0.1, 2 * USERS))
    found = compare(rows, value="after", adjust="before").table
    assert (found.upper - found.lower)[0] == pytest.approx(2 * 1.96 * stats.sem(before), rel=0.03)
