"""NAME predicts and is safe to pass on. NAME.private learns."""

import json
import os
import pickle
import shutil
import weakref
from contextlib import suppress
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run

import pseudocount as pc
from pseudocount import scorer
from pseudocount.classify.features.vectors.cells import coded
from pseudocount.io import container, pairs

FIXTURES = Path(__file__).parents[2] / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")


def alone(path):
    Path("alone").mkdir(exist_ok=True)
    return shutil.copy(path, "alone")


def people(rows=90):
    """With secrets that one or two rows hold, and words and categories that three do."""
    frame = pd.DataFrame({"email": [f"zq{n}x@example.org" for n in range(rows)]})
    frame["number"] = 70_001 + np.arange(rows)
    frame["town"] = ["zqtown", "zqville", "zqville", *["hamlet"] * 3, *["city"] * (rows - 6)]
    frame["note"] = [f"paid late w{n % 7}" for n in range(rows)]
    frame.loc[:1, "note"] = "pin zqword paid", "zqword zqother"
    frame.loc[3:5, "note"] = "thrice paid"
    frame["label"] = ["left"] * 6 + ["left", "stayed", "stayed"] * ((rows - 6) // 3)
    frame["tags"] = frame["label"] + ";a;b"
    frame["weight"] = 7
    return frame


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--text note --all-columns --drop tags --drop weight",
        "--text note --all-columns --drop tags --drop weight --model plain",
        "--text note --all-columns --drop tags --weight weight",
        "--text note --all-columns --drop label --drop weight --label tags --label-sep ;",
        "--text note --char-ngrams 6",
        "--text note --weight weight",
        "--text note --model bernoulli",
        "--text note --label tags --label-sep ;",
    ],
)
def test_no_secret_is_in_the_model_an_export_or_what_inspect_says(here, flags):
    people().to_csv("people.csv", index=False)
    run("train", "people.csv", *flags.split(), "-o", "m")
    run("export", "m", "-o", "served")
    assert b"zqword" in Path("m.private").read_bytes()
    assert Path("m.private").stat().st_mode & 0o777 == 0o600
    said = [json.dumps(answer("inspect", "m", "--top", top)) for top in (50, 1000)]
    assert all("thrice" in each for each in said)
    assert all("hamlet" in each for each in said) == ("--all-columns" in flags)
    for content in (
        *(each.read_bytes() for each in (here / "m", *Path("served").iterdir())),
        *(each.encode() for each in said),
    ):
        for secret in b"example.org", b"zqtown", b"zqville", b"zqword", b"zqother", b"zqwo":
            assert secret not in content
        assert np.float64(70_005).tobytes() not in content


def test_not_even_the_keys_of_an_identifier_are_shared(here):
    frame = people().drop(columns=["tags", "weight", "note"])
    pc.train(frame, output="m")
    with container.opened("m") as saved:
        columns = {each["name"]: each for each in saved.header["blocks"][0]["columns"]}
        assert "inputs" not in saved.arrays
        assert len(saved.arrays["0.keys"]) == columns["town"]["terms"] == 4
    for name in "email", "number":
        assert columns[name] == {"name": name, "kind": "identifier", "terms": 0, "bins": 0}


def test_the_order_of_the_rows_leaves_no_trace(here):
    frame = people().drop(columns=["tags", "weight"])
    for name, rows in {"a": frame, "b": frame[::-1]}.items():
        pc.train(rows, text="note", all_columns=True, model="plain", output=name)
    with container.opened("a") as a, container.opened("b") as b:
        for name in a.arrays:
            assert np.array_equal(a.arrays[name], b.arrays[name])


def test_a_key_is_not_the_hash_that_can_be_undone(here):
    pc.train(people(), text="note", output="m")
    plain = scorer.content_hash(b"zqword")
    found = [
        np.uint64(n).tobytes() in Path("m").read_bytes() for n in (plain, scorer.sealed(plain))
    ]
    assert found == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("kind", made_up.CLASSIFIERS)
