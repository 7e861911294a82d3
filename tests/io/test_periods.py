from contextlib import suppress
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


def refused(match):
    return pytest.raises(pc.InputError, match=match)


def days(form, count, start=date(2024, 1, 1)):
    return [f"{start + timedelta(day):{form}}" for day in range(count)]


def months(form, count):
    return [f"{date(2024 + at // 12, at % 12 + 1, 1):{form}}" for at in range(count)]


UNREAD = {
    *("Mon 14:00", "Mon 25", "Monday", "03月25日", "day 25/03", "25-31 Mar", "25/03-31/03"),
    *("FY24 Mar", "T1 24", "24/25", "T-64198", "64198 days ago", "Winter 2024", "25 Mar 14h"),
    *("25/03/2024 (Mon)", "2024-03-25/2024-03-31", "KW 13.2024", "Q4 2023/24"),
    "202413",  # in 2003 and 2004, these weeks are also days
}
"""Spellings that need a flag. So do weekdays, if they go round more than once."""


@pytest.mark.slow
@pytest.mark.parametrize("case", ALL, ids=name_of)
def test_a_series_in_time_order_is_read_in_that_order_or_refused(case):
    rng, refusals = np.random.default_rng(ALL.index(case)), []
    for _ in range(8):
        labels, _ = series(rng, *case)
        try:
            assert read(labels)[0].places.tolist() == list(range(len(labels))), labels
        except pc.InputError as error:
            refusals.append(error.option)
    assert set(refusals) <= {"date_format", "query"}
    assert len(refusals) <= 1 or name_of(case) in UNREAD


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["1 Jan", "2 Jan", "30 Dec", "31 Dec"], "'30 Dec' could come long after '2 Jan'"),
        (["W01", "W02", "W51", "W52"], "'W51' could come long after 'W02'"),
        ([str(month % 12 + 1) for month in range(3, 15)], "start again, as a fiscal year"),
        (["2024-W51", "2024-W52", "2024-W01"], "starts again within one year"),
        (["Mon 1 Jan", "Tue 2 Jan", "Wed 1 Jan"], "several years"),
        (["1.10", "1.11", "1.8", "1.9", "1.7"], "decimals or versions"),
        ([*days("%F", 9), "soon"], "'soon' is not a date like the rest.*where="),
        (["2024-01-01", "2 Jan 2024"], "cannot be put in order.*date_format="),
        (["3 weeks ago", "2 weeks ago"], "cannot be put in order"),
        (["autumn", "spring", "summer", "winter"], "cannot be put in order"),
        (["April", "August", "December", "February", "June"], "several years"),
        (["Q2", "Q4", "Q1", "Q3"], "several years"),
        (["Wed", "Tue", "Mon"], "cannot be put in order"),
    ],
)
def test_an_order_that_is_in_doubt_is_refused(labels, cause):
    with refused(cause):
        read(labels)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["%m%d", "%d%m", "%d.%m", "%m.%d", "%d-%b", "%b %d", "%d/%m"])
def test_days_without_a_year_that_were_sorted_as_text_are_right_or_refused(form):
    for start in date(2025, 12, 29), date(2025, 12, 13), date(2025, 9, 9), date(2025, 10, 25):
        for count in 5, 14, 24, 30, 45:
            labels = sorted(in_time := days(form, count, start))
            with suppress(pc.InputError):
                assert [labels[at] for at in read(labels)[0].firsts] == in_time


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
        ["Dez 24", "Jan 25", "Mär 25"],
        ["grudzień 2024", "styczeń 2025", "luty 2025"],
        ["28 févr. 2025", "1 mars 2025", "2 août 2025"],
        ["3 de enero de 2025", "1 de abril de 2025", "2 de diciembre de 2025"],
        ["Nov 23 - Nov 29", "Nov 30 - Dec 6", "Dec 7 - Dec 13"],
        ["v1.9", "v1.10", "v2.0"],
        ["11:30 AM", "12:30 PM", "1:30 PM"],
        ["9007199254740992", "9007199254740993", "9007199254740994"],
    ],
    ids=lambda labels: labels[0],
)
def test_periods_are_put_in_order(labels):
    with noted([]):
        assert read_periods([labels[2], labels[0], labels[1]], "day").firsts.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("labels", "form"),
    [
        (months("%b", 12), "%b"),
        ([f"Week {week}" for week in range(1, 53)], "Week %V"),
        ([day for at, day in enumerate(days("%d %b", 366)) if at % 7 < 5], "%d %b"),
    ],
)
def test_a_whole_year_in_no_order_starts_in_january_only_if_the_format_is_given(labels, form):
    with refused("could start at any of them.*date_format="):
        read(jumbled := sorted(labels))
    assert [jumbled[at] for at in read(jumbled, form)[0].firsts] == labels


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
    assert "start again" in notes[0]


@pytest.mark.parametrize(
    "labels",
    [
        ["71", "72", "1", "2"],
        [str(day) for day in (*range(1105, 1121), *range(1101, 1105))],
    ],
)
def test_numbers_that_may_start_again_are_sorted_with_a_note(labels):
    periods, notes = read(labels)
    assert [labels[at] for at in periods.firsts] == sorted(labels, key=int)
    assert "put in order from" in notes[0]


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
def test_a_series_that_was_sorted_as_text_across_new_year_is_refused(labels, later):
    with refused(f"{later!r} could come long after"):
        read(sorted(labels))


@pytest.mark.parametrize(
    ("labels", "form"),
    [
        (days("%m%d", 30, date(2025, 12, 19)), "%m%d"),
        (days("%d%m", 45, date(2025, 7, 13)), "%d%m"),
        (months("%m%y", 30), "%m%y"),
        (["2300", "2330", "0000", "0030"], "%H%M"),
        ([f"{year}{month}" for year in (2024, 2025) for month in range(1, 13)], "%Y%m"),
        (days("%V.%G", 100, date(2025, 11, 3))[::7], "%V.%G"),
    ],
)
def test_dates_that_look_like_numbers_need_their_format(labels, form):
    for step in 1, -1:
        with refused("could be numbers or dates.*date_format="):
            read(labels[::step])
        assert read(labels[::step], form)[0].places.tolist() == list(range(len(labels)))[::step]


def test_uneven_numbers_in_order_get_no_note():
    for text in "1 2 3 7 14 30", "0 1 7 30 90 365", "1 2 3 4 6 7 8 9 10 11 12":
        assert not read(text.split())[1]


def test_labels_that_pass_for_dates_are_not_reordered_in_silence():
    assert "put in order from" in read(["1.1.10", "1.1.11", "1.2.10", "1.10.10"])[1][0]


def test_only_spellings_of_one_moment_merge():
    same = ["2024-03-01 12:00+01:00", "2024-03-01T11:00Z", "2024-03-01 06:00 EST"]
    assert read(same)[0].places.tolist() == [0, 0, 0]
    for labels in (
        ["2024-11-03 01:30 EDT", "2024-11-03 01:30 EST"],
        ["2024-03-01 12:00:00.000000001", "2024-03-01 12:00:00.000000002"],
        ["2024-W52", "2024-W53", "2025-W01"],
        ["1.1", "1.10"],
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
    for labels in ["Fri", "Sat", "Sun", "Mon"], ["Phase A", "Phase B", "Phase C", "Phase D"]:
        assert read(labels)[0].places.tolist() == [0, 1, 2, 3]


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


@pytest.mark.parametrize("labels", [["1999", "2000", "2001"], ["5", "2024", "202401"]])
def test_numbers_are_not_mixed_lengths(labels):
    assert read(labels)[0].firsts.tolist() == list(range(len(labels)))
