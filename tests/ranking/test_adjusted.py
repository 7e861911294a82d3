"""`rates` with `adjust`, against a mixed model and the truth of simulations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special

import pseudocount as pc
from pseudocount.ranking import adjusted

DIED, SCORE = {"outcome": "died"}, {"value": "score"}
FALLS = {"events": "falls", "exposure": "days"}


def wards(groups=30, seed=0, most=120):
    """The rows, and each ward's true rate of death at the mix of them all."""
    rng = np.random.default_rng(seed)
    ward = np.arange(groups).repeat(rng.integers(most // 5, most, groups))
    effect, risk = rng.normal(0, 0.4, groups), rng.normal(rng.normal(0, 1, groups)[ward])
    kind, days = rng.choice(list("abc"), len(ward)), rng.uniform(1, 3, len(ward))
    case = -1.2 + 0.8 * risk + 0.5 * (kind == "b")
    linked = case + effect[ward]
    columns = {"ward": ward, "risk": risk, "kind": kind, "days": days}
    columns |= {"died": rng.binomial(1, special.expit(linked)), "score": rng.normal(linked)}
    columns["falls"] = rng.poisson(days * np.exp(linked))
    return pd.DataFrame(columns), special.expit(case + effect[:, None]).mean(axis=1)


def league(frame, metric=DIED, **options):
    options = {"by": "ward", "adjust": ["risk", "kind"], "sort": "input"} | metric | options
    return pc.rates(frame, details=True, **options)


def widths(answer):
    return answer.table.upper - answer.table.lower


def assert_agrees_with_a_mixed_model(frame, by, value, columns):
    found = league(frame, {"value": value}, by=by, adjust=columns)
    peer = smf.mixedlm(f"{value} ~ {' + '.join(columns)}", frame, groups=frame[by]).fit(
        method="powell"
    )
    effects = np.array([peer.random_effects[each].iloc[0] for each in found.table.group])
    expected = effects + peer.predict(frame).mean()
    assert np.corrcoef(found.table["mean"], expected)[0, 1] > 0.995
    assert np.max(np.abs(found.table["mean"] - expected) / widths(found)) < 0.1
    assert found.prior["sd"] == pytest.approx(peer.cov_re.iloc[0, 0] ** 0.5, rel=0.06)
    assert found.terms["mean"][0] == pytest.approx(peer.params[columns[0]], rel=0.03)


def test_values_agree_with_a_mixed_model():
    assert_agrees_with_a_mixed_model(wards()[0], "ward", "score", ["risk", "kind"])


def test_schools_agree_with_a_mixed_model(shared):
    exam = pd.read_csv(shared / "data/experiments/exam.csv")
    assert_agrees_with_a_mixed_model(exam, "school", "normexam", ["standLRT", "sex"])


@pytest.mark.slow
def test_adjusted_rates_follow_the_truth_and_cover_it():
    frame, truth = wards(150)
    found = league(frame, above=0.3, top_k=5).table
    plain = pc.rates(frame, by="ward", sort="input", **DIED)
    assert np.corrcoef(plain["mean"], truth)[0, 1] < 0.55
    assert np.corrcoef(found["mean"], truth)[0, 1] > 0.72
    assert 0.9 < np.mean((found.lower < truth) & (truth < found.upper)) < 0.995
    assert found.prob_above.mean() == pytest.approx(np.mean(truth > 0.3), abs=0.08)
    assert found.prob_top_k.sum() == pytest.approx(5)
    assert list(found.unadjusted_rank) == list(plain["rank"])
    assert list(found.observed) == list(plain.successes)
    assert found.expected.sum() == pytest.approx(frame.died.sum(), rel=1e-3)


def test_simpsons_paradox_is_undone():
    """Each ward halves the odds of the one before, for either kind, and gets more hard cases."""
    rows = {"ward": list("aabbcc"), "kind": ["easy", "hard"] * 3}
    rows |= {"n": [9000, 1000, 5000, 5000, 1000, 9000], "k": [1800, 800, 556, 3333, 59, 4500]}
    found = league(rows, {"successes": "k", "trials": "n"}, adjust="kind")
    assert found.table["mean"] == pytest.approx([0.5, 7 / 18, 19 / 68], abs=0.003)
    assert found.terms["ratio"] == pytest.approx([16], rel=0.02)
    assert "c falls most, from rank 1 to 3" in found.sentence


@pytest.mark.slow
@pytest.mark.parametrize("metric", [DIED, FALLS, SCORE])
def test_copies_of_a_users_row_tell_no_more(metric):
    frame = wards(12)[0].reset_index(names="user")
    once, thrice = league(frame, metric), league(pd.concat([frame] * 3), metric)
    assert thrice.unit == "user"
    assert (widths(thrice) / widths(once)).mean() == pytest.approx(1, abs=0.08)
    naive = league(pd.concat([frame] * 3), metric, independent=True)
    assert (widths(naive) / widths(once)).mean() < 0.85


def test_events_in_bursts_tell_no_more_than_the_bursts():
    frame = wards(12)[0]
    single, bursts = league(frame, FALLS), league(frame.assign(falls=4 * frame.falls), FALLS)
    assert bursts.dispersion == pytest.approx(4, rel=0.15)
    assert (widths(bursts) / widths(single)).mean() == pytest.approx(4, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [DIED, FALLS, SCORE])
def test_one_more_row_moves_the_answer_a_little(metric):
    frame = wards(12)[0]
    whole, less = league(frame, metric), league(frame[:-1], metric)
    for end in "mean", "lower", "upper":
        assert ((whole.table[end] - less.table[end]).abs() / widths(whole)).max() < 0.1


def test_an_offset_moves_the_shortest_intervals_of_values_by_as_much():
    frame = wards(6)[0]
    near, far = (league(frame.assign(score=frame.score + x), SCORE, hdi=True) for x in (0, 1e6))
    assert list(far.table.lower - 1e6) == pytest.approx(list(near.table.lower), abs=0.005)


def test_labels_that_look_alike_are_pointed_out():
    frame = wards(6)[0]
    frame.loc[0, "kind"] = "A"
    with pytest.warns(pc.PseudocountWarning, match="kept apart"):
        league(frame)


def test_rows_with_blanks_still_count():
    frame = wards(12)[0]
    frame.loc[frame.index[(frame.died == 1) & (frame.index % 4 == 0)], "risk"] = np.nan
    frame.loc[::9, "kind"] = None
    found = league(frame)
    assert (found.rows_left_out, found.table.observed.sum()) == (0, frame.died.sum())
    ratios = dict(zip(found.terms.term, found.terms.ratio, strict=True))
    assert ratios["risk=(blank)"] > 20
    assert 0.5 < ratios["kind=(blank)"] < 2


def test_a_column_of_the_groups_is_adjusted_for_with_the_doubt_that_it_leaves():
    frame = wards(8, most=2000)[0].assign(teaching=lambda f: 1 * (f.ward < 4))
    found = league(frame, SCORE, adjust=["risk", "kind", "teaching"])
    assert widths(found).min() > 2 * widths(league(frame, SCORE)).median()
    assert "one value of teaching" in found._repr_html_()


def test_crossed_groups_and_counted_rows_get_the_same_answer():
    frame = wards(12)[0].assign(site=lambda f: f.ward // 4, floor=lambda f: f.ward % 4)
    counted = frame.groupby(["site", "floor", "kind", "died"]).size().reset_index(name="n")
    crossed = league(counted, by=["site", "floor"], adjust="kind", count="n").table
    assert list(crossed.upper) == pytest.approx(
        list(league(frame, adjust="kind").table.upper), 1e-4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": "counts.state"}, "keeps totals"),
        ({"within": "kind"}, "without `?within"),
        ({"ahead": 10}, "cases to come"),
        ({"prior": "uniform"}, "without `?prior"),
        ({"by": None}, "Name them"),
        ({"adjust": "died"}, "what the cases were like"),
        ({"adjust": "name"}, "a label for each group"),
        ({"categorical": "risk"}, "over 60 different labels"),
        ({"categorical": "days"}, "not in"),
        ({"where": "ward < 2"}, "3 or more"),
        ({"where": "died = 0"}, "same in every row"),
        ({"outcome": None, "category": "kind"}, "needs the cases"),
        ({"outcome": None, "value": "score", "adjust": "twice"}, "leave no noise"),
    ],
)
def test_refusals(options, message):
    frame = wards(6)[0].assign(name=lambda f: "w" + f.ward.astype(str), twice=lambda f: 2 * f.score)
    with pytest.raises(pc.InputError, match=message):
        league(frame, **options)


def test_too_many_groups_are_refused(monkeypatch):
    monkeypatch.setattr(adjusted, "MOST_GROUPS", 5)
    with pytest.raises(pc.InputError, match="limited to 5"):
        league(wards(6)[0])


def test_the_funnel_is_of_adjusted_rates():
    found = league(wards(6)[0])
    funnel = found.figure().axes[1]
    assert list(funnel.lines[0].get_ydata()) == list(found.table.adjusted)