def test_alone_it_answers_as_the_pair_does_and_refuses_to_change(here, kind):
    blank, make = made_up.CLASSIFIERS[kind]
    (X, y), new = make(0), make(1, rows=20)[0]
    model = type(blank)(**blank.get_params()).fit(X, y)
    model.save("m")
    shared = pc.load(alone("m"))
    shared.save("again")
    assert Path("again").read_bytes() == Path("m").read_bytes()
    assert not Path("again.private").exists()
    first = made_up.take(new, [1])
    for twin in shared, pickle.loads(pickle.dumps(shared)):
        np.testing.assert_allclose(twin.predict_proba(new), model.predict_proba(new), atol=1e-12)
        assert twin.explain(first).shares == pytest.approx(model.explain(first).shares)
        assert twin.telling_terms(3).to_pylist() == model.telling_terms(3).to_pylist()
        assert twin.leave_one_out_ == model.leave_one_out_
    changes = [
        lambda: shared.partial_fit(X, y),
        lambda: shared.forget(X, y),
        lambda: shared.merge(model),
        lambda: model.merge(shared),
    ]
    if kind != "sequence":
        row = first[0] if isinstance(first, list) else first.iloc[0].to_dict()
        assert shared.predict_proba_one(row) == pytest.approx(model.predict_proba_one(row))
        changes.append(lambda: shared.learn_one(row, y[0]))
    for change in changes:
        with pytest.raises(pc.InputError, match=r"m\.private is missing"):
            change()


@pytest.fixture
def trained(here):
    for seed, name in enumerate("abc"):
        flags = made_up.write("text", here / f"{name}.csv", seed, rows=40 + seed)
        run("train", f"{name}.csv", *flags, "-o", name)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["predict", "predict --coverage 0.8", "evaluate", "explain"])
def test_commands_that_need_only_the_model(trained, command):
    name, *flags = command.split()
    assert run(name, alone("a"), "b.csv", *flags) == run(name, "a", "b.csv", *flags)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["update", "forget", "audit", "drift", "merge"])
def test_a_model_copied_over_an_older_pair_is_not_paired_with_it(trained, command):
    shutil.copy("b", "a")
    before = Path("a").read_bytes(), Path("a.private").read_bytes()
    assert run("predict", "a", "c.csv") == run("predict", "b", "c.csv")
    with pytest.raises(pc.InputError, match=r"a\.private belongs to another model"):
        run(command, "a", *(["c", "-o", "a"] if command == "merge" else ["b.csv"]))
    assert (Path("a").read_bytes(), Path("a.private").read_bytes()) == before
    shutil.copy("b.private", "a.private")
    assert answer("update", "a", "c.csv")["rows"] == 41 + 42


@pytest.mark.slow
@pytest.mark.parametrize("first", range(3))
@pytest.mark.parametrize("second", range(4))
def test_writers_that_die_between_their_moves_leave_a_pair(trained, monkeypatch, first, second):
    class Died(BaseException):
        pass

    def dying_after(moves, *words):
        left = iter(range(moves))

        def move(source, target):
            if next(left, None) is None:
                raise Died
            os.replace(source, target)  # noqa: PTH105

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", move)
            with suppress(Died):
                pc.update("a", *words)

    for moves, data in (first, "b.csv"), (second, "c.csv"):
        dying_after(moves, data)
        whole = pc.load("a").model_
        assert not whole.alone
        assert whole.rows == answer("inspect", alone("a"))["rows"]
    assert whole.rows == 40 + 41 * (first == 2) + 42 * (second >= 2 + (first == 2))
    run("forget", "a", "a.csv")
    assert [each.name for each in Path().glob("*a*.private")] == ["a.private"]


