from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import pseudocount as pc
from pseudocount.curves import averaging, enumeration


def fitted(table, x=None, **options):
    x = x or [name for name in table if name != "y"]
    return pc.curve(pd.DataFrame(table), x=x, y="y", details=True, **options)


def made(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    table = {f"x{at}": rng.normal(size=rows) for at in range(columns)}
    return table | {"y": table["x0"] + 0.4 * table["x1"] + rng.normal(size=rows)}


def numbers(answer):
    return answer.terms[["probability", "mean", "lower", "upper"]].to_numpy()


@pytest.mark.slow
def test_against_quadrature_on_the_full_covariance():
    """Given g, y is normal with covariance σ²(I + gH), which is used as it stands."""
    n, table = 12, made(12, 2, seed=3)
    table["kind"] = list("aaaaabbbbccc")
    y, new = table["y"] - table["y"].mean(), np.array([0.5, -1, 0, 1])
    whole = np.c_[table["x0"], table["x1"], pd.get_dummies(table["kind"]).to_numpy(float)[:, 1:]]
    new, whole = new - whole.mean(axis=0), whole - whole.mean(axis=0)
    grid, parts = np.exp(np.linspace(-4, 40, 400)), []
    for chosen in product([0, 1], repeat=3):
        inside = np.repeat(chosen, [1, 1, 2]).astype(bool)
        x = whole * inside
        for g in grid[grid < 1e11]:
            prior = g * np.linalg.pinv(x.T @ x) * np.outer(inside, inside)
            covariance = np.eye(n) + x @ prior @ x.T
            squares = y @ np.linalg.solve(covariance, y)
            weight = np.linalg.det(covariance) ** -0.5 * squares ** (-(n - 1) / 2)
            weight *= g * stats.invgamma.pdf(g, 0.5, scale=n / 2) / comb(3, sum(chosen))
            spread = prior / (1 + g)
            slopes, noise = spread @ x.T @ y, squares / (n - 1)
            ahead = new @ slopes, noise * (1 + 1 / n + new @ spread @ new)
            parts.append([weight, *inside, *slopes, *(noise * np.diag(spread)), *ahead])
    weights, inside, slopes, variances, ahead = np.split(np.array(parts), [1, 5, 9, 13], axis=1)
    weights = weights.ravel() / weights.sum()

    def quantile(level, centres, squares):
        def excess(at):
            smooth = stats.t.cdf(at, n - 1, centres, np.sqrt(np.maximum(squares, 1e-300)))
            return weights @ smooth - level

        return optimize.brentq(excess, -30, 30)

    found = fitted(table)
    ends = [[quantile(q, slopes[:, j], variances[:, j]) for j in range(4)] for q in (0.025, 0.975)]
    expected = np.column_stack([weights @ inside, weights @ slopes, *ends])
    assert list(found.terms["term"]) == ["x0", "x1", "kind=b", "kind=c"]
    assert numbers(found) == pytest.approx(expected, abs=2e-4)
    band = [weights @ ahead[:, 0], quantile(0.025, *ahead.T), quantile(0.975, *ahead.T)]
    predicted = found.predict(pd.DataFrame({"x0": [0.5], "x1": [-1], "kind": ["c"]}))
    assert predicted.iloc[0].to_numpy() == pytest.approx(band + table["y"].mean(), abs=2e-3)


@pytest.mark.parametrize(("rows", "rank"), [(8, 5), (100, 3), (10**6, 15)])
def test_interpolation_gives_the_evidence(rows, rank):
    shares = np.exp(-np.geomspace(1e-6, 55, 700))
    exact = enumeration.ZellnerSiow(rows, np.full(700, rank), shares).log_evidence
    assert enumeration._log_evidence(rows, rank, shares) == pytest.approx(exact, abs=1e-6, rel=0)


def test_evidence_by_adaptive_quadrature():
    best = fitted(made(30, 3)).subsets[0]
    k, left = len(best["columns"]), 1 - best["r_squared"]

    def integrand(log_g):
        g = np.exp(log_g)
        density = g * stats.invgamma.pdf(g, 0.5, scale=15)
        return (1 + g) ** ((29 - k) / 2) * (1 + g * left) ** -14.5 * density

    assert best["log_evidence"] == pytest.approx(np.log(integrate.quad(integrand, -5, 30)[0]))


@pytest.mark.long
def test_shortcuts_for_many_subsets_change_little(monkeypatch):
    table = made(40, 12)
    thinned = numbers(fitted(table))
    monkeypatch.setattr(averaging, "_MOST_SUBSETS", 4096)
    monkeypatch.setattr(enumeration, "_MOST_CELLS", 500)
    whole = numbers(fitted(table))
    assert thinned[:, 0] == pytest.approx(whole[:, 0], abs=1e-12)
    assert thinned == pytest.approx(whole, abs=0.003)


@pytest.mark.long
def test_intervals_cover_with_heavy_tails_and_correlated_columns():
    rng, slopes, covered, ahead = np.random.default_rng(0), np.array([1, -0.8, 0, 0]), [], []
    for _ in range(80):
        x = rng.normal(size=(70, 4)) + 0.5 * rng.normal(size=(70, 1))
        table = pd.DataFrame(x, columns=list("abcd")).assign(y=x @ slopes + rng.standard_t(5, 70))
        found = fitted(table[:60])
        covered.append(((found.terms["lower"] <= slopes) & (slopes <= found.terms["upper"]))[:2])
        band, y = found.predict(table[60:]), table["y"][60:].to_numpy()
        ahead.append((band["lower"].to_numpy() < y) & (y < band["upper"].to_numpy()))
    assert 0.9 < np.mean(covered) < 0.99
    assert 0.92 < np.mean(ahead) < 0.98


def test_offsets_units_and_order_change_nothing():
    table = {name: np.round(8 * each) for name, each in made(5000, 3).items()}
    moved = {name: each[::-1] + 1e15 for name, each in table.items()}
    assert numbers(fitted(moved)) == pytest.approx(numbers(fitted(table)), rel=1e-7)


def test_duplicates_and_constants_are_named():
    table = made(50, 2)
    table |= {"twin": 32 + 1.8 * table["x0"], "flat": np.full(50, 0.1), "same": ["a"] * 50}
    with pytest.warns(UserWarning, match="x0 and twin duplicate|nothing: flat and same"):
        found = fitted(table)
    chances = dict(zip(found.terms["term"], found.terms["probability"], strict=True))
    assert [chances[n] for n in ("x0", "twin", "flat", "same")] == pytest.approx(
        [0.5, 0.5, 0, 0], abs=1e-3
    )
    assert len(found.cautions) == 2
    assert found.figure().axes


def test_an_identity_and_an_exact_fit_are_named():
    table = made(50, 4)
    table |= {"sum": table["x0"] + table["x1"], "y": 2 * table["x2"] - table["x3"]}
    with pytest.warns(UserWarning, match="x0, x1 and sum duplicate|exactly by x2 and x3"):
        found = fitted(table)
    assert len(found.cautions) == 2
    assert found.terms["mean"].to_numpy() == pytest.approx([0, 0, 2, -1, 0], abs=1e-9)


def test_categories_that_share_a_label_can_both_belong():
    rng = np.random.default_rng(0)
    kind = rng.choice(["none", "a", "b"], 200)
    finish = np.where(kind == "none", "none", rng.choice(["p", "q"], 200))
    y = (kind == "a") + 2.0 * (finish == "p") + rng.normal(0, 0.1, 200)
    with pytest.warns(UserWarning, match="kind and finish"):
        found = fitted({"kind": kind, "finish": finish, "y": y})
    assert found.subsets[0]["columns"] == ["kind", "finish"]
    assert found.predict({"kind": ["a"], "finish": ["p"]})["mean"] == pytest.approx([3], abs=0.05)


def test_labels_that_look_alike_are_named():
    with pytest.warns(UserWarning, match="'north' and 'North' differ only in case"):
        fitted(made(9, 2) | {"side": ["North", *["north", "south"] * 4]})


def test_fewer_rows_than_columns():
    table = made(7, 9)
    table["y"] = 5 * table["x0"] + 0.05 * table["y"]
    with pytest.warns(UserWarning, match="up to 5 coefficients"):
        assert fitted(table).terms["probability"][0] > 0.99


def test_missing_cells_and_new_labels():
    table = made(30, 2) | {"kind": ["NA", *["a", "b"] * 14, None]}
    table["x0"][:2] = np.nan
    found = fitted(table)
    assert (found.rows, found.rows_left_out, found.missing) == (27, 3, {"x0": 2, "kind": 2})
    means = found.predict({"x0": [1, 1], "x1": [0, 0], "kind": [None, "a"]})["mean"]
    assert [each is None for each in means] == [True, False]
    with pytest.raises(pc.InputError, match="'z' in column 'kind'"):
        found.predict({"x0": [1], "x1": [0], "kind": ["z"]})


def test_one_category_and_labels_that_come_late(tmp_path):
    table = pd.DataFrame(made(60, 2)).assign(kind=np.repeat([7, 8, 9], 20))
    table["y"] += 5 * (table["kind"] == 9)
    table[:30].to_csv(tmp_path / "a.csv", index=False)
    table[30:].to_csv(tmp_path / "b.csv", index=False)
    files = pc.curve(sorted(tmp_path.iterdir()), x="kind", categorical="kind", y="y")
    found = fitted(table.assign(kind=[f"k{each}" for each in table["kind"]]), "kind")
    assert files["mean"].to_pylist() == pytest.approx(list(found.terms["mean"]))
    assert found.sentence == "The probability that y differs by kind is >99.99%."


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (made(5, 2) | {"z": [""] * 5}, "one of 'z', so"),
        (made(5, 21), "limit is 20"),
        (made(200, 2) | {"id": [f"u{at // 2}" for at in range(200)]}, "'id' has over 60"),
        (made(5, 2) | {"id": list("abcde")}, "'id' has a different label in every row"),
        (made(5, 2) | {"z": ["1", "2", "3 or 4", "4", "5"]}, "'3 or 4' in column 'z'"),
        (made(5, 2) | {"y": [0.1] * 5}, "must vary"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(pc.InputError, match=message):
        fitted(table)


@pytest.mark.parametrize("prior", [{}, {"weight_precision": 1e-9, "noise_precision": 100}])
def test_one_column_has_intervals_like_those_of_least_squares(prior):
    x = np.linspace(3, 9, 400)
    y = 2 + x**2 + np.random.default_rng(0).normal(0, 0.1, 400)
    found = fitted({"x": x, "y": y}, max_degree=2, **prior)
    slopes, covariance = np.polyfit(x, y, 2, cov=True)
    widths = np.subtract(found.best["upper"], found.best["lower"])
    assert widths == pytest.approx(2 * 1.96 * np.sqrt(np.diag(covariance))[::-1], rel=0.02)
    assert found.best["lower"] + widths / 2 == pytest.approx(slopes[::-1], abs=1e-3)
    assert found.predict({"x": [3]})["upper"] == pytest.approx([found.band["upper"][0]])
