"""Each kind of page, as a phone's browser lays it out and as its reader finds it."""

import base64
import datetime
import html
import json
import os
import re
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest
from commanding import run, written

import pseudocount as pc

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pages")]

EXAMPLES = Path(__file__).parents[2] / "examples"
PHONE, DESKTOP = 390, 1000
SMALLEST_TYPE = 8
LONG = "WWW_" * 12 + "<b>$x$"
UNEVEN = "arm,bought\n" + f"{LONG},0\n{LONG},1\n" * 2000 + "new,0\nnew,1\nnew,1\n" * 1480
STUDIES = "study,effect,se\na,0.1,0.2\nb,0.5,0.1\nc,0.3,0.15\nd,0.2,0.3\ne,0.7,0.2\n"
DAILY = "--over day --successes orders --trials visits"
COMMANDS = {
    "win": "compare old=120/1000 new=158/1000 --title <i>Spring</i>",
    "doubt": "compare {folder}/uneven.csv --by arm --outcome bought",
    "harm": "compare checkout.csv --by arm --outcome bought --value spend --guardrail load_ms "
    "--minimise load_ms",
    "segments": "compare checkout.csv --by arm --outcome bought --over day --within device",
    "log": "compare assignments.csv --by arm --unit user --log events.csv --at time "
    "--metrics metrics.toml",
    "lifetimes": "compare subscriptions.csv --by arm --duration days --observed cancelled",
    "shares": "compare commutes.csv --by town",
    "rates": "rates stays.csv --by hospital --outcome died --adjust age --top 5",
    "forest": "rates {folder}/studies.csv --by study --mean effect --se se",
    "poll": "rates yes=480 no=440 unsure=80",
    "coin": "rates 27/50",
    "changes": f"changes daily.csv {DAILY} --ahead 3",
    "watchlist": f"changes traffic.csv {DAILY} --by device",
    "curve": "curve harvest.csv --x fertiliser --y harvest --max-degree 1",
    "count curve": "curve stays.csv --x age --outcome died --max-degree 1",
    "selection": "curve stays.csv --x age --x admission --outcome died",
    "plan": "plan --baseline 5% --lift 5% --per-day 10000",
    "evaluate": "evaluate {folder}/model loans.csv",
    "drift": "drift {folder}/model {folder}/later.csv",
}
KINDS = [*COMMANDS, "audit", "inspect"]
BROKEN = {
    "too wide": "main { min-width: 500px }",
    "decision cut off": ".scroll tr { width: 600px }",
}
"""Styles that spoil a page, to show that the checks can fail."""

