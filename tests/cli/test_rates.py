import csv
import io
import os

import pandas as pd
import pytest
from commanding import answer, by_group, run, start, written
from scipy import stats

import pseudocount as pc

COUNTS = ["--by", "g", "--successes", "k", "--trials", "n"]
FLAT = [*COUNTS, "--prior", "uniform"]
ENDS = ["mean", "lower", "upper"]


@pytest.fixture
def table(tmp_path):
    return lambda text: written(tmp_path / "table.csv", text)


@pytest.mark.slow
def test_lahman(data):
    flags = ["--by", "playerID", "--successes", "H", "--trials", "AB", "--prior", "evidence"]
    found = answer("rates", data / "rates/lahman-career-batting.csv", *flags)
    assert (found["prior"]["a"], found["prior"]["b"]) == pytest.approx(
        (73.1223, 219.8986), rel=2e-6
    )
    assert [row["group"] for row in found["groups"][:3]] == ["hornsro01", "jacksjo01", "delahed01"]
    assert len(found["groups"]) == 10_136


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "columns", "group", "expected"),
    [
        ("rat-tumours", "experiment tumours rats", "71", (0.210857, 0.086529, 0.378408)),
        ("missouri-cancer-mortality", "city y n", "1", (0.000858, 0.000067, 0.001751)),
    ],
)
def test_few_groups_average_over_the_prior(data, name, columns, group, expected):
    flags = [word for pair in zip(COUNTS[::2], columns.split(), strict=True) for word in pair]
    row = by_group(answer("rates", data / f"rates/{name}.csv", *flags, "--prior=bda")["groups"])[
        group
    ]
    assert [row[end] for end in ENDS] == pytest.approx(expected, abs=2e-6)


def test_shrinking_predicts_the_rest_of_the_season(data):
    path = data / "rates/efron-morris.csv"
    flags = ["--by", "name", "--successes", "hits", "--trials", "at_bats", "--sort", "input"]
    found = pd.DataFrame(answer("rates", path, *flags)["groups"])
    errors = (found[["mean", "raw"]].sub(pd.read_csv(path)["remaining_average"], axis=0) ** 2).sum()
    assert errors["mean"] < min(0.4 * errors["raw"], 0.0215)


def test_evidence_without_a_peak_gives_way_to_the_average(table):
    with pytest.warns(pc.PseudocountWarning, match="no single best prior"):
        found = answer(
            "rates", table("g,k,n\na,5,10\nb,5,10\nc,5,10"), *COUNTS, "--prior", "evidence"
        )
    assert found["prior"]["method"] == "auto"
    assert found["groups"][0]["lower"] < 0.35
    assert [row["rank"] for row in found["groups"]] == [1, 1, 1]


@pytest.mark.parametrize(
    ("prior", "a", "b"), [("uniform", 1, 1), ("Jeffreys", 0.5, 0.5), ("2, 7", 2, 7)]
)
def test_every_field_under_a_fixed_prior(table, prior, a, b):
    path = table("g,k,n\nx,1,4\ny,0,0\nx,2,6\nz,,3\n")
    found = answer("rates", path, *COUNTS, "--prior", prior, "--above", 0.4, "--mass", 0.8)
    belief, groups = stats.beta(a + 3, b + 7), by_group(found["groups"])
    expected = [0.3, belief.mean(), *belief.interval(0.8), (a + b) / (a + b + 10), belief.sf(0.4)]
    fields = ["raw", *ENDS, "shrinkage", "prob_above"]
    assert [groups["x"][name] for name in fields] == pytest.approx(expected)
    assert (groups["y"]["raw"], groups["y"]["mean"]) == (None, pytest.approx(a / (a + b)))
    assert (found["rows"], found["rows_left_out"]) == (3, 1)


def test_outcomes_in_any_spelling(table):
    path = table(
        "id,won\n"
        + "".join(f"1,{w}\n" for w in ["1", "0", "TRUE", "false", "Yes", "NO", "1.0", "NA", "y"])
    )
    (row,) = answer("rates", path, "--outcome", "won")["groups"]
    assert (row["successes"], row["trials"]) == (5, 8)
    path = table("status,times\nPaid,3\nlost,4\n paid ,2\n")
    flags = ["--outcome", "status", "--count", "times", "--success"]
    assert answer("rates", path, *flags, "paid")["groups"][0]["raw"] == pytest.approx(5 / 9)
    with pytest.warns(pc.PseudocountWarning, match="No row has 'payed'"):
        run("rates", path, *flags, "payed")


