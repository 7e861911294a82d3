"""`drift`: few false alarms, real moves named, and trivial ones ignored."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

import pseudocount as pc
from calibration.commands.drift import bursty_texts, table
from pseudocount.classify.assessment.drift.two_samples import distance, log_bayes_factor
from pseudocount.classify.assessment.drift.units import UnitsMonitor
from pseudocount.classify.prediction.settings import TableSample

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def by_column(found):
    columns = found.columns
    return {
        name: {field: cells[at] for field, cells in columns.items()}
        for at, name in enumerate(columns["column"])
    }


def loans(rng, rows, high=0.5):
    label = rng.random(rows) < high
    return {
        "score": rng.normal(2.5 * label, 1),
        "income": rng.normal(50, 10, rows),
        "age": rng.normal(40, 5, rows),
        "debt": rng.normal(0, 1, rows),
        "purpose": rng.choice(["car", "home"], rows).tolist(),
        "label": np.where(label, "high", "low").tolist(),
    }


def test_the_bayes_factor_averages_one_under_one_distribution():
    totals = np.array([6, 9, 7])
    draws = np.array([each for each in product(range(6), repeat=3) if sum(each) == 5])
    chances = stats.multivariate_hypergeom.pmf(draws, totals, 5)
    assert chances @ np.exp(log_bayes_factor(totals - draws, draws)) == pytest.approx(1)


def test_the_distance_is_scipys_less_the_part_due_to_chance():
    p, q = np.array([0.2, 0.3, 0.5]), np.array([0.4, 0.4, 0.2])
    assert distance(1e9 * p, 1e9 * q) == pytest.approx(jensenshannon(p, q, 2))
    assert distance(20 * p, 20 * q) < 0.8 * jensenshannon(p, q, 2)


@pytest.mark.parametrize("data", [lambda rng, rows: table(rng, rows, 30), bursty_texts])
@pytest.mark.long
def test_a_fresh_sample_is_seldom_flagged(rng, data):
    flagged = 0
    for _ in range(20):
        rows = data(rng, 150)
        options = {"text": "text", "model": "multinomial"} if "text" in rows else {"model": "plain"}
        flagged += pc.drift(pc.train(rows, **options), data(rng, 150), min_distance=0).drifted
    assert flagged <= 1


def test_each_kind_of_move_is_named(rng):
    model = pc.train(loans(rng, 1000))
    new = loans(rng, 1000)
    new["income"][:50] = -999
    new["age"] = 40 + 2 * (new["age"] - 40)
    new["debt"][:200] = np.nan
    new["purpose"][:100] = ["boat"] * 100
    found = by_column(pc.drift(model, new))
    assert {name for name in found if not found[name]["drifted"]} == {"score"}
    assert found["income"]["direction"] == "lower"
    assert found["income"]["after"] == -999
    assert 50 <= found["income"]["out_of_range"] < 60
    assert found["age"]["direction"] == "wider"
    assert (found["debt"]["value"], found["debt"]["missing"]) == ("(missing)", 200)
    assert (found["purpose"]["value"], found["purpose"]["new"]) == ("boat", 100)


def test_a_sure_but_trivial_difference_is_ignored(rng):
    model = pc.train(loans(rng, 30_000), model="plain")
    new = loans(rng, 30_000)
    new["income"] += 1
    assert not pc.drift(model, new).drifted
    assert by_column(pc.drift(model, new, min_distance=0))["income"]["drifted"]


def test_the_shares_follow_a_new_mix_further_than_the_mean_prediction(rng):
    found = pc.drift(pc.train(loans(rng, 2000), model="plain"), loans(rng, 2000, high=0.1))
    assert found.classes["share"] == pytest.approx([0.1, 0.9], abs=0.03)


def test_no_shares_are_given_if_no_mix_of_classes_explains_the_drift(rng):
    new = loans(rng, 1000, high=0.1)
    new["income"] += 10
    found = pc.drift(pc.train(loans(rng, 1000), model="plain"), new)
    assert found.classes["share"] == [None, None]
    assert "shares are not estimated" in found._repr_html_()
    assert "Estimated shares" not in found._repr_html_()
    titles = [panel.get_title("left") for panel in found.figure().axes]
    assert sorted(titles[1:]) == ["income", "score"]


def test_words_that_move_with_the_mix_of_classes_keep_the_shares(rng):
    def rows(share, extra=""):
        labels = np.where(rng.random(1000) < share, "refund", "parcel").tolist()
        texts = [f"{each if rng.random() < 0.8 else ''} w{rng.integers(30)}" for each in labels]
        return {"text": [f"{each} {extra}" for each in texts], "label": labels}

    model = pc.train(rows(0.5), text="text", model="multinomial")
    found = pc.drift(model, rows(0.85))
    assert found.drifted
    assert found.classes["share"] == pytest.approx([0.15, 0.85], abs=0.04)
    assert pc.drift(model, rows(0.85, "outage")).classes["share"] == [None, None]


def test_a_moved_column_is_drawn_before_and_after():
    def rows(age, day):
        days = [f"2026-{day}-{1 + at % 28:02}" for at in range(200)]
        return {"age": age, "day": days, "label": ["a", "b"] * 100}

    before, after = np.arange(200.0) % 100, np.append(np.arange(150.0) % 75 + 60, [np.nan] * 50)
    found = pc.drift(pc.train(rows(before, "03"), model="plain", numeric="age"), rows(after, "01"))
    bars = {}
    for panel in found.figure().axes[1:]:
        names = [each.get_text() for each in panel.get_yticklabels()]
        widths = np.reshape([each.get_width() for each in panel.patches], (2, -1))
        assert widths.sum(axis=1) == pytest.approx([1, 1])
        bars |= zip(names, widths.T.tolist(), strict=True)
    assert bars["59 to 79"] == [np.mean((each > 59) & (each <= 79)) for each in (before, after)]
    assert bars["over 98"] == [np.mean(each > 98) for each in (before, after)]
    assert bars["(missing)"] == [0, 0.25]
    assert bars["before 2026-03-01"] == [0, 1]


def test_a_new_word_is_named_and_one_long_burst_is_not(rng, tmp_path):
    model = pc.train(bursty_texts(rng, 400), text="text", model="multinomial")
    texts = bursty_texts(rng, 400)["text"]
    texts = [f"{text} outage" for text in texts[:40]] + texts[40:] + ["sale " * 500]
    found = pc.drift(model, texts, report=tmp_path / "drift.html")
    assert list(map(str, found.words["word"])) == ["outage"]
    assert "outage" in (tmp_path / "drift.html").read_text()


def test_rows_with_several_labels_count_once(rng):
    def rows(count):
        tags = [["a", "b", "c"] if each else [] for each in rng.random(count) < 0.3]
        texts = [f"{'red' if each else 'blue'} sky w{rng.integers(10**6)}" for each in tags]
        return {"text": texts, "label": tags}

    found = pc.drift(pc.train(rows(600), text="text"), rows(600))
    assert not found.drifted
    assert found.classes["share"] == pytest.approx([0.3] * 3, abs=0.06)


def test_long_texts_having_more_labels_is_no_drift():
    tags = [["a", "b"] if at % 2 else [] for at in range(600)]
    texts = [
        f"{'hello' * (at % 7 > 0)} w{at} {'red sky at night' * bool(each)}"
        for at, each in enumerate(tags)
    ]
    model = pc.train({"text": texts, "label": tags}, text="text")
    assert not pc.drift(model, texts, min_distance=0).drifted
    assert pc.drift(model, texts[::2]).drifted


def test_numbers_outside_the_training_range_are_not_known(rng):
    rows = loans(rng, 200)
    rows["income"][0] = -2000  # one stray value does not make all above it usual
    model = pc.train(rows, model="plain")
    new = {name: cells[:3] for name, cells in loans(rng, 3).items()}
    new |= {"income": [50, -999, 2e9], "age": [40] * 3, "debt": [0] * 3, "score": [1] * 3}
    with pytest.warns(pc.PseudocountWarning, match="'income' has numbers outside"):
        assert pc.predict(model, new, known=True)["known"] == [1, 0.8, 0.8]


@pytest.mark.parametrize("nudge", [lambda x: x + 0.002, lambda x: x * 0.99])
def test_a_tiny_move_of_tied_numbers_is_next_to_no_distance(rng, nudge):
    def rows(move):
        tier, spend = rng.choice([0.1, 0.2, 0.3, 0.5], 600), rng.exponential(size=600)
        spend[rng.random(600) < 0.7] = 0
        return {"tier": move(tier), "spend": move(spend), "label": rng.integers(2, size=600)}

    model = pc.train(rows(lambda x: x), model="plain")
    assert max(pc.drift(model, rows(nudge)).columns["distance"]) < 0.1
    assert by_column(pc.drift(model, rows(lambda x: x + 0.08)))["tier"]["drifted"]


def test_later_dates_are_no_drift_but_earlier_and_lost_ones_are(rng):
    def days(first, span):
        return (np.datetime64(first) + rng.integers(span, size=200)).astype(str).tolist()

    model = pc.train({"day": days("2024-01-01", 300), "label": ["a", "b"] * 100}, model="plain")
    for later in days("2025-03-01", 1), days("2024-10-01", 60):
        found = by_column(pc.drift(model, {"day": later}))["day"]
        assert (found["drifted"], found["out_of_range"]) == (False, 0)
    for odd, direction in ("1970-01-01", "earlier"), (None, "more"), ("soon", "more"):
        found = by_column(pc.drift(model, {"day": [odd] * 40 + later[40:]}))["day"]
        assert (found["drifted"], found["direction"]) == (True, direction)
    assert pc.drift(model, {"day": days("2024-01-01", 30)}).drifted


def visits(rng, sizes, shift=0):
    """Each customer has an age and a favourite word."""
    return {
        "customer": np.repeat(rng.integers(10**9, size=len(sizes)), sizes),
        "age": np.repeat(rng.normal(shift, 1, len(sizes)), sizes),
        "text": np.repeat(rng.choice(list("abcdef"), len(sizes)), sizes).tolist(),
        "label": rng.choice(["a", "b"], sum(sizes)).tolist(),
    }


@pytest.mark.parametrize("options", [{}, {"text": "text"}])
def test_many_rows_of_one_unit_count_as_one(rng, options):
    model = pc.train(visits(rng, [10] * 60), unit="customer", **options)
    for sizes in [10] * 60, [1] * 600, [300] + [1] * 300:
        assert not pc.drift(model, visits(rng, sizes)).drifted
    unnamed = visits(rng, [10] * 60)
    del unnamed["customer"]
    assert "count as 60." in pc.drift(model, unnamed).sentence
    assert pc.drift(model, visits(rng, [10] * 60, shift=2) | {"text": ["z"] * 600}).drifted


def test_the_size_of_units_is_estimated_from_a_sample_of_their_rows(rng, monkeypatch):
    monkeypatch.setattr(TableSample, "ROWS", 300)
    rows = visits(rng, [20] * 100) | {"age": rng.normal(size=2000)}
    model = pc.train(rows, unit="customer").model_
    assert model.sample_rows < 500
    assert UnitsMonitor(model).design_effects() == pytest.approx([20, 20], rel=0.2)
