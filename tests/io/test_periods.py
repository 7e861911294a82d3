import pytest

import pseudocount as pc
from pseudocount.io.periods import in_time_order


@pytest.mark.parametrize(
    "labels",
    [
        ["-1", "2", "10"],
        ["2025-12-31", "2026-01-02", "2026-01-10"],
        ["2025-12-31 09:00:00", "2025-12-31 10:00:00", "2026-01-01 00:00:00"],
        ["31.12.2025", "02.01.2026", "10.01.2026"],
        ["12/31/25", "1/2/26", "1/10/26"],
        ["30 Apr 2026", "2 May 2026", "1 Aug 2026"],
        ["Dec 2025", "Jan 2026", "Apr 2026"],
        ["February", "March", "April"],
        ["Week 2", "week 9", "Week 10"],
        ["Q4 2025", "Q1 2026", "Q2 2026"],
    ],
    ids=lambda labels: labels[0],
)
def test_periods_are_put_in_order(labels):
    assert in_time_order([labels[2], labels[0], labels[1]], "day") == [1, 2, 0]


def test_a_day_that_could_be_the_month_is_refused():
    with pytest.raises(pc.InputError, match="day or the month"):
        in_time_order(["01/02/2026", "02/01/2026"], "day")


def test_words_keep_their_order_with_a_note():
    with pytest.warns(pc.PseudocountWarning, match="order of the rows"):
        assert in_time_order(["launch", "after"], "phase") == [0, 1]
