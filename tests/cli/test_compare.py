import pytest
from commanding import answer, by_group, run, written

import pseudocount as pc

SLEEP = ["--by", "group", "--value", "extra"]


def test_cookie_cats(data):
    flags = ["--by", "version", "--outcome", "retention_7"]
    found = answer("compare", data / "rates/cookie_cats.csv", *flags)
    old, new = found["arms"]
    assert (old["group"], new["group"]) == ("gate_30", "gate_40")
    assert new["prob_best"] == pytest.approx(0.000777339, abs=1e-9)
    assert old["expected_loss"] == pytest.approx(5.47813e-7, abs=1e-12)
    assert (new["lift_lower"], new["lift_upper"]) == pytest.approx((-0.068890, -0.016634), abs=1e-6)
    assert found["bayes_factor_same"] == pytest.approx(1.030638, abs=1e-6)
    typed = answer("compare", "gate_30=8502/44,700", "gate_40=8279/45489")
    assert typed["arms"] == found["arms"]


def test_sleep(data):
    found = answer("compare", data / "tables/sleep.csv", *SLEEP)
    assert 1 / found["bayes_factor_same"] == pytest.approx(1.265925, abs=1e-6)
    paired = answer("compare", data / "tables/sleep.csv", *SLEEP, "--paired-by", "ID")
    assert (paired["lift_kind"], paired["arms"][1]["lift"]) == ("difference", pytest.approx(1.58))


def test_three_arms():
    found = answer("compare", "100/1000", "120/1000", "135/1000", "--control", "B")
    best = [arm["prob_best"] for arm in found["arms"]]
    assert best == pytest.approx([0.00377895, 0.15661607, 0.83960498], abs=1e-8)
    assert by_group(found["arms"])["A"]["lift"] == pytest.approx(101 / 121 - 1)
    assert found["sentence"].startswith("No arm is clearly best")


def test_each_prior_tried_gives_its_factor_when_chosen():
    for tried in answer("compare", "12/300", "25/310")["sensitivity"]:
        prior = f"{tried['prior']['a']},{tried['prior']['b']}"
        found = answer("compare", "12/300", "25/310", "--prior", prior)
        assert found["bayes_factor_same"] == pytest.approx(tried["bayes_factor_same"])


def test_overwhelming_evidence_is_still_shown():
    shown = " ".join(run("compare", "100000/1000000", "200000/1000000").split())
    assert ">99.99%" in shown
    assert "e-8" in shown
    assert "very strong evidence for a difference" in shown


def test_an_improper_prior_has_no_bayes_factor(tmp_path):
    path = written(tmp_path / "faults.csv", "site,k,t\na,3,10\nb,9,12\n")
    flags = ["--by", "site", "--events", "k", "--exposure", "t", "--prior", "jeffreys"]
    assert answer("compare", path, *flags)["bayes_factor_same"] is None
    assert "no Bayes factor" in run("compare", path, *flags)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("9/5 1/5", "9/5 is impossible"),
        ("1/5", "two arms or more"),
        ("a=1/5 a=2/5", "different names"),
        ("1/5 2:5", "neither a file nor"),
        ("1/5 0/0", "'B' has no trials"),
        ("1/5 2/5 --control C", "--control 'C' is not an arm"),
        ("1/5 2/5 --prior auto", "`rates`"),
        ("1/5 2/5 --noise-sd 1", "goes with --value"),
        ("- --outcome won", "--by"),
    ],
)
def test_mistakes_are_named(words, message):
    with pytest.raises(pc.InputError, match=message):
        run("compare", *words.split())


@pytest.mark.parametrize(("arms", "message"), [(1, "only one arm"), (101, "the limit is 100")])
def test_too_few_or_too_many_arms(tmp_path, arms, message):
    path = written(tmp_path / "test.csv", "id,won\n" + "".join(f"{i},1\n" for i in range(arms)))
    with pytest.raises(pc.InputError, match=message):
        run("compare", path, "--by", "id", "--outcome", "won")
