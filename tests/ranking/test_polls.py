"""Shares of one whole are not independent."""

import numpy as np
import pandas as pd
import pytest
from commanding import answer

import pseudocount as pc

ALPHA = [13, 11, 9, 3]
DRAWS = np.random.default_rng(0).dirichlet(ALPHA, 400_000)
FIRST = np.bincount(DRAWS.argmax(axis=1)) / len(DRAWS)
MARGIN = np.quantile(DRAWS[:, 0] - DRAWS[:, 1], [0.025, 0.975])


def near(values):
    return pytest.approx(values, abs=0.004)


def test_a_poll_matches_draws_from_its_dirichlet():
    found = answer("rates", "a=12", "b=10", "c=8", "d=2", "--top-k", 1)
    assert list(found["lead"].values()) == near([2 / 36, *MARGIN, FIRST[0]])
    assert [row["prob_top_k"] for row in found["groups"]] == near(FIRST)
    answers = {"said": [*"a" * 12, *"b" * 10, *"c" * 8, "d", "d"]}
    column = pc.rates(answers, category="said", top_k=2, details=True)
    assert column.lead == found["lead"]
    ranks = (-DRAWS).argsort().argsort() + 1
    assert column.table["prob_top_k"] == pytest.approx((ranks <= 2).mean(axis=0), abs=0.012)
    assert column.table["rank_upper"] == np.quantile(ranks, 0.975, axis=0).tolist()


def test_two_answers_are_a_coin():
    lead = answer("rates", "yes=30", "no=20")["lead"]
    coin = pc.Beta(31, 21)
    assert lead["probability"] == pytest.approx(coin.sf(0.5))
    assert [lead["lower"], lead["upper"]] == pytest.approx(2 * np.array(coin.interval(0.95)) - 1)


def test_marginals_remember_their_dirichlet():
    shares = pc.Dirichlet(ALPHA).marginals()
    for arms in pc.Dirichlet(ALPHA), shares, list(shares), pc.Dirichlet([ALPHA] * 2).marginals()[1]:
        assert pc.prob_best(arms) == near(FIRST)
    assert pc.expected_loss(shares) == near((DRAWS.max(axis=1)[:, None] - DRAWS).mean(axis=0))
    assert pc.prob_greater(shares[0], shares[1]) == near(np.mean(DRAWS[:, 0] > DRAWS[:, 1]))
    assert pc.difference_interval(shares[0], shares[1]) == near(MARGIN)
    ratios = np.quantile(DRAWS[:, 0] / DRAWS[:, 1], [0.025, 0.975])
    assert pc.ratio_interval(shares[0], shares[1]) == pytest.approx(ratios, rel=0.01)
    across = pc.Dirichlet([[6, 4], [4, 6]]).marginals()[:, 0]
    assert pc.prob_best(across) == pytest.approx(pc.prob_best([pc.Beta(6, 4), pc.Beta(4, 6)]))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a=3", "two answers"),
        ("a=3 a=4", "twice"),
        ("a=3 b=-1", "impossible"),
        ("a=3 b=1/2", "not an answer"),
        ("a=3 b=4 --by x", "go with a file"),
    ],
)
def test_mistakes_are_named(words, message):
    with pytest.raises(pc.InputError, match=message):
        answer("rates", *words.split())


def test_units_widen_a_poll_and_are_carried_in_a_state_file(tmp_path):
    rng = np.random.default_rng(0)
    homes = pd.DataFrame({"home": np.arange(300), "vote": rng.choice([*"abc"], 300)})
    rows, flags = homes.loc[homes.index.repeat(4)], {"category": "vote", "details": True}
    found = pc.rates(rows, unit="home", **flags)
    assert found.lead == pytest.approx(pc.rates(homes, **flags).lead, abs=0.01)
    for part in rows[:400], rows[400:]:
        carried = pc.rates(part, unit="home", state=tmp_path / "state", **flags)
    assert carried.lead == pytest.approx(found.lead)
