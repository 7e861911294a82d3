"""Flags are the keywords of the functions, and messages name them as the user would."""

import inspect
import pickle
import re

import click
import pandas as pd
import pytest
from click.testing import CliRunner
from commanding import commands, run, start, written

import pseudocount as pc
from pseudocount.cli.app import app

pytestmark = pytest.mark.usefixtures("here")


def test_a_column_flag_given_twice_is_refused():
    process = start("compare", "a", "--by", "shop", "--by=day", "--outcome", "won")
    assert "--by takes one column" in process.communicate()[1]
    assert process.returncode == 2


@pytest.mark.parametrize(("name", "command"), commands().items())
def test_every_flag_is_a_documented_keyword(name, command):
    function = getattr(pc, name)
    keywords = inspect.signature(function).parameters
    flags = {each.opts[0][2:].replace("-", "_") for each in command.params if "--" in each.opts[0]}
    own = {"help_all"} if name in ("fetch", "export") else {"help_all", "format"}
    assert flags - set(keywords) == own
    assert [k for k in keywords if not re.search(rf"\n{k}\n    \w", function.__doc__)] == []
    assert "`" not in run(name, "--help-all")


@pytest.mark.parametrize(("name", "command"), commands().items())
def test_help_fits_a_screen_and_help_all_has_every_flag(name, command):
    brief, whole = run(name, "--help"), run(name, "--help-all")
    assert len(brief.splitlines()) <= 60
    assert max(map(len, brief.splitlines())) <= 80
    assert f"\n  pseudocount {name} " in brief
    assert "--help-all" in brief
    flags = {flag for each in command.params for flag in each.opts if flag.startswith("--")}
    assert set(re.findall(r"(?m)^  (?:-\w, )?(--[-a-z]+)", whole)) == flags | {"--help"}
    assert set(re.findall(r"--[-a-z]+", command.help)) <= flags


@pytest.mark.parametrize("name", ["train", "predict", "evaluate"])
def test_the_flags_of_dna_stand_apart(name):
    others, _, dna = run(name, "--help-all").partition("\nDNA:\n")
    assert "--primers" in dna
    assert "Sequences:" not in others
    assert "Sequences:" not in run(name, "--help")


def test_an_error_carries_its_option_and_spells_it_for_its_reader(here):
    written(here / "a", "label,text\nx,a\ny,b\n")
    with pytest.raises(pc.InputError, match=r"^--alpha must be a positive") as command:
        run("train", "a", "--text", "text", "--model", "polya", "--alpha", 0, "-o", "m")
    with pytest.raises(pc.InputError, match=r"^alpha= must be a positive") as library:
        pc.train("a", text="text", model="polya", alpha=0)
    assert command.value.option == pickle.loads(pickle.dumps(library.value)).option == "alpha"


def test_users_text_that_looks_like_an_option_is_left_alone(here):
    written(here / "a", "won\n`by=x` --by\n")
    for attempt in (
        (lambda: run("rates", "a", "--outcome", "won")),
        lambda: pc.rates("a", outcome="won"),
    ):
        with pytest.raises(pc.InputError, match="'`by=x` --by' in column"):
            attempt()


def test_help_loads_no_numerical_package():
    said = start("train", "--help", python=["-X", "importtime"]).communicate()[1]
    assert "click" in said
    assert "numpy" not in said


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        ("evaluate a --folds 5 --relabel x", "--relabel"),
        ("evaluate a --folds 5 --confidence 0.5", "--confidence"),
        ("rates a --outcome flag --sheet 1", "--sheet"),
        ("rates a --outcome flag --query SELECT", "--query"),
        ("rates a.parquet --outcome flag --skip-rows 1", "--skip-rows"),
        ("train a --model plain --alpha 1e-320 -o m", "--alpha"),
    ],
)
def test_a_flag_that_cannot_work_is_an_error(words, flag):
    frame = pd.DataFrame({"label": ["x", "y"] * 10, "flag": [0, 1, 1, 0] * 5})
    frame.to_csv("a", index=False)
    frame.to_parquet("a.parquet")
    with pytest.raises(pc.InputError, match=f"^{flag} "):
        run(*words.split())


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("curve --unit user", "--help-all lists the flags."),
        ("rates --min-lift 1%", "--help-all lists the flags."),
        ("rates --reprot a.html", "Did you mean '--report'?"),
        ("compare --min_lift 1%", "Did you mean '--min-lift'?"),
        ("train --out model", "Did you mean '--output'?"),
        ("rats", "Did you mean 'rates'?"),
    ],
)
def test_only_a_likely_name_is_suggested(words, hint):
    result = CliRunner().invoke(app, words.split())
    assert result.exit_code == 2
    assert result.stderr.endswith(f"{hint}\n")


def test_a_whole_number_may_be_written_as_a_float():
    words = "rates", "a=1/3", "b=2/3", "c=3/3", "--format", "csv", "--top"
    assert run(*words, "2.0") == run(*words, "2") != run(*words, "3")
    assert "'2.5' is not a whole number" in start(*words, "2.5").communicate()[1]


@pytest.mark.parametrize(("name", "command"), commands().items())
def test_no_flag_of_one_value_may_be_given_twice(name, command):
    flags = [each for each in command.params if isinstance(each, click.Option)]
    for flag in (each for each in flags if not (each.multiple or each.is_flag)):
        with pytest.raises(click.UsageError, match=f"{flag.opts[0]} takes one"):
            command.make_context(name, [flag.opts[0], "1", flag.opts[-1], "2"])


def test_a_value_that_looks_like_its_flag_is_no_repeat(here):
    written(here / "a.csv", "--by,won\na,1\nb,0\n")
    assert "Of 2 groups" in run("rates", "a.csv", "--by", "--by", "--outcome", "won")
