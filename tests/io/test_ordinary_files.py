"""Cells as reports and exports write them: codes, percentages, blanks, brackets and UTF-16."""

import codecs
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from commanding import answer, by_group, warns, written

import pseudocount as pc
from pseudocount.io import streams

COUNTS = {"by": "ward", "successes": "falls", "trials": "stays"}


def wards(falls, stays=None):
    names = [f"w{number}" for number in range(len(falls))]
    return {"ward": names, "falls": falls, "stays": stays or [200] * len(falls)}


def stream(columns, rows):
    """The same table in batches of so many rows."""
    table = pa.table(columns)
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(rows))


def successes(data, **options):
    table = pa.table(pc.rates(data, **COUNTS, sort="input", details=True, **options).table)
    return dict(zip(table["group"].to_pylist(), table["successes"].to_pylist(), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("code", ["Withheld", "*", "..", "–", "N", "F", "秘匿", "n/a", "#DIV/0!"])
def test_among_numbers_a_cell_with_no_digit_is_missing_and_named(code):
    with pytest.warns(pc.PseudocountWarning) as notes:
        found = successes(wards([code, "7", f" {code} ", "9", "4"]))
    assert found == {"w1": 7, "w3": 9, "w4": 4}
    assert [str(note.message) for note in notes] == [
        f"In column 'falls', 2 cells with no digit are missing: {code!r} (2)."
    ]


@pytest.mark.parametrize("rows", [1, 3, 100])
def test_codes_are_counted_over_the_whole_table(rows):
    columns = wards(["low", "low", "x", "low", "low", "low", "7", "9", "4"])
    with warns(r"6 cells with no digit are missing: 'low' \(5\), 'x' \(1\)"):
        assert successes(stream(columns, rows)) == {"w6": 7, "w7": 9, "w8": 4}


def test_codes_are_counted_over_partitions():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(wards(["3", "low", "4", "5"] * 1000))
    with warns(r"'low' \(1,000\)"):
        assert pc.rates(dd.from_pandas(frame, npartitions=3), **COUNTS, details=True).rows == 3000


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        (["few", "few", "few"], "not a column of numbers: it has 0 numbers beside 'few'"),
        (["few", "some", "many", "few", "some", "3"], "not a column of numbers: it has 1 number"),
        (["3", "4", "5 or so"], "'5 or so' in column 'falls' is not a number"),
        (["3", "4", "yes"], "'yes' in column 'falls' is not a number"),
        (["y", "n", "1"], "'y' in column 'falls' is not a number"),
        (["3", "4", "∞"], "'∞' in column 'falls' is not a number"),
        (["3", "4", "inf"], "too large"),
        (["0.12", "0", "1"], "lies within 0 to 1"),
        ([0.12, 0.3, 0.25], "lies within 0 to 1"),
        (["12%", "140%", "5%"], "140% in column 'falls' is more than all the trials"),
        (["12", "1.204", "5"], "1.204 in column 'falls' is not a count"),
    ],
)
def test_what_is_no_column_of_counts_is_refused(cells, fault):
    with pytest.raises(pc.InputError, match=fault):
        successes(wards(cells))


def test_an_outcome_that_is_neither_yes_nor_no_is_not_passed_over():
    with pytest.raises(pc.InputError, match="'maybe'"):
        pc.rates({"won": ["yes", "no", "maybe", "no"]}, outcome="won")


@pytest.mark.slow
@pytest.mark.parametrize("x", ["dose", ["dose", "age"]])
def test_curves_leave_codes_out(x):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 3)).round(2), columns=["dose", "age", "pulse"])
    coded = frame.astype(str)
    coded.loc[[0, 5], "dose"], coded.loc[9, "pulse"] = "Refused", "NR"
    with warns(r"'Refused' \(2\)"), warns(r"'NR' \(1\)"):
        found = pc.curve(coded, x=x, y="pulse", details=True)
    expected = pc.curve(frame.drop([0, 5, 9]), x=x, y="pulse", details=True)
    pd.testing.assert_frame_equal(found.table, expected.table)
    with warns("'Refused'"):
        assert found.predict(coded[:2])["mean"].isna().tolist() == [True, False]


def coded_scores(share):
    scores = np.random.default_rng(0).normal(size=200).round(2)
    cells = np.where(np.arange(200) % 10 < 10 * share, "Withheld", scores.astype(str))
    return pd.DataFrame({"score": cells}), np.where(scores > 0, "pass", "fail")


def test_a_classifier_reads_numbers_among_codes():
    with warns(r"80 cells .*'Withheld' \(80\)"):
        model = pc.TableClassifier().fit(*coded_scores(0.4))
    assert model.model_.column_types()["score"] == ("numeric", 80)
    assert model.predict(pd.DataFrame({"score": [-1.2345, 1.2345]})).tolist() == ["fail", "pass"]


