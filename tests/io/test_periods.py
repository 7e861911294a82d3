from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from commanding import answer, warns, written
from period_spellings import ALL, name_of, series

import pseudocount as pc
from pseudocount.errors import noted
from pseudocount.io.dates import DAY
from pseudocount.io.periods import read_periods


def read(labels, date_format=None):
    with noted([]) as notes:
        return read_periods(labels, "t", date_format), notes


def days(form, count, start=date(2024, 1, 1)):
    return [f"{start + timedelta(day):{form}}" for day in range(count)]


def months(form, count):
    return [f"{date(2024 + at // 12, at % 12 + 1, 1):{form}}" for at in range(count)]


@pytest.mark.parametrize("case", ALL, ids=name_of)
def test_a_series_in_time_order_is_read_in_that_order_or_refused(case):
    rng, refusals = np.random.default_rng(ALL.index(case)), []
    for _ in range(8):
        labels, _ = series(rng, *case)
        try:
            assert read(labels)[0].places.tolist() == list(range(len(labels))), labels
        except pc.InputError as error:
            refusals.append(error.option)
    assert refusals in ([], ["date_format"])


@pytest.mark.parametrize("case", ALL, ids=name_of)
def test_a_series_reversed_or_shuffled_is_never_misordered_in_silence(case):
    rng = np.random.default_rng(1000 + ALL.index(case))
    labels, _ = series(rng, *case)
    for order in np.arange(len(labels))[::-1], rng.permutation(len(labels)):
        try:
            periods, notes = read([labels[at] for at in order])
        except pc.InputError:
            continue
        assert len(set(periods.places)) == len(labels)
        assert notes or periods.places.tolist() == order.tolist(), labels


def test_labels_without_a_year_start_after_their_longest_gap():
    assert read(["31 Dec", "2 Jan", "30 Dec", "1 Jan"])[0].places.tolist() == [1, 3, 0, 2]


def test_a_file_that_may_be_sorted_across_new_year_keeps_its_order_with_a_note():
    for labels in ["1 Jan", "2 Jan", "30 Dec", "31 Dec"], ["W01", "W02", "W51", "W52"]:
        periods, notes = read(labels)
        assert periods.places.tolist() == [0, 1, 2, 3]
        assert f"{labels[2]!r} is taken to come long after" in notes[0]


@pytest.mark.parametrize(
    "labels",
    [
        ["-1", "2", "10"],
        ["0.25", "0.5", "0.75"],
        ["2025-12-31", "2026-01-02", "2026-01-10"],
        ["2025-12-31 09:00:00", "2025-12-31 10:00:00", "2026-01-01 00:00:00"],
        ["31.12.2025", "02.01.2026", "10.01.2026"],
        ["12/31/25", "1/2/26", "1/10/26"],
        ["30 Apr 2026", "2 May 2026", "1 Aug 2026"],
        ["Dec 2025", "Jan 2026", "Apr 2026"],
        ["February", "March", "April"],
        ["Week 2", "week 9", "Week 10"],
        ["Q4 2025", "Q1 2026", "Q2 2026"],
        ["Q4 FY25", "Q1 FY26", "Q2 FY26"],
        ["v1.9", "v1.10", "v2.0"],
        ["11:30 AM", "12:30 PM", "1:30 PM"],
        ["9007199254740992", "9007199254740993", "9007199254740994"],
    ],
    ids=lambda labels: labels[0],
)
def test_periods_are_put_in_order(labels):
    with noted([]):
        assert read_periods([labels[2], labels[0], labels[1]], "day").firsts.tolist() == [1, 2, 0]


def test_a_day_that_could_be_the_month_is_asked_about():
    labels = ["01/02/2026", "02/01/2026"]
    with pytest.raises(pc.InputError, match=r"'01/02/2026' could be day, month.*date_format="):
        read(labels)
    assert read(labels, "%d/%m/%Y")[0].places.tolist() == [1, 0]
    assert read(labels, "%m/%d/%Y")[0].places.tolist() == [0, 1]