MEASURE = """
const measured = frame => {
  const page = frame.contentDocument, all = names => [...page.querySelectorAll(names)];
  const overflows = each => each.scrollWidth > each.clientWidth + 1;
  const isWhole = each => {
    const box = each.getBoundingClientRect();
    return box.width > 0 && box.left >= 0 && box.right <= frame.width && !overflows(each);
  };
  const decisions = all(".answer, .answer *, td.decision:not(:empty)");
  const answer = frame.contentWindow.getComputedStyle(page.querySelector(".answer"));
  const signal = page.querySelector(".signal"), image = page.querySelector("img");
  return {
    overflowing: all("html, .scroll").filter(overflows).map(each => each.tagName),
    cut_off: decisions.filter(each => !isWhole(each)).map(each => each.textContent),
    answer_bottom: page.querySelector(".answer h2, .answer p").getBoundingClientRect().bottom,
    border: answer.borderTopStyle,
    mark: signal && frame.contentWindow.getComputedStyle(signal, "::before").content,
    figure: image.currentSrc,
    figure_scale: image.width / image.naturalWidth,
  };
};
onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  document.body.textContent = JSON.stringify(
    Object.fromEntries(frames.map(frame => [frame.name, measured(frame)])));
};
"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    written(folder / "uneven.csv", UNEVEN)
    written(folder / "studies.csv", STUDIES)
    with chdir(EXAMPLES):
        run("train", "loans.csv", "--label", "repaid", "--model", "plain", "-o", folder / "model")
        written(folder / "later.csv", Path("loans.csv").read_text().replace(",home,", f",{LONG},"))
        for name, command in COMMANDS.items():
            words = [word.format(folder=folder) for word in command.split()]
            run(*words, "--report", folder / f"{name}.html")
        pc.audit(folder / "model", "loans.csv", top=3).save_report(folder / "audit.html")
        pc.inspect(folder / "model", top=2).save_report(folder / "inspect.html")
    return {name: (folder / f"{name}.html").read_text("utf-8") for name in KINDS}


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    return path


@pytest.fixture(scope="module")
def measured(chromium, pages, tmp_path_factory):
    """What `MEASURE` finds. Each page is a frame of one document, so the browser starts once."""
    folder = tmp_path_factory.mktemp("browser")
    broken = {
        name: pages["harm"].replace("</style>", f"{style}</style>")
        for name, style in BROKEN.items()
    }
    views = [(name, PHONE, page) for name, page in (pages | broken).items()]
    frames = "".join(
        f'<iframe name="{name}" width="{width}" height="844" srcdoc="{html.escape(page)}"></iframe>'
        for name, width, page in [*views, ("desktop", DESKTOP, pages["doubt"])]
    )
    document = f'<!DOCTYPE html><meta charset="utf-8"><script>{MEASURE}</script><body>{frames}'
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --hide-scrollbars"""
    command = [chromium, *flags.split(), f"--user-data-dir={folder / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # without which it does not start as root
    command.append(written(folder / "all.html", document).as_uri())
    dom = subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def words_of(page):
    """What the reader sees, without the command that is folded away at the foot."""
    body = page.partition("<main>")[2].partition("<details>")[0]
    return html.unescape(re.sub("<[^>]*>", " ", body))


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_fits_a_phone(measured, kind):
    found = measured[kind]
    assert found["overflowing"] == []
    assert found["cut_off"] == []
    assert found["answer_bottom"] < 600
    figure = base64.b64decode(found["figure"].partition(",")[2]).decode()
    points = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", figure)))
    assert points * 4 / 3 * found["figure_scale"] >= SMALLEST_TYPE
    assert " per visits" not in figure


def test_a_long_name_leaves_room_for_its_numbers_on_a_desktop(measured):
    assert measured["desktop"]["overflowing"] == []


def test_a_page_that_does_not_fit_is_caught(measured):
    assert "HTML" in measured["too wide"]["overflowing"]
    assert measured["decision cut off"]["overflowing"][0] == "DIV"
    assert "worse" in measured["decision cut off"]["cut_off"]


def test_a_win_a_harm_and_a_doubt_differ_without_colour(pages, measured):
    labels = {"win": "Winner", "harm": "Guardrail harmed", "doubt": "Data in doubt"}
    for kind in labels:
        assert [each for each in labels.values() if each in words_of(pages[kind])] == [labels[kind]]
    for cue in "mark", "border":
        assert len({measured[kind][cue] for kind in labels}) == 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_has_its_date_and_version_and_no_flag(pages, kind):
    words = words_of(pages[kind])
    made = datetime.date.fromisoformat(re.search("<time>(.*)</time>", pages[kind])[1])
    assert 0 <= (datetime.date.today() - made).days <= 1
    assert f"pseudocount {pc.__version__}" in words
    assert not re.findall(r"--[a-z]+|`| per visits", words)
    assert "<b>$" not in pages[kind]


@pytest.mark.parametrize("kind", ["win", "harm", "rates", "poll", "coin", "changes", "watchlist"])
def test_rates_are_percentages(pages, kind):
    answer_and_tables = pages[kind].partition("<section")[2].partition('<p class="note">')[0]
    words = words_of(f"<main>{answer_and_tables}")
    assert "%" in words
    assert not re.findall(r"\b0\.\d+(?![\d%])", words)


def test_the_terminal_keeps_the_advice_that_the_page_leaves_out(pages, tmp_path):
    written(tmp_path / "uneven.csv", UNEVEN)
    words = [word.format(folder=tmp_path) for word in COMMANDS["doubt"].split()]
    assert "--split any" in " ".join(run(*words).split())
    assert "Find the cause first." in words_of(pages["doubt"])


def test_a_caution_is_on_the_page_without_its_advice(tmp_path):
    counts = {"arm": ["new", "baseline"], "k": [12, 30], "n": [200, 210]}
    with pytest.warns(pc.PseudocountWarning, match="give control='baseline'"):
        pc.compare(counts, by="arm", successes="k", trials="n", report=tmp_path / "a.html")
    words = words_of((tmp_path / "a.html").read_text("utf-8"))
    assert "Lifts are against 'new', the first arm." in words
    assert "control=" not in words


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (pc.rates, {"by": "shop", "successes": "k", "trials": "n"}),
        (pc.changes, {"over": "day", "successes": "k", "trials": "n"}),
        (pc.curve, {"x": "day", "y": "k"}),
    ],
)
def test_every_page_repeats_a_warning_once(function, options, tmp_path):
    rows = "".join(f"{'abc'[day % 3]},{day},{10 + day * 7 % 5},100\n" for day in range(1, 31))
    path = written(tmp_path / "sales.csv", f"Spring sales\n\nshop,day,k,n\n{rows}")
    with pytest.warns(pc.PseudocountWarning, match="above the table"):
        answer = function(path, **options, report=tmp_path / "a.html", details=True)
    answer.save_report(tmp_path / "b.html")
    for page in "a.html", "b.html":
        assert words_of((tmp_path / page).read_text("utf-8")).count("above the table") == 1
    assert "above the table" in answer._repr_html_()


def test_the_title_can_be_set(pages, tmp_path):
    assert "<h1>&lt;i&gt;Spring&lt;/i&gt;</h1>" in pages["win"]
    pc.rates("3/4", details=True).save_report(tmp_path / "a.html", title="Q3 & Q4")
    assert "<title>Q3 &amp; Q4</title>" in (tmp_path / "a.html").read_text("utf-8")
    run("rates", "3/4", "--plot", tmp_path / "a.svg", "--title", "$5 or $6")
    assert "$5 or $6" in (tmp_path / "a.svg").read_text("utf-8")
    with pytest.raises(pc.InputError, match="goes with"):
        pc.plan(baseline="5%", lift="5%", title="Q3")