def test_to_a_classifier_a_column_of_mostly_words_is_a_category():
    model = pc.TableClassifier().fit(*coded_scores(0.6))
    assert model.model_.column_types()["score"] == ("categorical", 0)
    with warns("'Withheld'"):
        model = pc.TableClassifier(numeric=["score"]).fit(*coded_scores(0.6))
    assert model.model_.column_types()["score"] == ("numeric", 120)
    with pytest.raises(pc.InputError, match="'Withheld', and no number"):
        pc.TableClassifier(numeric=["score"]).fit(*coded_scores(1))


def test_a_percentage_is_that_share_of_the_trials():
    found = successes(wards(["25%", "12.5 %", "100%", "0", "0.5%"], [40, 80, 7, 9, 300]))
    assert list(found.values()) == pytest.approx([10, 10, 7, 0, 1.5])
    with pytest.raises(pc.InputError, match="100% in column 'stays' is not a count"):
        successes(wards([0, 1], ["100%", "100%"]))
    with pytest.raises(pc.InputError, match="250% in column 'falls' is not a count"):
        pc.rates(wards(["250%", "100%"]), by="ward", events="falls")


@pytest.mark.parametrize("rows", [1, 100])
def test_successes_may_be_fractions(rows):
    with warns("fractions, such as 0.25"):
        found = pc.rates(
            stream(wards([0.25, 12.5], [10, 50]), rows), **COUNTS, prior="uniform", sort="input"
        )
    assert found["mean"].to_pylist() == pytest.approx([1.25 / 12, 13.5 / 52])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("flags", [[], ["--encoding", "cp1252"]])
def test_a_byte_order_mark_settles_the_encoding(tmp_path, monkeypatch, encoding, flags):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 101)
    path = tmp_path / "export.csv"
    path.write_bytes(("\ufeffcity\twon\r\n" + "Łódź\t1\r\n東京🗼\t0\r\n" * 20).encode(encoding))
    found = by_group(answer("rates", path, "--by", "city", "--outcome", "won", *flags)["groups"])
    assert {name: row["successes"] for name, row in found.items()} == {"Łódź": 20, "東京🗼": 0}


def test_without_a_mark_no_encoding_is_guessed(tmp_path):
    path = tmp_path / "export.csv"
    path.write_bytes("city,won\na,1\n".encode("utf-16").removeprefix(codecs.BOM_UTF16))
    with pytest.raises(pc.InputError, match="encoding"):
        pc.rates(path, outcome="won")


@pytest.mark.slow
@pytest.mark.parametrize("cells", [["3", "", "5", " "], [3, None, 5, None], [3, np.nan, 5, np.nan]])
def test_blanks_among_counts_without_zeros_need_a_fill(cells):
    with pytest.raises(pc.InputError, match=r"2 blanks and no zeros.*fill=0"):
        successes(wards(cells))
    assert successes(wards(cells), fill=0) == {"w0": 3, "w1": 0, "w2": 5, "w3": 0}
    assert successes(wards(cells), fill="skip") == {"w0": 3, "w2": 5}


def test_blanks_that_cannot_be_zeros_need_no_fill():
    assert successes(stream(wards([None, 3, 0]), 1)) == {"w1": 3, "w2": 0}
    assert successes(wards([3, None, None, 4], [9, None, 0, 9])) == {"w0": 3, "w3": 4}


def test_outcomes_that_mark_only_successes_need_a_fill():
    ticks = {"came": ["x", "", "x", ""]}
    with pytest.raises(pc.InputError, match="no zeros"):
        pc.rates(ticks, outcome="came", success="x")
    assert pc.rates(ticks, outcome="came", success="x", fill=0)["raw"] == [0.5]


def test_a_fill_is_for_blanks_and_dashes_but_not_for_codes():
    with warns("no digit"):
        found = successes(wards(["50%", "", "-", "NA", "Withheld"]), fill=0)
    assert found == {"w0": 100, "w1": 0, "w2": 0, "w3": 0}
    found = pc.rates({"kg": ["1,5", "", "3,5"]}, value="kg", fill=2.5, decimal=",")
    assert found["raw"] == [2.5]
    with pytest.raises(pc.InputError, match="is a count, so"):
        successes(wards([3, None]), fill=2)


@pytest.mark.parametrize("options", [{}, {"every": "day"}])
def test_changes_fills_the_past_and_not_the_future(options):
    days = pd.date_range("2024-01-01", periods=30).strftime("%F").tolist()
    sales = [7, 9, 6, 8] * 5 + [None, 1] * 5
    sheet = {"day": [*days, "2150-01-01"], "sales": [*sales, None]}
    watch = {"over": "day", "events": "sales", "details": True}
    if options:
        sheet["day"][-1] = (pd.Timestamp.now() + pd.Timedelta(days=3)).strftime("%F")
    with pytest.raises(pc.InputError, match="5 blanks and no zeros"):
        pc.changes(sheet, **watch, **options)
    found = pc.changes(sheet, **watch, **options, fill=0)
    assert found.periods["raw"] == [each or 0 for each in sales]
    assert (found.rows, found.rows_left_out) == (30, 1)
    ready = {"day": sheet["day"][:20] + sheet["day"][-1:], "sales": [*sales[:20], None]}
    assert pc.changes(ready, **watch, **options).periods["raw"] == sales[:20]