def test_the_order_of_the_file_chooses_the_reading():
    one_way = ["05/01/2024", "03/02/2024", "09/02/2024", "04/08/2024"]
    other_way = [one_way[at] for at in (1, 3, 0, 2)]
    for labels, first in (one_way, "2024-01-05"), (other_way, "2024-03-02"):
        periods, notes = read(labels)
        assert periods.places.tolist() == [0, 1, 2, 3]
        assert periods.times[0] == np.datetime64(first, "s").astype(float)
        assert not notes


def test_of_two_readings_in_order_the_regular_one_is_taken():
    assert np.diff(read(months("%d/%m/%Y", 24))[0].times).min() == 28 * DAY
    assert np.diff(read(months("%m/%d/%Y", 24))[0].times).min() == 28 * DAY


def test_readings_that_agree_only_on_the_order_give_no_times():
    periods, notes = read(months("%d/%m/%Y", 12))
    assert periods.places.tolist() == list(range(12))
    assert (periods.times, periods.dated, notes) == (None, False, [])


def test_dates_sorted_as_text_are_not_taken_to_be_in_order():
    with pytest.raises(pc.InputError, match="could be year, month, day; or day, month, year"):
        read(sorted(days("%d/%m/%y", 90)))


def test_a_guess_that_reorders_is_named_and_a_certainty_is_not():
    labels = months("%b-%y", 24)
    periods, notes = read(sorted(labels))
    assert [sorted(labels)[at] for at in periods.firsts] == labels
    assert notes == [
        "Column 't' was read as month, year, and put in order from 'Jan-24' to 'Dec-25'."
    ]
    assert not read(days("%d %b %Y", 40)[::-1])[1]


def test_an_arm_that_starts_late_does_not_start_the_series():
    for labels in days("%d/%m", 20), [f"week {at}" for at in range(1, 21)]:
        assert read(labels[5:] + labels[:5])[0].places.tolist() == [*range(5, 20), *range(5)]


@pytest.mark.parametrize("text", ["51 52 1 2", "10 11 12 01", "22 23 0 1 2", "364 365 1 2"])
def test_numbers_that_come_round_a_calendar_keep_the_order_of_the_file(text):
    periods, notes = read(labels := text.split())
    assert periods.places.tolist() == list(range(len(labels)))
    assert "start again at" in notes[0]


@pytest.mark.parametrize(
    "labels",
    [
        ["4", "5", "6", "7", "8", "9", "10", "11", "12", "1", "2", "3"],
        ["71", "72", "1", "2"],
        [str(day) for day in (*range(1105, 1121), *range(1101, 1105))],
        [str(day) for start in (300, 200, 100) for day in range(start, start + 10)],
    ],
)
def test_numbers_that_may_start_again_are_sorted_with_a_note(labels):
    periods, notes = read(labels)
    assert [labels[at] for at in periods.firsts] == sorted(labels, key=int)
    assert "never start again" in notes[0]


@pytest.mark.parametrize(
    ("labels", "later"),
    [
        ([f"M{month:02}" for month in (7, 8, 9, 10, 11, 12, 1)], "M07"),
        ([f"W{week % 52 + 1:02}" for week in range(40, 70)], "W41"),
        ([str(week % 52 + 1) for week in range(48, 62)], "49"),
        ([f"{hour % 24:02}:00" for hour in range(14, 34)], "14:00"),
        (days("%m/%d", 300, date(2025, 6, 1)), "06/01"),
    ],
)
def test_a_series_that_was_sorted_as_text_across_new_year_is_named(labels, later):
    assert any(f"{later!r} is taken to come long after" in note for note in read(sorted(labels))[1])


@pytest.mark.parametrize(
    "labels",
    [
        days("%m%d", 30, date(2025, 12, 19)),
        days("%d%m", 45, date(2025, 7, 13)),
        months("%m%y", 30),
        ["2300", "2330", "0000", "0030"],
        [f"{year}{month}" for year in (2024, 2025) for month in range(1, 13)],
        days("%V.%G", 100, date(2025, 11, 3))[::7],
    ],
)
def test_dates_that_look_like_numbers_keep_their_order(labels):
    for step in 1, -1:
        periods, notes = read(labels[::step])
        assert periods.places.tolist() == list(range(len(labels)))[::step]
        assert f"from {labels[0]!r} to {labels[-1]!r}" in notes[0]


