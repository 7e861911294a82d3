import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from commanding import run, written

import pseudocount as pc

AWKWARD = ["$5 to $10", r"$\frac{$", "<script>alert(1)</script>", "_hidden\x07"]
COMMANDS = {
    "rates": "rates --by g --successes k --trials n --prior 1,1 --above 0.2",
    "shares": "rates --by g --category $c$ --prior 1",
    "compare": "compare --by g --events k",
    "categories": "compare --by $c$ --category g",
}


@pytest.fixture
def table(tmp_path):
    rows = "".join(f"{g},{k},{9 + k * k},{'uv'[k % 2]}\n" for k, g in enumerate(AWKWARD))
    return written(tmp_path / "table.csv", f"g,k,n,$c$\n{rows}")


def drawn_text(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_users_text_is_drawn_as_text_and_the_report_escapes_it(table, tmp_path, command):
    run(*command.split(), table, "--plot", tmp_path / "a.svg", "--report", tmp_path / "a.html")
    figure, page = ((tmp_path / name).read_text("utf-8") for name in ("a.svg", "a.html"))
    assert all(label in drawn_text(figure) for label in ("$5 to $10", r"$\frac{$", "_hidden"))
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")).decode() == figure


@pytest.mark.slow
@pytest.mark.parametrize(("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_formats_follow_the_name_and_repeat_exactly(table, tmp_path, name, magic):
    contents = []
    for _ in range(2):
        run("curve", table, "--x", "k", "--y", "n", "--plot", tmp_path / name)
        contents.append((tmp_path / name).read_bytes())
    assert contents[0].startswith(magic)
    assert contents[0] == contents[1]


def test_the_report_has_the_answer_and_the_prior(tmp_path):
    frame = {"arm": ["old", "new"], "k": [12, 30], "n": [200, 210]}
    found = pc.compare(frame, by="arm", successes="k", trials="n", prior=(2, 20), details=True)
    found.save_report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert all(part in text for part in (found.sentence, "Beta(2, 20), as given.", "30/210"))
    assert type(found.sentence) is str


@pytest.mark.parametrize("options", [{"outcome": "won"}, {"value": "y", "paired_by": "unit"}])
def test_the_drawn_lift_holds_its_interval(options):
    rng = np.random.default_rng(0)
    frame = {"arm": ["a", "b"] * 100, "unit": np.arange(200) // 2}
    frame |= {"won": rng.random(200) < 0.5, "y": rng.normal(size=200)}
    found = pc.compare(frame, by="arm", details=True, **options)
    x, height = found.figure().axes[1].lines[0].get_data()
    ends = np.array([found.table["lift_lower"][1], found.table["lift_upper"][1]])
    ends *= 100 if "outcome" in options else 1
    tails = np.interp(ends, x + (x[1] - x[0]) / 2, np.cumsum(height))
    assert tails == pytest.approx([0.025, 0.975], abs=2e-3)


def test_a_funnel_names_the_groups_beyond_its_outer_limits():
    """Of 1,000 visits at 10%, 99.8% give from 72 to 130 orders."""
    orders = dict.fromkeys("abcdefghijklmnopqrst", 100) | {"$high$": 145, "low": 60}
    orders |= {"highish": 122, "lowish": 78}
    frame = {"shop": list(orders), "orders": list(orders.values()), "visits": [1000] * len(orders)}
    for name, few in ("none of 12", (0, 12)), ("one of 1", (1, 1)):
        for cells, cell in zip(frame.values(), (name, *few), strict=True):
            cells.append(cell)
    figure = pc.rates(frame, by="shop", successes="orders", trials="visits", details=True).figure()
    estimates, funnel = figure.axes
    assert {each.get_text(): each.xy[1] for each in funnel.texts} == {
        r"\$high\$": 0.145,
        "low": 0.06,
    }
    assert estimates.get_xlabel() == funnel.get_ylabel() == "orders / visits"
    assert funnel.yaxis.get_major_formatter()(0.145) == "14.5%"
    assert funnel.get_legend() is None
    drawn = [each.get_ydata() for each in funnel.lines if each.get_linestyle() == ":"]
    assert drawn[0][0] == 0, "the line should leave inside it the unnamed group with no orders"
