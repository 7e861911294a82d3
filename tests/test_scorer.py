"""The plain scorer and the compiled predictor are twins."""

import json
import random
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from commanding import run

import pseudocount as pc
from pseudocount import scorer
from pseudocount.counting.hashed import HashedTerms
from pseudocount.counting.spans import Spans
from pseudocount.io import container

FIXTURES = Path(__file__).parent / "fixtures"
LETTERS = (
    "abciXYZ019    _-.,'$+#+\n\tÉßİe\u0301\u0323\u0307\u0345Σς東京😀\u200d\u0e01\u0e31한＋ﬁ\u0ece"
)
pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")


def assert_twins(model, rows):
    plain = scorer.Exported(pc.export(model, output="served") / scorer.MODEL_FILE)
    for row in rows:
        expected = model.predict_proba([row] if isinstance(row, str) else row)[0]
        found = plain.predict_proba(row)
        assert list(found) == model.classes_.tolist()
        np.testing.assert_allclose(list(found.values()), expected, atol=1e-9, err_msg=repr(row))


def odd_texts(seed, rows):
    rng = random.Random(seed)
    return ["".join(rng.choices(LETTERS, k=rng.randint(0, 40))) for _ in range(rows)]


def test_keys_and_their_table():
    terms = list(dict.fromkeys(odd_texts(0, 3000)))
    table = HashedTerms.of(pa.array(terms[::2]))
    assert table.keys.tolist() == [
        scorer.sealed(scorer.content_hash(t.encode())) for t in terms[::2]
    ]
    expected = [-1 if at % 2 else at // 2 for at in range(len(terms))]
    assert table.find(Spans.of(pa.array(terms))).tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ngrams": 3, "char_ngrams": 3, "min_count": 2},
        {"stop_words": ["a", "İ"], "min_length": 2},
        {"vocabulary": ["a", "b", "東", "c+"]},
        {"model": "multinomial", "char_ngrams": 2},
        {"model": "bernoulli", "ngrams": 2},
        {"model": "polya"},
    ],
    ids=str,
)
def test_texts(here, options):
    texts = odd_texts(0, 24)
    model = pc.TextClassifier(**options).fit(texts, [*"abc" * 8])
    assert_twins(model, [*texts, *odd_texts(1, 40), ""])


@pytest.mark.slow
def test_words():
    frozen = pc.TextClassifier("multinomial").fit(["a", "b"], [0, 1]).model_.frozen[0]
    plain, texts = scorer.PlainText(*frozen.packed()), odd_texts(2, 5000)
    for text in texts:
        compiled = frozen.block.tokeniser.words(text).joined()[0].as_py().decode()
        assert plain.words(text) == compiled.split(" ")[1:], ascii(text)


def test_several_labels(here):
    texts, labels = made_up.texts(0)
    model = pc.TextClassifier().fit(texts, [[a, "more"][: n % 3] for n, a in enumerate(labels)])
    assert_twins(model, made_up.texts(1, rows=20)[0])


def orders(seed, rows):
    frame, labels = made_up.table(seed, rows)
    rng, shift = np.random.default_rng(seed), np.array([int(each[-1]) for each in labels])
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        rng.uniform(0, 200, rows) + 100 * shift, "D"
    )
    frame["day"] = days.strftime("%d %b %Y %I:%M %p")
    frame["load"] = [f"{n} kg" for n in rng.poisson(20 + 5 * shift)]
    frame["price"] = [f"${n:,.2f}" if n > 900 else "Withheld" for n in rng.gamma(2 + shift) * 1500]
    frame["code"] = rng.choice(["7", "007", "1.5", "x", "y", "z", "NA"], rows)
    frame["id"] = [f"order-{seed}-{n}" for n in range(rows)]
    frame["note"] = made_up.texts(seed, rows)[0]
    return frame, labels


