"""What the sentences, the warnings and the page say of a result."""

import warnings

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc

DAYS = pd.date_range("2025-01-01", periods=60)
RATE = {"over": "day", "successes": "k", "trials": "n"}


def shop(rate=0.2, at="a", seed=0):
    orders = np.random.default_rng(seed).binomial(1000, rate, len(DAYS))
    return pd.DataFrame({"day": DAYS, "k": orders, "n": 1000, "at": at})


def page_of(found, folder):
    found.save_report(folder / "page.html")
    return (folder / "page.html").read_text()


@pytest.mark.parametrize("by", [None, "at"])
def test_a_sum_of_successes_is_no_percentage(by, tmp_path):
    rows = shop(np.repeat([0.2, 0.1], 30))
    found = pc.changes(rows, take="sum", by=by, ahead=1, details=True, **RATE)
    page = page_of(found, tmp_path)
    assert f">{found.changes.before[0]:.1f}<" in page
    assert "k / n" not in page
    assert "%" not in found.plot().axes[0].yaxis.get_major_formatter()(100)


def test_a_segments_rows_are_no_percentage(tmp_path):
    rows = pd.concat([shop(), shop(at="b", seed=1)[:30]])
    page = page_of(pc.changes(rows, within="at", details=True, **RATE), tmp_path)
    assert 'data-heading="before">1.00<' in page


@pytest.mark.parametrize("by", [None, "at"])
def test_the_page_and_the_notes_repeat_every_warning(by, tmp_path):
    rows = pd.concat([shop(), shop(at="b")[:2], shop()[:1].assign(day=pd.Timestamp(0))])
    with pytest.warns(pc.PseudocountWarning) as caught:
        found = pc.changes(rows[2:], by=by, as_of="2025-02-20", details=True, **RATE)
    said = [str(each.message) for each in caught]
    assert len(said) == (3 if by else 2)
    assert found.notes[: len(said)] == said
    assert page_of(found, tmp_path).count("<b>Caution.</b>") == len(said)


@pytest.mark.parametrize("blanks", [0, 2])
def test_only_missing_cells_are_called_so(blanks):
    rows = pd.concat([shop(), shop()[:1].assign(day=pd.Timestamp(0))], ignore_index=True)
    rows["n"] = rows.n.mask(rows.index < blanks)
    with warnings.catch_warnings(record=True, action="always") as caught:
        pc.changes(rows, as_of="2025-02-20", **RATE)
    said = [str(each.message) for each in caught if "missing cells" in str(each.message)]
    assert said == ([f"Left out {blanks} rows for missing cells."] if blanks else [])


def test_a_series_too_short_to_cut_is_not_called_unchanged():
    rows = shop(np.where(np.arange(60) < 3, 0.2, 0.8))
    with pytest.warns(pc.PseudocountWarning, match="unusually high"):
        sentence = pc.changes(rows[:5], details=True, **RATE).sentence
    assert sentence.endswith("It takes 6 days to show a change.")
    assert "no change" not in sentence
    assert len(pc.changes(rows[:6], **RATE)) == 1
    found = pc.changes(pd.concat([shop(), shop(at="b")[-5:]]), by="at", details=True, **RATE)
    assert found.notes == ["There are too few periods to show a change in b."]


def test_a_watchlist_denies_neither_a_recovery_nor_a_hidden_change():
    recovered = shop(np.repeat([0.2, 0.001, 0.2], [50, 9, 1]))
    found = pc.changes(recovered, by="at", as_of="2025-03-02", details=True, **RATE)
    assert found.series[0]["latest"]["unusual"]
    assert found.sentence.endswith("passes the check in all of them.")
    rows = shop(np.repeat([0.2, 0.24], 30))
    found = pc.changes(rows, by="at", min_change="50%", details=True, **RATE)
    assert "none changed by 50% or more" in found.sentence


@pytest.mark.parametrize(("ahead", "is_cut"), [(10, False), (11, True)])
def test_a_forecast_that_is_cut_short_says_so(ahead, is_cut):
    found = pc.changes(shop(), ahead=ahead, details=True, **RATE)
    assert ("shows only 10 rows" in repr(found)) == is_cut
