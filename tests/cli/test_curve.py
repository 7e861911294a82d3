import numpy as np
import pytest
from commanding import answer, run, written

import pseudocount as pc

XY = ["--x", "x", "--y", "y"]


def points(folder, x, y):
    rows = "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True))
    return written(folder / "points.csv", f"x,y\n{rows}")


def chances(found):
    return [row["probability"] for row in found["degrees"]]


def test_curve_fitting(data):
    words = ["curve", data / "tables/prml-curvefitting.csv", "--x", "x", "--y", "t"]
    assert chances(answer(*words))[3] == pytest.approx(0.6879, abs=5e-5)
    fixed = ["--weight-precision", 0.005, "--noise-precision", 11.1, "--max-degree", 9]
    expected = [-23.102677, -17.884186, -20.308787, -13.934109, -13.712935]
    expected += [-14.358679, -14.981196, -15.481117, -15.905869, -16.290274]
    found = [row["log_evidence"] for row in answer(*words, *fixed)["degrees"]]
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"), [("Pontius", {2: 0.9998}), ("Filip", {10: 0.4224, 11: 0.5589})]
)
def test_nist(data, name, expected):
    flags = ["--skip-rows", 60, "--no-header", "--sep", "space", "--x", 2, "--y", 1]
    found = chances(answer("curve", data / f"tables/{name}.dat", *flags, "--max-degree", 12))
    assert {degree: found[degree] for degree in expected} == pytest.approx(expected, abs=5e-5)


@pytest.mark.slow
def test_units_do_not_matter_and_printed_coefficients_are_usable(tmp_path):
    t = np.arange(30.0)
    y = 0.05 * (t - 12) ** 2 + np.random.default_rng(0).normal(0, 0.3, 30)
    plain = answer("curve", points(tmp_path, t, y), *XY)
    for x in 100 * t, t + 1990:
        assert chances(answer("curve", points(tmp_path, x, y), *XY)) == pytest.approx(
            chances(plain)
        )
    lines = run("curve", tmp_path / "points.csv", *XY).splitlines()
    cells = [line.split()[1] for line in lines if line.startswith(("constant", "x ", "x^"))]
    printed = np.polynomial.Polynomial([float(cell.replace(",", "")) for cell in cells])
    assert printed(x) == pytest.approx(np.polyval(plain["best"]["coefficients"][::-1], t), abs=0.01)


def test_the_band_holds_new_points():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 400)
    found = pc.curve({"x": x, "y": x**3 + rng.normal(0, 0.1, 400)}, x="x", y="y", details=True)
    new = np.array(found.band["x"]) ** 3 + rng.normal(0, 0.1, (50, 101))
    assert 0.93 < np.mean((found.band["lower"] < new) & (new < found.band["upper"])) < 0.97


def test_missing_cells_are_counted(tmp_path):
    found = answer("curve", points(tmp_path, [1, 2, 3, 4, "NA"], [2, 4.1, 5.9, "", 1]), *XY)
    assert (found["rows"], found["rows_left_out"], len(found["degrees"])) == (3, 2, 2)


@pytest.mark.parametrize(
    ("y", "flags", "message"),
    [
        ([1, 2, 4], ["--max-degree", 31], "limited to 0 to 30"),
        ([1, 2, 4], ["--noise-precision", 1], "--weight-precision"),
        ([1, "inf", 4], [], "row 3"),
        ([1, 1, 1], [], "must vary"),
    ],
)
def test_mistakes_are_named(tmp_path, y, flags, message):
    with pytest.raises(pc.InputError, match=message):
        run("curve", points(tmp_path, [1, 2, 3], y), *XY, *flags)


def test_several_columns_from_a_file_to_a_page(tmp_path):
    rows = "".join(f"{at},{'ab'[at % 2]},{at + 9 * (at % 2) + np.cos(at)}\n" for at in range(20))
    words = ["curve", written(tmp_path / "t.csv", f"x,<k>,y\n{rows}"), *XY, "--x", "<k>"]
    found = answer(*words, "--report", tmp_path / "page.html")
    means = {row["term"]: row["mean"] for row in found["terms"]}
    assert means == pytest.approx({"x": 1, "<k>=b": 9}, abs=0.1)
    assert "&lt;k&gt;=b" in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(pc.InputError, match="for one column of numbers"):
        run(*words, "--max-degree", 3)
