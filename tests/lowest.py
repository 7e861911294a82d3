"""A command of each kind and each extra, on the lowest versions that pyproject.toml allows.

`make lowest` runs this in an environment of its own. The usual tests leave it out.
"""

import gzip
import tomllib
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
from commanding import answer, run, written
from packaging.requirements import Requirement
from packaging.version import Version

import pseudocount as pc

ROOT = Path(__file__).resolve().parents[1]
CHECKOUT = "examples/checkout.csv --by arm --outcome bought"


@pytest.fixture(autouse=True)
def examples(here):
    (here / "examples").symlink_to(ROOT / "examples")


def test_each_floor_is_the_version_installed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    optional = [line for name in extras.keys() - {"dev", "bench"} for line in extras[name]]
    floors, installed = {}, {}
    for needed in map(Requirement, project["dependencies"] + optional):
        (floor,) = (each.version for each in needed.specifier if each.operator == ">=")
        floors[needed.name], installed[needed.name] = Version(floor), Version(version(needed.name))
    assert installed == floors


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--help", "compare"),
        ("rates --help", "--successes"),
        ("compare old=120/1000 new=158/1000", "Choose new"),
        (f"compare {CHECKOUT} --value spend --guardrail load_ms --over day", "spend"),
        (
            "compare examples/assignments.csv --by arm --unit user --log examples/events.csv "
            "--at time --metrics examples/metrics.toml",
            "Choose new",
        ),
        ("rates 3/3 --ahead 10", "Beta(4, 1)"),
        ("plan --baseline 5% --lift 5%", "5%"),
        ("rates examples/ratings.csv --by cafe --value stars --count reviews", "cafe"),
        ("changes examples/daily.csv --over day --successes orders --trials visits", "change"),
        ("curve examples/harvest.csv --x fertiliser --y harvest", "degree"),
    ],
)
def test_a_command_answers(command, expected):
    assert expected in run(*command.split())


def test_a_text_model():
    run("train", "examples/messages.csv", "--text", "text", "-o", "m")
    assert answer("evaluate", "m", "examples/messages-test.csv")["accuracy"] > 0.9
    assert len(answer("predict", "m", "examples/inbox.txt", "--lines")) > 1
    run("audit", "m", "examples/messages.csv")
    run("merge", "m", "m", "-o", "twice", "--again")
    more = answer("update", "m", "examples/messages.csv", "--again")["rows"]
    assert answer("forget", "twice", "examples/messages.csv")["rows"] == more / 2


def test_a_table_model():
    run("train", "examples/loans.csv", "--label", "repaid", "-o", "m")
    assert "income" in run("explain", "m", "income=21000", "amount=15000", "purpose=car")
    assert "income" in run("inspect", "m")


def test_an_estimator_in_scikit_learn():
    from sklearn.model_selection import cross_val_score

    texts, labels = ["win cash", "lunch today"] * 6, ["spam", "ham"] * 6
    assert cross_val_score(pc.TextClassifier(), texts, labels, cv=2).tolist() == [1, 1]


def test_a_dna_model_and_a_biom_table():
    from biom import Table
    from biom.util import biom_open

    run("train", "examples/amplicon/reference.fasta", "-o", "m")
    variants = Path("examples/amplicon/variants.fasta")
    names = [line[1:].split()[0] for line in variants.read_text().splitlines() if line[0] == ">"]
    assert len(answer("predict", "m", variants)) == len(names)
    with biom_open("counts.biom", "w") as file:
        Table(np.ones((len(names), 2)), names, ["gut", "soil"]).to_hdf5(file, "a test")
    assert "soil" in run("predict", "m", variants, "--table", "counts.biom")


def test_formats_and_frames_give_the_same_counts(here):
    import dask.dataframe

    table = pyarrow.csv.read_csv(path := "examples/checkout.csv")
    pyarrow.parquet.write_table(table, "a.parquet")
    (here / "a.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
    frame = table.to_pandas()
    written(here / "a.jsonl", frame.to_json(orient="records", lines=True))
    frame.to_excel("a.xlsx", index=False)
    partitioned = dask.dataframe.from_pandas(frame, npartitions=2)
    for data in ("a.parquet", "a.gz", "a.jsonl", "a.xlsx", frame, partitioned):
        found = pc.rates(data, by="arm", outcome="bought")
        assert np.asarray(found["successes"]).sum() == frame["bought"].sum()


def test_workers_count_a_file():
    from distributed import LocalCluster

    alone = answer("rates", *CHECKOUT.split())
    with LocalCluster(1, processes=False, dashboard_address=None) as cluster:
        shared = answer("rates", *CHECKOUT.split(), "--scheduler", cluster.scheduler_address)
    assert shared["groups"] == alone["groups"]


def test_a_figure_and_a_report(here):
    run("compare", *CHECKOUT.split(), "--plot", "a.png", "--report", "a.html")
    assert (here / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "bought" in (here / "a.html").read_text()
