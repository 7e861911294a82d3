"""The evidence that a coin is fair, and for one mean or two."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run
from scipy import integrate, stats

import pseudocount as pc


def said(data, **options):
    return " ".join(repr(pc.compare(data, by="arm", value="x", details=True, **options)).split())


def arms(old, new):
    return pd.DataFrame({"arm": ["old"] * len(old) + ["new"] * len(new), "x": [*old, *new]})


def normal(rows, mean=10, sd=1):
    return stats.norm(mean, sd).ppf((np.arange(rows) + 0.5) / rows)


@pytest.mark.parametrize(("heads", "tosses"), [(27, 50), (0, 0), (10, 10), (5100, 10_000)])
def test_a_fair_coin_against_the_closed_form(heads, tosses):
    exact = Fraction((tosses + 1) * math.comb(tosses, heads), 2**tosses)
    found = answer("rates", f"{heads}/{tosses}")
    assert found["bayes_factor_fair"] == pytest.approx(float(exact), rel=1e-10)


def test_a_fair_coin_in_words_and_under_another_prior():
    assert "is 4.89, which is moderate evidence that it is fair." in " ".join(
        run("rates", "27/50").split()
    )
    assert "strong evidence that it is not" in answer("rates", "10/10")["sentence"]
    exact = stats.binom.pmf(27, 50, 0.5) / stats.betabinom.pmf(27, 50, 2, 5)
    assert answer("rates", "27/50", "--prior", "2,5")["bayes_factor_fair"] == pytest.approx(exact)


def test_one_mean_or_two_against_the_noncentral_t():
    old, new = normal(20), normal(25, 11)
    t, df, size = stats.ttest_ind(new, old).statistic, 43, math.sqrt(20 * 25 / 45)
    apart = integrate.quad(
        lambda effect: stats.nct.pdf(t, df, effect * size) * stats.cauchy.pdf(effect, 0, 0.5**0.5),
        -2,
        4,
    )[0]
    printed = said(arms(old, new))
    assert f"The data are {apart / stats.t.pdf(t, df):.1f} times as likely with two" in printed


def test_the_factor_counts_units_and_not_their_rows():
    users = arms(normal(12), normal(12, 10.5)).assign(user=range(24))
    rows = pd.concat([users] * 9, ignore_index=True)
    by_user, by_row = (
        pc.compare(each, by="arm", value="x", details=True).bayes_factor_same
        for each in (users, rows)
    )
    assert by_row == pytest.approx(by_user, rel=0.05)
    assert "little evidence either way" in said(rows)


def test_no_factor_is_printed_that_rests_on_another_design():
    assert "no Bayes factor is given" in said(arms(normal(500), normal(20, 11.5, 5)))
    rows = arms(normal(200), normal(200, 11)).sample(frac=1, random_state=0)
    assert "Bayes factor" in said(rows)
    assert "Bayes factor" not in said(rows.assign(day=np.arange(400) % 4), over="day")
    assert "Bayes factor" not in said(rows.assign(visits=2), per="visits")
    with pytest.warns(pc.PseudocountWarning, match="mismatch"):
        assert "Bayes factor" not in said(rows, split="old=9,new=1")


def test_a_factor_that_leans_against_the_decision_is_explained():
    assert "expects a larger difference" in said(arms(normal(5000), normal(5000, 10.045)))
