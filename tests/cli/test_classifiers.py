import csv
import gzip
import io
import json

import made_up
import pandas as pd
import pytest
from commanding import answer, run, start, written

import pseudocount as pc

KINDS = ["text", "table", "sequence"]


def trained(kind, folder, name="a", seed=0):
    flags = made_up.write(kind, folder / name, seed)
    run("train", folder / name, *flags, "-o", folder / f"{name}.model")
    return flags


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_update_merge_and_forget_give_the_file_that_training_would(kind, here):
    flags = trained(kind, here)
    trained(kind, here, "b", 1)
    run("train", "a", "b", *flags, "-o", "both.model")
    run("merge", "b.model", "a.model", "-o", "merged.model")
    run("update", "a.model", "b", "-o", "updated.model")
    run("forget", "both.model", "b", "-o", "less.model")
    for found, expected in [("merged", "both"), ("updated", "both"), ("less", "a")]:
        assert answer("predict", f"{found}.model", "b") == [
            pytest.approx(row) for row in answer("predict", f"{expected}.model", "b")
        ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_refused_change_leaves_the_file(kind, here):
    trained(kind, here)
    made_up.write(kind, here / "b", 1, rows=10)
    before = (here / "a.model").read_bytes()
    with pytest.raises(pc.InputError, match="cannot be forgotten"):
        run("forget", "a.model", "b")
    assert (here / "a.model").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_explain_adds_up_to_the_prediction_and_inspect_lists_each_class(kind, here):
    trained(kind, here)
    found, predicted = (
        answer("explain", "a.model", "a", "--row", 2),
        answer("predict", "a.model", "a"),
    )
    total = found["baseline"] + sum(term["share"] for term in found["shares"])
    assert (found["label"], total) == (predicted[1]["label"], pytest.approx(found["log_odds"]))
    described = answer("inspect", "a.model")
    assert {term["label"] for term in described["terms"]} == {
        each["label"] for each in described["classes"]
    }
    for words in (
        ["inspect", "a.model"],
        ["explain", "a.model", "a"],
        ["evaluate", "a.model", "a"],
    ):
        assert max(map(len, run(*words).splitlines())) <= 80


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_cross_validation_tests_every_row_and_draws(kind, here):
    flags = made_up.write(kind, here / "a", 0, rows=90)
    found = answer("evaluate", "a", *flags, "--folds", 3, "--plot", "a.png", "--report", "a.html")
    assert found["rows"] == 90
    assert found["accuracy"] > 0.7
    assert (here / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "image/svg+xml" in (here / "a.html").read_text()


def test_evaluate_agrees_with_scikit_learn(here):
    from sklearn import metrics

    trained("text", here)
    made_up.write("text", here / "b", 1)
    test, model = pd.read_csv("b", keep_default_na=False), pc.load("a.model")
    found, predicted = answer("evaluate", "a.model", "b"), model.predict(test.text)
    assert [found["accuracy"], found["macro_f1"], found["log_loss"]] == pytest.approx(
        [
            metrics.accuracy_score(test.label, predicted),
            metrics.f1_score(test.label, predicted, average="macro"),
            metrics.log_loss(test.label, model.predict_proba(test.text)),
        ]
    )


def test_every_source_of_texts_gives_the_same_model(here):
    frame = pd.DataFrame(dict(zip(("text", "label"), made_up.texts(0, rows=30), strict=True)))
    frame.to_csv("a.csv", index=False)
    frame.to_csv("a.tsv.gz", sep="\t", index=False)
    frame.to_json("a.jsonl", orient="records", lines=True)
    frame.to_parquet("a.parquet")
    frame.to_excel("a.xlsx", index=False)
    for number, text, label in frame.itertuples():
        (here / "folder" / label).mkdir(parents=True, exist_ok=True)
        written(here / "folder" / label / f"{number}.txt", text)
    models = set()
    for source in ("a.csv", "a.tsv.gz", "a.jsonl", "a.parquet", "a.xlsx", "folder"):
        run("train", source, "--text", "text", "--model", "multinomial", "-o", "m")
        models.add((here / "m").read_bytes())
    assert len(models) == 1


@pytest.mark.slow
def test_standard_input(here):
    trained("text", here)
    with (here / "a").open() as stream:
        piped = start("predict", "a.model", "-", "--format", "json", stdin=stream).communicate()[0]
    assert json.loads(piped) == answer("predict", "a.model", "a")


def test_top_abstention_and_kept_columns(here):
    trained("text", here)
    written(here / "new", "id,text\n007,w1001 w1002 w1003 w1001 w1004\n8,\n")
    flags = "--top", 2, "--min-probability", 0.6, "--keep", "id"
    sure, unsure = answer("predict", "a.model", "new", *flags)
    assert (sure["id"], sure["label"], unsure["label"]) == ("007", "class 0", None)
    assert sure["probability"] > 0.6 > unsure["probability"] >= unsure["probability_2"]


def test_a_table_without_a_header_with_or_without_its_label(here):
    written(here / "a", "".join(f"{'ab'[n % 2]}, {n % 2 * 9 + n % 3}, x\n" for n in range(20)))
    run("train", "a", "--no-header", "--label", 1, "-o", "m")
    for content in ("1, x\n10, x\n", "?, 1, x\n?, 10, x\n"):
        found = answer("predict", "m", written(here / "new", content))
        assert [row["label"] for row in found] == ["a", "b"]


def test_labels_that_the_model_never_saw_are_named(here):
    trained("text", here)
    frame = pd.read_csv("a")
    frame.assign(label=frame.label + ".").to_csv("dotted", index=False)
    with pytest.raises(pc.InputError, match=r"never seen.*--relabel 'class \d\.=class \d'"):
        run("evaluate", "a.model", "dotted")
    flags = [word for n in range(3) for word in ("--relabel", f"class {n}.=class {n}")]
    assert answer("evaluate", "a.model", "dotted", *flags) == answer("evaluate", "a.model", "a")


def test_labels_are_trimmed_and_case_gets_a_warning(here):
    written(here / "a", "label,text\nspam ,a\n spam,b\nSpam,c\n")
    with pytest.warns(pc.PseudocountWarning, match="differ only in case"):
        found = answer("train", "a", "--text", "text", "-o", "m")
    assert found["classes"] == [{"label": "Spam", "rows": 1}, {"label": "spam", "rows": 2}]


@pytest.mark.slow
def test_users_text_stays_text(here):
    labels = ["=1+1", "[red]\x1b[31m<script>", "$\\bad{$", "-1"]
    pd.DataFrame({"label": labels * 3, "text": list("abcd") * 3}).to_csv("a", index=False)
    run("train", "a", "--text", "text", "-o", "m")
    assert [row["label"] for row in answer("predict", "m", "a")[:4]] == labels
    rows = list(csv.DictReader(io.StringIO(run("predict", "m", "a", "--format", "csv"))))
    assert (rows[0]["label"], rows[3]["label"]) == ("'=1+1", "-1")
    printed = run("evaluate", "m", "a", "--report", "a.html") + run("inspect", "m")
    assert "[red]\\x1b[31m<script>" in printed
    assert "<script>" not in (here / "a.html").read_text()


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("label,body\na,x\n", "--text text", "no column 'text'.*'body'.*--text"),
        ("label,text\n", "--text text", "no rows"),
        ("label,text\na,x\na,y\n", "--text text", "two classes.*--label"),
        ("label,x\n" + "".join(f"{n},1\n" for n in range(50)), "", "different value on every"),
        ("label,x\n" + "".join(f"{n // 2},1\n" for n in range(20_004)), "", "10,000 classes"),
        ("label,text\na,x\nb,y\n", "--model polya", "--text"),
        ("label,text\na,x\nb,y\n", "--text text --ngrams 99", "from 1 to 10"),
        (">a\tX;Y\nACGT\n", "--k 13", "from 2 to 12"),
        (">a\tX;Y\nACGT\n>b\nACGT\n", "", r"record 2 \('b'\).*--taxonomy"),
        (">a\tX;Y\nACGT\n>a\tX;Z\nACGT\n", "", r"record 2 \('a'\).*same identifier"),
        (">a\tX;Y\nMKELLQ\n", "", r"record 1 \('a'\).*protein"),
    ],
    ids=range(11),
)
def test_mistakes_in_training_are_named(here, content, flags, message):
    with pytest.raises(pc.InputError, match=message):
        run("train", written(here / "a", content), *flags.split(), "-o", "m")
    assert not (here / "m").exists()


