from pathlib import Path

import pytest
from commanding import answer, by_group, run, written
from scipy import stats

import pseudocount as pc

CHECKOUT = Path(__file__).parents[2] / "examples/checkout.csv"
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
    assert "Bayes factor" not in shown
    assert "Beta(" not in shown


def test_an_improper_prior_has_no_bayes_factor(tmp_path):
    path = written(tmp_path / "faults.csv", "site,k,t\na,3,10\nb,9,12\n")
    flags = ["--by", "site", "--events", "k", "--exposure", "t", "--prior", "jeffreys"]
    assert answer("compare", path, *flags)["bayes_factor_same"] is None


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
        ("0/10 0/10 --prior 1e-10,1e-10", "too diffuse"),
        ("1/5 2/5 --min-lift 2", "meant as 2%"),
        ("1/5 2/5 --split 1,2,3", "a weight for each"),
        ("1/5 2/5 --over day", "go with a file"),
        ("1/5 2/5 --table trace", "needs --over"),
        ("1/5 2/5 --lift-prior 5", "such as 5%"),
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


def test_a_clear_win_is_called_one_and_nothing_says_otherwise():
    arms = "control=479/10539", "v1=553/9890", "v2=471/9571"
    shown, found = run("compare", *arms), answer("compare", *arms)
    assert shown.startswith("Choose v1. The success rate is 23% higher (7.4% to 41%) in v1")
    assert "for no difference" not in " ".join(shown.split())
    assert len(shown.splitlines()) <= 24
    assert [arm["decision"] for arm in found["arms"]] == [None, "better", "undecided"]
    assert found["arms"][1]["bayes_factor_no_lift"] < 0.1 < 1 < found["bayes_factor_same"]


def test_a_harm_is_named():
    arms = "control=95/10539", "v1=150/9890", "v2=91/9571", "--lower-is-better"
    assert "drop v1. The success rate is 68% higher" in answer("compare", *arms)["sentence"]


def test_a_lift_too_small_to_matter():
    arms = "500000/10000000", "502500/10000000"
    assert answer("compare", *arms)["arms"][1]["decision"] == "better"
    assert answer("compare", *arms, "--min-lift", "2%")["arms"][1]["decision"] == "same"


def test_a_sample_ratio_mismatch_leads_and_withholds_the_decision():
    arms = "500/10000", "700/10600"
    found = answer("compare", *arms, "--split", "equal")
    assert found["split"]["p_value"] == pytest.approx(stats.chisquare([10000, 10600]).pvalue)
    assert found["sentence"].startswith("Do not trust")
    assert found["arms"][1]["decision"] == "undecided"
    assert not answer("compare", *arms, "--split", "B=106,A=100")["split"]["mismatch"]
    with pytest.warns(pc.PseudocountWarning, match="split was read as.*--split"):
        assert answer("compare", "B=5/100", "A=47/900", "--split", "9,1")["split"]["mismatch"]


def test_rounds_played_are_not_independent_events(data):
    flags = data / "rates/cookie_cats.csv", "--by", "version", "--events", "sum_gamerounds"
    with pytest.warns(pc.PseudocountWarning, match="--cap"):
        found, naive = answer("compare", *flags), answer("compare", *flags, "--independent")
    for each, ends in (found, (-0.069, 0.027)), (naive, (-0.024, -0.020)):
        arm = each["arms"][1]
        assert (arm["lift_lower"], arm["lift_upper"]) == pytest.approx(ends, abs=5e-4)
    assert found["dispersion"] > 500
    assert naive["dispersion"] == 1


def test_the_mens_e_mail_lifts_visits(data):
    flags = "--by", "segment", "--outcome", "visit", "--control", "No E-Mail"
    found = answer("compare", data / "experiments/hillstrom.csv.gz", *flags)
    assert "72% higher (63% to 82%) in Mens E-Mail than in No E-Mail" in found["sentence"]


def test_asos_runs_from_its_summaries(data):
    flags = "--by arm --mean mean --sd sd --count users --within experiment"
    found = answer("compare", data / "experiments/asos.csv", *flags.split())
    assert len(found["segments"]) == 94
    assert 0.002 < found["lift_prior"]["sd"] < 0.02


@pytest.mark.slow
def test_a_scorecard_in_every_form(tmp_path):
    flags = "--by arm --outcome bought --value spend --guardrail load_ms --split equal --over day"
    words = "compare", CHECKOUT, *flags.split()
    found = answer(
        *words, "--minimise", "load_ms", "--within", "device", "--report", tmp_path / "a.html"
    )
    assert [each["metric"] for each in found["metrics"]] == ["bought", "spend", "load_ms"]
    assert found["split"]["mismatch"] is False
    assert "Do not ship new: it harms a guardrail." in found["sentence"]
    assert all(len(each["trace"]) == 14 for each in found["metrics"])
    assert "load_ms" in (tmp_path / "a.html").read_text()
    assert "Say which way is better" in answer(*words)["sentence"]
    assert run(*words, "--table", "trace", "--format", "csv").startswith("metric,period,group")


def test_a_control_that_is_not_first_gets_a_note():
    with pytest.warns(pc.PseudocountWarning, match="--control baseline"):
        assert answer("compare", "new=3/10", "baseline=2/10")["control"] == "new"


def test_a_mistyped_arm_among_pairs_lists_the_arms(tmp_path):
    rows = "".join(f"{arm},{i},{i * i + len(arm)}\n" for i in range(5) for arm in ("a", "bb"))
    path = written(tmp_path / "pairs.csv", f"arm,id,y\n{rows}b,7,1\n")
    with pytest.raises(pc.InputError, match=r"'bb' \(in 5\), 'b' \(in 1\)"):
        run("compare", path, "--by", "arm", "--value", "y", "--paired-by", "id")