def test_events_and_shares(table):
    path = table("g,k,t,c\na,3,2.5,x\na,4,1.5,y\nb,0,1,x\n")
    row = answer("rates", path, "--by", "g", "--events", "k", "--exposure", "t")["groups"][0]
    assert row["upper"] == pytest.approx(stats.gamma.ppf(0.975, 7.5, scale=1 / 4), rel=1e-3)
    shares = answer("rates", path, "--category", "c")["groups"]
    assert [(row["group"], row["mean"]) for row in shares] == [("x", 0.6), ("y", 0.4)]


def test_sort_and_top(table):
    path = table("g,k,n\nb,1,1\nc,60,100\na,1,10\n")

    def order(*flags):
        return "".join(row["group"] for row in answer("rates", path, *FLAT, *flags)["groups"])

    assert (order(), order("--reverse"), order("--sort", "lower")) == ("bca", "acb", "cba")
    assert (order("--sort", "group"), order("--sort", "trials", "--top", 2)) == ("abc", "ca")


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("a,1,2\nb,9,5", [], "row 3: 9 successes but only 5 trials. Are --successes"),
        ("a,-1,2", [], "row 2: -1 in column 'k' is negative"),
        ("a,1,inf", [], "row 2: inf in column 'n'"),
        ("a,0.25,2", [], "0.25 in column 'k' is not a count, and the whole column"),
        ("a,1,", [], "All 1 rows lack a value"),
        ("a,1,2", ["--prior", "0,1"], "--prior must be above 0"),
        ("a,1,2", ["--prior", "flat"], "--prior takes A,B"),
        ("a,1,2", ["--above", "30"], "--above must be a possible rate"),
        ("a,1,2", ["--mass", "95"], "--mass is a share"),
        ("a,1,2", ["--sort", "best"], "--sort takes"),
        ("a,1,2", ["--decay", "0.5"], "--state"),
        ("a,1,2", ["--outcome", "k"], "different kinds of data"),
        ("a,1,2", ["--prior-by", "n"], "3 groups or more"),
        ("a,1,2", ["--plot", "figure.gif"], ".png, .svg or .pdf"),
    ],
)
def test_mistakes_are_named(table, rows, flags, message):
    with pytest.raises(pc.InputError, match=message):
        run("rates", table(f"g,k,n\n{rows}\n"), *COUNTS, *flags)


def test_an_unknown_outcome_names_the_flag(table):
    with pytest.raises(pc.InputError, match=r"row 3: 'maybe' .* --success"):
        run("rates", table("id,won\n1,yes\n2,maybe\n"), "--outcome", "won")


def test_labels_stay_as_written_and_case_gets_a_warning(table):
    path = table("g,k,n\n007,1,2\n7,1,3\nNA,1,4\n Oslo ,1,5\nOslo,1,5\noslo,1,6\n")
    with pytest.warns(pc.PseudocountWarning, match="column 'g', 'Oslo' and 'oslo'"):
        assert set(by_group(answer("rates", path, *FLAT)["groups"])) == {
            "007",
            "7",
            "NA",
            "Oslo",
            "oslo",
        }


def test_users_text_stays_text(table):
    path = table("g,k,n\n[bold]x[/bold],1,2\n\x1b[31mred,2,2\n=1+1,0,2\n")
    shown = run("rates", path, *FLAT)
    assert "\x1b" not in shown
    assert "[bold]x[/bold]" in shown
    rows = csv.DictReader(io.StringIO(run("rates", path, *FLAT, "--format", "csv")))
    assert "'=1+1" in by_group(rows)


def test_a_small_rate_keeps_its_digits_in_80_columns(table):
    shown = run("rates", table("mean,k,n\na,3,1000000\nb,500,1000\n"), "--by", "mean", *FLAT[2:])
    assert "3.0e-06" in shown
    assert "'mean'" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_state_adds_and_decays(table, tmp_path):
    state = ["--state", tmp_path / "counts"]
    run("rates", table("g,k,n\na,4,10\nb,2,20\n"), *FLAT, *state)
    later = table("g,k,n\nc,1,1\na,1,5\n")
    found = answer("rates", later, *FLAT, *state, "--decay", 0.5, "--sort", "input")["groups"]
    counts = [(row["group"], row["successes"], row["trials"]) for row in found]
    assert counts == [("a", 3, 10), ("b", 1, 10), ("c", 1, 1)]


