"""Every example in the manual is run, and must print what the page shows."""

import doctest
import re

import pytest
from commanding import answer, commands

import pseudocount as pc
from docs import generate

pytestmark = pytest.mark.usefixtures("beside_the_examples")
pages = pytest.mark.parametrize(
    "page", generate.PAGES, ids=lambda page: str(page.relative_to(generate.ROOT))
)


@pytest.fixture
def beside_the_examples():
    with generate.beside_the_examples():
        yield


@pages
def test_examples(page):
    text = page.read_text("utf-8")
    assert generate.with_outputs(text) == text, "Run `make docs`, and read what changed."
    assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed


@pages
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^-\w]", "", each.lower().replace(" ", "-")) for each in headings
            ]


@pages
def test_a_page_names_only_flags_that_exist(page):
    flags = {flag for each in commands().values() for option in each.params for flag in option.opts}
    of_other_programs = {"--help", "--data", "--seed", "--jobs"}
    named = set(re.findall(r"(?<![-\w])--[a-z][-a-z]*", page.read_text("utf-8")))
    assert named <= flags | of_other_programs


@pytest.mark.parametrize("name", generate.GENERATED)
def test_the_reference_is_current(name):
    assert (generate.REFERENCE / name).read_text("utf-8") == generate.GENERATED[name]()


def test_the_reference_has_every_public_name():
    page = (generate.REFERENCE / "python.md").read_text("utf-8")
    missing = [name for name in pc.__all__ if not re.search(rf"`{name}[`(.]", page)]
    assert missing == []


def keys(found):
    """At any depth, but for those that are users' words, keywords or a prior's parameters."""
    if isinstance(found, dict):
        opaque = "observed", "planned", "blank_values", "missing", "settings", "prior"
        return set(found).union(*(keys(each) for key, each in found.items() if key not in opaque))
    return set().union(*map(keys, found)) if isinstance(found, list) else set()


ORDERS = "--successes orders --trials visits"
LOANS = "train loans.csv --label repaid -o m"


@pytest.mark.slow
@pytest.mark.parametrize(
    "lines",
    [
        f"rates products.csv --by product {ORDERS} --above 0.1 --top-k 2 --ahead 9",
        "rates ratings.csv --by cafe --value stars --count reviews",
        "rates stays.csv --by hospital --outcome died --adjust age",
        "rates yes=480 no=440",
        "compare checkout.csv --by arm --outcome bought --within device --over day --split equal",
        "compare assignments.csv --by arm --unit user --log events.csv --at time --take count",
        "compare subscriptions.csv --by arm --duration days --observed cancelled",
        "compare commutes.csv --by town",
        "plan checkout.csv --value visits --lift 5%",
        f"changes traffic.csv --over day {ORDERS} --within device --ahead 2",
        f"changes traffic.csv --over day {ORDERS} --by device",
        "curve harvest.csv --x fertiliser --y harvest",
        "curve stays.csv --x age --x smoker --outcome died",
        f"{LOANS}; inspect m",
        f"{LOANS}; predict m loans.csv --coverage 0.9 --known --reasons 1 --positive no --top 2",
        f"{LOANS}; evaluate m loans.csv --positive no --precision 0.5 --coverage 0.9 --cost no=2",
        f"{LOANS}; explain m loans.csv",
        f"{LOANS}; audit m loans.csv",
        f"{LOANS}; drift m loans-later.csv",
    ],
)
def test_the_reference_has_every_field(lines):
    for line in re.sub(r"\w[-\w]*\.csv", r"examples/\g<0>", lines).split("; "):
        found = answer(*line.split())
    [kind] = [kind for title, kind in generate.ANSWERS.items() if line.split()[0] in title.split()]
    entries = [*generate.fields_of(pc.Answer), *generate.fields_of(kind)]
    described = set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", str(entries)))))
    assert keys(found) - described == set()
