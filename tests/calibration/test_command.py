"""`python -m calibration`: what it runs, what it writes and how it exits."""

import pytest

from calibration import commands, running
from calibration.__main__ import main
from calibration.claims import at_most
from calibration.scenarios import Scenario

ALARM = at_most("An alarm")
PAGE = "# Mine\n\n<!-- begin one -->\nold one\n<!-- end one -->\n\nAlso mine.\n"


def alarms(name, *, always, causes=()):
    def check(data, rng):
        yield ALARM.observe(stated=0.05, happened=always)

    return Scenario(name, check, None, 20, dict.fromkeys(causes, (ALARM,)))


@pytest.fixture
def page(tmp_path):
    (tmp_path / "page.md").write_text(PAGE, "utf-8")
    return tmp_path / "page.md"


@pytest.fixture
def audit(monkeypatch, page):
    """Runs the command, in this process, on the given commands' scenarios."""

    def run(*only, **listed):
        monkeypatch.setattr(commands, "names", lambda: list(listed))
        monkeypatch.setattr(commands, "scenarios", lambda name: {s.name: s for s in listed[name]})
        return main([*only, "--jobs", "1", "--write", str(page)])

    return run


def test_a_failure_with_no_cause_is_written_and_fails_the_run(audit, page, capsys):
    assert audit(one=[alarms("Loud", always=True)]) == 1
    assert "Fails with no stated cause: one/Loud: An alarm" in capsys.readouterr().err
    row = "| Loud | An alarm | ≤ 5.0% | 0 | 100.0% | 4.9 | 20 | **FAILS** |"
    assert row in page.read_text("utf-8")


def test_a_failure_with_a_cause_is_written_beside_it(audit, page):
    assert audit(one=[alarms("Loud", always=True, causes=["It cries wolf."])]) == 0
    assert "1. It cries wolf." in page.read_text("utf-8")
    assert "**FAILS** (1)" in page.read_text("utf-8")


def test_a_cause_that_is_no_longer_needed_is_pointed_out(audit, capsys):
    assert audit(one=[alarms("Quiet", always=False, causes=["It cries wolf."])]) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("Now passes")
    assert last.endswith("one/Quiet: An alarm")


def test_only_the_sections_of_whole_commands_are_rewritten(audit, page):
    quiet = [alarms("First", always=False), alarms("Second", always=False)]
    audit("one/first", one=quiet, two=quiet)
    assert page.read_text("utf-8") == PAGE
    audit("two", one=quiet, two=quiet)
    added = page.read_text("utf-8")
    assert added.startswith(PAGE + "\n<!-- begin two -->\n## two\n")
    audit("one", one=quiet, two=quiet)
    both = page.read_text("utf-8")
    assert both.startswith("# Mine\n\n<!-- begin one -->\n## one\n")
    assert both.partition("<!-- end one -->")[2] == added.partition("<!-- end one -->")[2]
    assert "old one" not in both


@pytest.mark.parametrize("given", [["nonesuch"], ["rates/nonesuch"], ["--scale", "0"]])
def test_a_mistake_is_refused(given):
    with pytest.raises(SystemExit, match="2"):
        main(given)


def test_a_name_is_found_in_every_command():
    chosen = running.choose(["rare conv"])
    assert {"compare", "plan"} <= chosen.keys()
    names = {each.name for listed in chosen.values() for each in listed}
    assert names == {"Rare conversions", "Rare conversions, 10 to 90"}


@pytest.mark.slow
def test_two_processes_give_the_rows_of_one():
    chosen = running.choose(["compare/plain conversions"])
    one, two = (list(running.run(chosen, scale=0.01, seed=0, jobs=jobs)) for jobs in (1, 2))
    assert one == two
    assert one[0][1][0].estimate.runs == 8