def test_state_keeps_categories_and_covariates(table, tmp_path):
    path = table("g,k,n,x\na,1,9,1\nb,3,9,2\nc,6,9,4\nc,1,2,5\n")
    for at, flags in enumerate([[*COUNTS, "--prior-by", "x"], ["--by", "g", "--category", "x"]]):
        state = ["--state", tmp_path / f"counts{at}"]
        run("rates", path, *flags, *state)
        (copy := tmp_path / "copy.csv").write_bytes(path.read_bytes())
        again, twice = (
            answer("rates", path, *flags, *state, "--again"),
            answer("rates", path, copy, *flags),
        )
        assert again["groups"] == twice["groups"]


def test_a_failed_run_leaves_the_state_alone(table, tmp_path):
    path, state = table("g,k,n\na,4,10\n"), tmp_path / "counts"
    run("rates", path, *FLAT, "--state", state)
    before = state.read_bytes()
    with pytest.raises(pc.InputError):
        run("rates", path, *COUNTS, "--prior", "0,0", "--state", state)
    with pytest.raises(pc.ModelFileError, match="was counted with --by g --successes k"):
        run("rates", path, "--by", "g", "--events", "k", "--state", state)
    with pytest.raises(pc.ModelFileError, match="not a pseudocount model file"):
        run("rates", path, *FLAT, "--state", path)
    assert state.read_bytes() == before


@pytest.mark.slow
def test_processes_that_share_a_state_lose_nothing(table, tmp_path):
    words = ["rates", table("g,k,n\na,1,10\n"), *FLAT, "--state", tmp_path / "counts", "--again"]
    for process in [start(*words) for _ in range(3)]:
        process.communicate()
    assert answer(*words)["groups"][0]["trials"] == 40


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [["rates", *COUNTS], ["compare", *COUNTS], ["curve", "--x", "k", "--y", "n"]]
)
def test_no_heavy_library_is_imported(table, flags):
    process = start(*flags, table("g,k,n\na,1,9\nb,3,8\nc,4,7\n"), python=["-X", "importtime"])
    imported = {line.split("|")[-1].strip() for line in process.communicate()[1].splitlines()}
    assert process.returncode == 0
    assert "numpy" in imported
    assert not imported & {"numba", "sklearn", "matplotlib", "scipy.stats"}


@pytest.mark.parametrize(
    ("twin", "how"), [("CAFÉ", "case"), ("café.", "a full stop"), ("cafe\u0301", "how their")]
)
def test_groups_that_look_alike_get_a_warning(table, twin, how):
    with pytest.warns(pc.PseudocountWarning, match=f"'café' and .* differ only in {how}"):
        found = answer("rates", table(f"g,k,n\nbar,1,5\ncafé,1,2\n{twin},1,3\n"), *FLAT)
    assert len(found["groups"]) == 3


def test_a_row_of_totals_under_an_unknown_word_is_refused(table):
    with pytest.raises(pc.InputError, match=r"'Kopā'. may be a total"):
        answer("rates", table("g,k,n\na,1,5\nb,2,7\nc,3,4\nKopā,6,16\n"), *FLAT)


def test_a_repeated_name_groups_by_all_its_columns(table):
    found = answer("rates", table("g,g,k,n\na,x,1,5\na,y,2,7\nb,x,3,4\na,x,1,5\n"), *FLAT)
    assert sorted(group["trials"] for group in found["groups"]) == [4, 7, 10]


def test_a_state_counts_one_meaning_of_success(table, tmp_path):
    words = ["rates", table("result\nwon\nlost\nwon\n"), "--outcome", "result"]
    state = ["--state", tmp_path / "counts"]
    run(*words, "--success", "won", *state)
    with pytest.raises(pc.ModelFileError, match="was counted with --outcome result --success won"):
        run(*words, "--success", "lost", *state)
    assert answer(*words, "--success", "WON", *state, "--again")["groups"][0]["successes"] == 4


@pytest.mark.slow
def test_a_terminal_without_a_letter_still_gets_the_table(table):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    process = start("rates", table("g,k,n\ncafé,1,2\n"), *FLAT, env=ascii_only)
    assert "caf\\xe9" in process.communicate()[0]