ODD_CELLS = {
    "size": [
        None,
        "",
        1e300,
        -1e9,
        np.inf,
        "12%",
        "(1,200.5)",
        "1.200",
        "1 500",
        "1,5",
        np.float32(3),
    ],
    "count": [0, 2.0, "3", 2.5, -0.0, "n/a"],
    "colour": [" red ", "RED", "new", "?", 3, np.nan],
    "flag": ["yes", "No", 1, 0, "TRUE", True, np.False_, "maybe"],
    "day": [
        "2024-06-01",
        "31 Feb 2024",
        "3 sept 24",
        date(2024, 5, 5),
        datetime(2031, 5, 5, 14),
        None,
    ],
    "load": ["25KG", 25, "3 lb", "1,000 kg", None],
    "price": ["Withheld", "$2,000.00", 2000, "other"],
    "code": [7, "7.0", "007", 1.5, "na"],
    "note": [None, "W1 w2001!"],
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"categorical": ["code"], "numeric": ["count"]}, {"model": "plain"}], ids=str
)
def test_tables(here, options):
    model = pc.TableClassifier(text=["note"], **options).fit(*orders(0, 400))
    rows = orders(1, 25)[0].to_dict("records")
    for name, values in ODD_CELLS.items():
        rows += [row for value in values for row in ({name: value}, rows[0] | {name: value})]
    assert_twins(model, rows)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["%Y-%j", "%G-W%V-%u", "%m/%d/%y %H:%M", "%Y-%m-%dT%H:%M:%S"])
def test_date_formats(here, form):
    days = pd.date_range("2023-01-01", periods=120, freq="101h")
    rows = [{"day": day} for day in days.strftime(form)]
    model = pc.TableClassifier(date=["day"], date_format=form).fit(rows[::2], days.month[::2] > 6)
    assert_twins(model, [*rows[1::6], {"day": "2023-08-01"}])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "case"),
    [
        pytest.param(index.parent / name, case, id=f"{index.parent.name}/{name}")
        for index in sorted(FIXTURES.glob("format-*/expected.json"))
        for name, case in json.loads(index.read_text("utf-8"))["classifiers"].items()
    ],
)
def test_the_files_of_every_release_are_served_or_refused(here, path, case):
    model = pc.load(path)
    has_old_dates = path.parent.name < "format-3" and model.model_.date_readers()
    if "sequence" in path.name or model.model_.settings.has_vectors or has_old_dates:
        with pytest.raises(pc.InputError, match="cannot be exported"):
            pc.export(model, output="served")
        assert not Path("served").exists()
    else:
        rows = case["inputs"]
        assert_twins(
            model, pd.DataFrame(rows).to_dict("records") if isinstance(rows, dict) else rows
        )


def test_a_misspelt_column_or_an_ambiguous_number_is_an_error(here):
    model = pc.TableClassifier().fit(*made_up.table(0))
    plain = scorer.Exported(pc.export(model, output="served") / scorer.MODEL_FILE)
    assert plain.predict_proba({" Colour": "red"}) == plain.predict_proba({"colour": "red"})
    with pytest.raises(ValueError, match="no column 'color'"):
        plain.predict_proba({"color": "red"})
    with pytest.raises(ValueError, match="a decimal or a number of thousands"):
        plain.predict_proba({"size": "1,200"})
    with pytest.raises(ValueError, match="'1 month' is not a number"):
        plain.predict_proba({"size": "1 month"})
    with pytest.raises(TypeError, match="a dict of cells"):
        plain.predict_proba("red")


def test_an_export_imports_only_numpy(here):
    assert scorer.FORMAT_VERSION == container.VERSION
    run("train", "a.csv", *made_up.write("text", here / "a.csv", 0), "-o", "m")
    run("export", "m", "-o", "served")
    assert Path("served/scorer.py").read_bytes() == Path(scorer.__file__).read_bytes()
    script = """
import json, sys
before = set(sys.modules)
import scorer
found = scorer.predict_proba("w1 w1001")
others = {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
print(json.dumps([list(found.values()), sorted(n for n in others if n[0] != "_")]))
"""
    found, imported = json.loads(
        subprocess.check_output([sys.executable, "-c", script], cwd="served")
    )
    assert set(imported) - {"cython_runtime"} == {"numpy", "scorer"}
    assert found == pytest.approx(pc.load("m").predict_proba(["w1 w1001"])[0])


def test_an_export_replaces_only_an_export(here):
    model = pc.TextClassifier().fit(["a", "b"], [0, 1])
    for _ in range(2):
        pc.export(model, output="served")
    Path("served/scorer.py").write_text("my own")
    with pytest.raises(pc.InputError, match="is not from an export"):
        pc.export(model, output="served")
    assert Path("served/scorer.py").read_text() == "my own"