def test_blanks_that_end_a_series_are_a_stop_and_others_need_a_fill():
    days = pd.date_range("2024-01-01", periods=30).strftime("%F").tolist()
    open_shop, closed_shop = [7, 9, 6] * 10, [7, 9, 6] * 8 + [None] * 6
    sheet = {"day": days * 2, "shop": ["a"] * 30 + ["b"] * 30, "sales": open_shop + closed_shop}
    watch = {"over": "day", "by": "shop", "events": "sales"}
    with pytest.raises(pc.UnusualPeriodError):
        pc.changes(sheet, **watch, check=True, as_of="2024-01-31")
    sheet["sales"][-1] = 8
    with pytest.raises(pc.InputError, match="5 blanks and no zeros"):
        pc.changes(sheet, **watch)


@pytest.mark.filterwarnings("ignore:Column .week.")
def test_changes_names_codes():
    with warns(r"'Closed' \(1\)"):
        found = pc.changes(
            {"week": list(range(12)), "n": ["5", "Closed", *"4657564657"]},
            over="week",
            events="n",
            details=True,
        )
    assert (found.rows, found.rows_left_out) == (11, 1)


@pytest.mark.parametrize(
    "columns", [{"events": "n", "exposure": "km"}, {"value": "n", "per": "km"}]
)
def test_a_sum_does_not_ignore_a_divisor(columns):
    trips = {"week": range(12), "n": [3, 4] * 6, "km": [10, 20] * 6}
    with pytest.raises(pc.InputError, match=f"no use for {list(columns)[1]}="):
        pc.changes(trips, over="week", take="sum", **columns)


@pytest.mark.parametrize(
    "cell", ["($12.50)", "(12.50)", "$ (12.50)", "( £12.50 )", "(12.50 €)", "(12.50) €", "(1250%)"]
)
def test_brackets_make_a_negative_even_in_the_first_row(tmp_path, cell):
    rows = f"shop,profit\nlone,{cell}\n" + "".join(f"s{n % 2},{n}.25\n" for n in range(8))
    found = answer("rates", written(tmp_path / "a.csv", rows), "--by", "shop", "--value", "profit")
    assert by_group(found["groups"])["lone"]["raw"] == -12.5


def test_a_negative_mean_is_not_shrunk_by_minus_zero():
    found = pc.rates({"profit": ["($4)", "($7)", "($1)"]}, value="profit")
    assert (found["raw"], np.signbit(found["shrinkage"][0])) == ([-4], False)


@pytest.mark.parametrize("second", ["(1),(2)", ",($000)", ",(000)"])
def test_brackets_in_a_header_make_no_negative(tmp_path, second):
    rows = f"shop,profit\n{second}\n" + "".join(f"s{n % 2},{n}\n" for n in range(8))
    with warns("header"):
        found = pc.rates(written(tmp_path / "a.csv", rows), value="profit")
    assert found["raw"].to_pylist() == [3.5]


def lifetimes(event, censored):
    days = np.random.default_rng(0).exponential(np.resize([30, 45], 200)).round() + 1
    status = [event if each < 60 else censored for each in days]
    return {"arm": ["a", "b"] * 100, "days": np.minimum(days, 60), "status": status}


LIFETIMES = {"by": "arm", "duration": "days", "observed": "status"}


@pytest.mark.parametrize(
    ("event", "censored", "success"),
    [(1, None, None), ("yes", "", None), (2, 1, 2), ("d", "", "D"), (0, None, 0)],
)
def test_events_may_be_marked_in_other_ways(event, censored, success):
    users = lifetimes(event, censored)
    with warnings.catch_warnings(action="ignore"):
        found = pc.compare(users, **LIFETIMES, success=success)
    # Nobody is censored before the horizon, so the restricted mean is the plain one.
    assert found["mean"] == pytest.approx([users["days"][arm::2].mean() for arm in (0, 1)])


def test_a_blank_status_beside_zeros_is_unknown():
    users = lifetimes(1, 0)
    users["status"][0] = None
    assert pc.compare(users, **LIFETIMES, details=True).rows_left_out == 1
    with pytest.raises(pc.InputError, match="No row has 3"):
        pc.compare(users, **LIFETIMES, success=3)


def test_blanks_are_never_censored_in_one_part_and_left_out_in_another():
    users = lifetimes(1, None)
    blanks = users["status"].count(None) - 1
    users["status"][users["status"].index(None)] = 0
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(pc.InputError, match="One part of column 'status'"):
            pc.compare(stream(users, 50), **LIFETIMES)
        for fill, left_out in (0, 0), ("skip", blanks):
            found = pc.compare(stream(users, 50), **LIFETIMES, fill=fill, details=True)
            assert found.rows_left_out == left_out


def test_compare_reads_codes_and_percentages():
    with warns(r"'Withheld' \(1\)"):
        found = pc.compare(wards(["20%", "Withheld", "30%"]), **COUNTS)
    assert found["successes"] == [40, 60]
