import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pseudocount as pc
from pseudocount.io import container

FLAT = pc.BinomialModel(pc.Beta(1, 1))
COLUMNS = {
    "list": list,
    "numpy": np.array,
    "objects": lambda keys: np.array(keys, object),
    "pandas": pd.Series,
    "pandas category": lambda keys: pd.Series(keys, dtype="category"),
    "pandas nullable": lambda keys: pd.Series(keys).convert_dtypes(),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunks": lambda keys: pa.chunked_array([keys[:1], keys[1:]], pa.array(keys).type),
    "arrow dictionary": lambda keys: pa.array(keys).dictionary_encode(),
}


def typed(keys):
    return [(type(key), key) for key in keys]


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize(
    "keys", [["7", "007", "NA"], [1, -1, 0], [5, -(2**62), 2**62], [2.5, 0.1, 9.5]]
)
def test_keys_are_kept_as_given_in_order_of_appearance(make, keys):
    model = FLAT.update(successes=[1, 0, 1, 1], by=make([keys[0], *keys]))
    assert typed(model.groups.tolist()) == typed(keys)
    assert model.stats.trials.tolist() == [2, 1, 1]


def test_polars_categories():
    model = FLAT.update(successes=1, by=pl.Series(["b", "a", "b"], dtype=pl.Categorical))
    assert model.groups.tolist() == ["b", "a"]


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("keys", [["a", "a", None], [1.5, 1.5, np.nan]])
def test_a_missing_key_is_refused_by_row(make, keys):
    with pytest.raises(pc.InputError, match="by, row 2"):
        FLAT.update(successes=1, by=make(keys))


@pytest.mark.parametrize(
    "keys",
    [
        ["é", "", "a\0"],
        [3, 1],
        [7, "7", 2**70, 0.5],
        [True, False],
        [("a", 1), ("a", 2)],
        [datetime.date(2020, 1, 2), datetime.date(2019, 1, 2)],
        [datetime.datetime(2020, 1, 2, 3), datetime.datetime(2019, 1, 2, 3)],
    ],
)
def test_keys_survive_streaming_and_saving(keys, tmp_path):
    model = FLAT
    for key in keys * 2:
        model = model.update(successes=1, by=[key])
    model.save(tmp_path / "model")
    with container.opened(tmp_path / "model") as saved:
        loaded = pc.BinomialModel.from_saved(saved)
    assert typed(loaded.groups.tolist()) == typed(keys)
    assert loaded.stats == FLAT.update(successes=1, by=keys * 2).stats


@pytest.mark.parametrize("kind", [int, str])
def test_many_groups_match_pandas(kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"key": rng.integers(5, 30_000, 90_000), "hit": rng.integers(2, size=90_000)}
    )
    frame["key"] = frame.key.astype(kind)
    first, second = (FLAT.update(successes=p.hit, by=p.key) for p in (frame[:999], frame[999:]))
    model, wanted = first.merge(second), frame.groupby("key", sort=False).hit.sum()
    assert model.groups.tolist() == wanted.index.tolist()
    assert model.stats.successes.tolist() == wanted.tolist()


def test_each_group_may_have_its_own_prior():
    model = FLAT.update(successes=[1, 0], by=["a", "b"]).with_prior(pc.Beta([1, 5], 2))
    assert model.posterior == pc.Beta([2, 5], [2, 3])
    with pytest.raises(pc.InputError, match="3 groups"):
        model.update(successes=1, by="c")