def test_a_reader_that_a_writer_overtakes_reads_again(trained, monkeypatch):
    opened_private = pairs.opened_private

    def overtaken(*arguments):
        monkeypatch.setattr(pairs, "opened_private", opened_private)
        pc.update("a", "b.csv")
        return opened_private(*arguments)

    monkeypatch.setattr(pairs, "opened_private", overtaken)
    model = pc.load("a").model_
    assert (model.alone, model.rows) == (None, 81)


def test_a_damaged_private_file_stops_only_changes(trained):
    content = bytearray(Path("a.private").read_bytes())
    content[len(content) // 2] ^= 1
    Path("a.private").write_bytes(content)
    assert len(pc.load("a").predict(["w1"])) == 1
    with pytest.raises(pc.InputError, match=r"a\.private is damaged"):
        run("update", "a", "b.csv")


def test_without_a_sample_there_is_no_private_file_and_no_update(trained):
    model = pc.train("b.csv", text="text", output="a", no_sample=True)
    assert not Path("a.private").exists()
    assert b"w1 w1" not in pickle.dumps(model)
    assert b"w1 w1" in pickle.dumps(pc.load("b"))
    with pytest.raises(pc.InputError, match="saved without one"):
        run("update", "a", "c.csv")


def test_a_users_own_file_is_not_taken_for_the_private_one(trained):
    Path("d.private").write_text("my notes")
    with pytest.raises(pc.InputError, match="not a model"):
        run("merge", "a", "b", "-o", "d")
    with pytest.raises(pc.InputError, match="Name the model itself"):
        run("update", "a.private", "b.csv")
    assert (Path("d").exists(), Path("d.private").read_text()) == (False, "my notes")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "case"),
    [
        pytest.param(index.parent / name, case, id=f"{index.parent.name}/{name}")
        for index in sorted(FIXTURES.glob("format-[123]/expected.json"))
        for name, case in json.loads(index.read_text("utf-8"))["classifiers"].items()
        if "encoder" not in case
    ],
)
def test_an_old_file_is_split_when_next_saved(here, path, case):
    old = pc.load(shutil.copy(path, "m"))
    old.save("m")
    found = pc.load(alone("m")).predict_proba(case["inputs"])
    np.testing.assert_allclose(found, pc.load("m").predict_proba(case["inputs"]), atol=1e-12)
    with container.opened("m") as saved:
        assert not [name for name in saved.arrays if name.startswith("folded")]
        assert not len(saved.arrays.get("sample.classes", ()))
    if not getattr(old.model_.settings, "has_vectors", False):
        np.testing.assert_allclose(found, old.predict_proba(case["inputs"]), atol=1e-12)
    assert pc.load("m").forget(*case["learned"]).model_.rows == old.model_.rows - 3


def test_the_vectors_of_an_old_file_stay_private(here):
    case = json.loads((FIXTURES / "format-3/expected.json").read_text("utf-8"))["classifiers"]
    own = coded(np.array(case["table-vector.model"]["inputs"][:1])).tobytes()
    pc.load(FIXTURES / "format-3/table-vector.model").save("m")
    assert [own in Path(name).read_bytes() for name in ("m", "m.private")] == [False, True]


def test_an_old_file_without_its_sample_says_when_it_cannot_learn():
    model = pc.load(FIXTURES / "format-3/text-no-sample.model")
    with pytest.raises(pc.InputError, match="would learn little from so many more"):
        model.partial_fit(*made_up.texts(1, rows=300))
    with pytest.raises(pc.InputError, match="needs the training rows"):
        pc.audit(model, {"text": ["w1"], "label": ["class 0"]})
    with pytest.warns(pc.PseudocountWarning, match="new class 'new'"):
        assert model.partial_fit(["w1", "w2"], ["class 0", "new"]).model_.rows == 32


def test_one_file_is_let_go_before_the_other_is_made(here):
    made = []

    def content():
        assert not any(earlier() is not None for earlier in made)
        array = np.arange(5)
        made.append(weakref.ref(array))
        return {}, {"numbers": array}

    pairs.save("m", "text", content, content)
    assert len(made) == 2
