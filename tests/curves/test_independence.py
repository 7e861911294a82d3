"""`curve` refuses rows that are related, and no others."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from commanding import answer

import pseudocount as pc


def visits(seed, spread=1.0, users=60, name="user_id"):
    """Shuffled rows, several for each user. Only `row` moves y, and `arm` is a user's own."""
    rng = np.random.default_rng(seed)
    user = rng.permutation(np.arange(users).repeat(rng.geometric(0.1, users)))
    row, own = rng.normal(size=len(user)), spread * rng.standard_t(5, users)
    y = row + own[user] + rng.standard_t(5, len(user))
    arm, taste = rng.integers(0, 2, users)[user], rng.normal(size=users)[user] + row
    return pd.DataFrame({name: user, "arm": arm, "row": row, "taste": taste, "y": y, "won": y > 1})


def is_refused(rows, **options):
    try:
        pc.curve(rows, **options)
    except pc.InputError as error:
        if "are alike" not in str(error):
            raise
        return True
    return False


def test_the_message_has_the_ratio_of_statsmodels_standard_errors():
    rows = visits(0)
    model = sm.OLS(rows.y, sm.add_constant(rows[["arm", "row"]]))
    by_user = model.fit(
        cov_type="cluster", cov_kwds={"groups": rows.user_id, "use_correction": False}
    )
    ratio = by_user.bse["arm"] / model.fit(cov_type="HC0").bse["arm"]
    with pytest.raises(pc.InputError, match=f"'user_id' are alike.* 'arm' would be {ratio:.2g} t"):
        pc.curve(rows, x=["arm", "row"], y="y")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("shop", "arm", True),
        ("userId", "taste", True),
        ("Patient no.", "taste", True),
        ("patient_age", "taste", False),
        ("centroid", "taste", False),
    ],
)
def test_a_unit_has_a_telling_name_or_its_own_x(name, x, expected):
    rows = visits(1, spread=2, users=300, name=name)[[name, x, "y", "won"]]
    assert is_refused(rows, x=x, y="y") is expected
    assert is_refused(rows, x=x, outcome="won") is expected
    assert not is_refused(rows, x=x, y="y", independent=True)


def test_a_column_that_varies_within_users_may_be_sound():
    assert not is_refused(visits(1, spread=2, users=300), x="row", y="y")


def test_blank_users_are_not_one_user():
    rows = visits(2, spread=0).assign(y=lambda rows: rows.y + 3 * (rows.user_id < 30) * rows.arm)
    rows["user_id"] = rows.user_id.where(rows.user_id >= 30, None).where(rows.arm == 0, None)
    assert not is_refused(rows, x=["arm", "row"], y="y")


def test_replicates_of_a_bend_are_not_related():
    rng = np.random.default_rng(0)
    dose = np.arange(30).repeat(10)
    rows = {"dose": dose, "batch": [f"b{each}" for each in dose]}
    assert not is_refused(rows | {"y": (dose - 10) ** 2 + rng.normal(size=300)}, x="dose", y="y")


def test_a_file_and_the_advice(tmp_path):
    visits(0).to_csv(file := tmp_path / "visits.csv", index=False)
    with pytest.raises(pc.InputError, match="GROUP BY"):
        pc.curve(file, x="arm", y="y")
    query = "SELECT arm, avg(y) AS y FROM data GROUP BY user_id, arm"
    assert answer("curve", file, "--query", query, "--x", "arm", "--y", "y")["rows"] == 60


@pytest.mark.long
def test_useless_columns_seldom_pass_and_sound_tables_are_seldom_refused():
    fooled, refused = [], []
    for seed in range(200):
        rows, options = visits(seed, spread=seed / 200), {"x": ["arm", "row"], "y": "y"}
        fooled.append(
            not is_refused(rows, **options) and pc.curve(rows, **options)["probability"][0] > 0.9
        )
        sound = visits(seed, spread=0).assign(rare=lambda rows: rows.y.rank(ascending=False) <= 5)
        refused += [is_refused(sound, **options), is_refused(sound, x="arm", outcome="rare")]
    assert np.mean(fooled) <= 0.05
    assert np.mean(refused) <= 0.01
