"""A column's amounts are in one currency, however the table is cut and whatever reads it."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, written

import pseudocount as pc
import pseudocount.io.query  # its readers copy `BLOCK_BYTES` when first imported
from pseudocount.io import streams

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning"),
]
MIXED = r"column 'price' has amounts in both \$ and €"
MEANS = "--by", "arm", "--value", "price"


def sales(*forms):
    """Forty rows in each form."""
    prices = np.random.default_rng(0).integers(1, 50, 40 * len(forms))
    rows = (
        (at, "ab"[at % 2], forms[at // 40].format(price), "high" if price > 25 else "low")
        for at, price in enumerate(prices)
    )
    return pd.DataFrame(rows, columns=["x", "arm", "price", "size"])


def saved(path, *forms):
    return written(path, sales(*forms).to_csv(index=False))


@pytest.mark.parametrize("block_bytes", [200, streams.BLOCK_BYTES])
@pytest.mark.parametrize(
    "words",
    [
        ["compare", *MEANS],
        ["rates", *MEANS],
        ["rates", *MEANS, "--query", "SELECT arm, 2 * price AS price FROM data"],
        ["curve", "--x", "price", "--y", "x", "--independent"],
        ["train", "--label", "size", "-o", "a.model"],
    ],
)
def test_two_signs_are_refused(here, monkeypatch, words, block_bytes):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    with pytest.raises(pc.InputError, match=f"row 82: {MIXED}"):
        run(*words, saved(here / "both.csv", "${}", "{}", "({} €)"))
    with pytest.raises(pc.InputError, match=f"euros.csv, row 2: {MIXED}"):
        run(*words, saved(here / "dollars.csv", "${}"), saved(here / "euros.csv", "€{}"))


def test_parts_that_are_counted_apart_must_agree():
    with pytest.raises(pc.InputError, match=MIXED):
        pc.rates(dd.from_pandas(sales("${}", "€{}"), npartitions=2), value="price")


def test_a_cell_with_no_sign_or_no_number_fits_any_currency(here):
    expected = answer("rates", saved(here / "a.csv", "{}", "{}", ""), *MEANS)["groups"]
    found = answer("rates", saved(here / "a.csv", "${}", "{}", "€ -"), *MEANS)["groups"]
    assert found == expected


@pytest.mark.parametrize(
    "flags",
    [
        ["--where", "price LIKE '$%'"],
        ["--where", "x < 40 AND price > 0"],
        ["--query", "FROM data WHERE price LIKE '$%'"],
        ["--query", "SELECT arm, trim(price, '$€')::DOUBLE AS price FROM data WHERE x < 40"],
    ],
)
def test_sql_can_pick_one_currency(here, flags):
    found = answer("rates", saved(here / "a.csv", "${}", "€{}"), *MEANS, *flags)["groups"]
    assert found == answer("rates", saved(here / "a.csv", "${}"), *MEANS)["groups"]


def test_a_few_prices_among_words_are_no_column_of_amounts():
    rows = {"comment": ["too slow", "fine thanks"] * 20 + ["$5", "€20"], "label": ["a", "b"] * 21}
    assert pc.train(rows).predict({"comment": ["too slow", "£3"]})[0] == "a"