def test_uneven_numbers_in_order_get_no_note():
    for text in "1 2 3 7 14 30", "0 1 7 30 90 365", "1 2 3 4 6 7 8 9 10 11 12":
        assert not read(text.split())[1]


@pytest.mark.parametrize(
    "labels",
    [
        ["2024-W51", "2024-W52", "2024-W01"],
        ["1.1.10", "1.1.11", "1.2.10", "1.10.10"],
    ],
    ids=lambda labels: labels[0],
)
def test_labels_that_pass_for_others_are_not_reordered_in_silence(labels):
    assert "put in order from" in read(labels)[1][0]


def test_only_spellings_of_one_moment_merge():
    same = ["2024-03-01 12:00+01:00", "2024-03-01T11:00Z", "2024-03-01 06:00 EST"]
    assert read(same)[0].places.tolist() == [0, 0, 0]
    for labels in (
        ["2024-11-03 01:30 EDT", "2024-11-03 01:30 EST"],
        ["2024-03-01 12:00:00.000000001", "2024-03-01 12:00:00.000000002"],
        ["2024-W52", "2024-W53", "2025-W01"],
        ["1.1", "1.10"],
        ["Mon 1 Jan", "Tue 2 Jan", "Wed 1 Jan"],
        ["0024-01-01", "2024-01-01"],
    ):
        assert read(labels)[0].places.tolist() == list(range(len(labels)))


def test_typed_times_in_a_zone_stay_apart_across_midnight_and_a_change_of_clocks():
    hours = [datetime(2024, 10, 26, tzinfo=UTC) + timedelta(hours=at) for at in range(72)]
    times = pa.array(hours, pa.timestamp("s", str(ZoneInfo("Europe/Berlin"))))
    found = pc.changes(pa.table({"t": times, "n": [5] * 72}), over="t", events="n", details=True)
    assert len(found.periods) == 72


def test_what_is_known_of_the_times():
    dated, yearless, numbered, words = (
        read(labels)[0]
        for labels in (["19700102", "19700104"], ["31 Dec", "2 Jan"], ["W3", "W5"], ["a", "b"])
    )
    assert (dated.times.tolist(), dated.dated) == ([DAY, 3 * DAY], True)
    assert (np.ptp(yearless.times), yearless.in_seconds, yearless.dated) == (2 * DAY, True, False)
    assert (numbered.times.tolist(), numbered.in_seconds) == ([3, 5], False)
    assert words.times is None


def test_words_keep_their_order_with_a_note():
    with warns("order of the rows"):
        assert read_periods(["launch", "after"], "phase").firsts.tolist() == [0, 1]
    assert "'soon' is not like the rest" in read([*days("%F", 9), "soon"])[1][0]


def test_the_command_takes_a_format(tmp_path):
    labels = days("%d|%m|%Y", 20)
    rows = [f"{label},{5 + 20 * (at >= 12)}\n" for at, label in enumerate(labels)]
    path = written(tmp_path / "a.csv", "t,n\n" + "".join(rows[::2] + rows[1::2]))
    words = "changes", path, "--over", "t", "--events", "n", "--date-format"
    assert [each["period"] for each in answer(*words, "%d|%m|%Y")["changes"]] == [labels[12]]
    with pytest.raises(pc.InputError, match=r"'13\|01\|2024' does not fit"):
        answer(*words, "%m|%d|%Y")


@pytest.mark.parametrize(
    "labels",
    [
        ["2023", "2024", "2023 Q1", "2023 Q2", "2023 JAN", "2023 FEB"],
        ["2024-01", "2024-02", "2024-03", "2024-Q1"],
        ["Jan 2024", "Feb 2024", "Mar 2024", "2024"],
        ["2023", "2024", "202401", "202402"],
        ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01"],
    ],
)
def test_periods_of_mixed_length_are_refused(labels):
    with pytest.raises(pc.InputError, match=r"periods of different lengths.* with where="):
        read(labels)


@pytest.mark.parametrize(
    "labels", [["1999", "2000", "2001"], ["5", "2024", "202401"], ["2024-01-01", "2 Jan 2024"]]
)
def test_numbers_and_mixed_spellings_are_not_mixed_lengths(labels):
    assert read(labels)[0].firsts.tolist() == list(range(len(labels)))