def test_reads_in_fastq_get_the_columns_of_qiime(here):
    trained("sequence", here)
    (read, *_), (lineage, *_) = made_up.sequences(5)
    reads = {"good": read.lower(), "short": "ACGT", "blank": "N" * 99}
    fastq = "".join(f"@{name} 1\n{bases}\n+\n{'I' * len(bases)}\n" for name, bases in reads.items())
    (here / "reads.gz").write_bytes(gzip.compress(fastq.encode()))
    rows = [line.split("\t") for line in run("predict", "a.model", "reads.gz").splitlines()]
    assert rows[0] == ["Feature ID", "Taxon", "Confidence"]
    assert [row[:2] for row in rows[1:]] == [
        ["good", lineage],
        ["short", "Unassigned"],
        ["blank", "Unassigned"],
    ]
    with pytest.raises(pc.InputError, match=r"record 3 \(after 'short"):
        run("predict", "a.model", written(here / "cut", fastq[:-20]))


@pytest.mark.parametrize(
    "header",
    [
        "X1;tax=d:Bacteria,p:Chlorobi;",
        'X1\tRoot;Bacteria;"Chlorobi"',
        "Bacteria;Chlorobi;",
        "AB0001.1 Bacteria; Chlorobi; c__; o__",
    ],
)
def test_lineages_in_headers(here, header):
    written(here / "a", f">{header}\nACGTACGTAC\nGTTT\n")
    (found,) = answer("train", "a", "--any-labels", "-o", "m")["classes"]
    assert found["label"].replace("d:", "").replace("p:", "") == "Bacteria;Chlorobi"


def test_one_text_serves_a_model_of_joined_columns(tmp_path):
    rows = "label,head,body\n" + "spam,win,cash now\nham,lunch,at noon\n" * 3
    model, lines = tmp_path / "m", written(tmp_path / "lines", "cash\nnoon\n")
    run("train", written(tmp_path / "rows", rows), "--text", "head", "--text", "body", "-o", model)
    assert [row["label"] for row in answer("predict", model, lines, "--lines")] == ["spam", "ham"]
    assert pc.predict(model, ["cash", "noon"])["label"].to_pylist() == ["spam", "ham"]
    assert answer("explain", model, "at noon")["label"] == "ham"
    with pytest.raises(pc.InputError, match="body"):
        pc.predict(model, {"head": ["win"]})
