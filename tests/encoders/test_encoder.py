"""With a real encoder. These skip where it cannot be had, except in CI."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, start

import pseudocount as pc
from pseudocount.encoders.sources import Encoder, runner_in

pytestmark = pytest.mark.slow

NAME = "Xenova/all-MiniLM-L6-v2"
TEXTS = ["I want a refund", "please reimburse me", "my parcel is late", "where is the courier"] * 2
LABELS = ["money", "money", "post", "post"] * 2


@pytest.fixture(scope="module")
def folder():
    try:
        return pc.fetch(NAME)
    except pc.PseudocountError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(
        folder,
        tmp_path / "encoder",
        copy_function=lambda a, b: Path(b).symlink_to(Path(a).resolve()),
    )


def rewrite(path, content):
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(json.dumps(content))


def test_vectors_are_those_on_the_models_card(folder):
    found = Encoder.named(NAME).vectors(
        ["This is an example sentence", "Each sentence is converted"]
    )
    np.testing.assert_allclose(
        found[:, :2], [[0.0676569, 0.0634959], [0.0864386, 0.1027626]], atol=1e-5
    )


def test_a_vector_does_not_depend_on_its_batch(folder):
    texts = [*pd.read_csv("examples/messages.csv").text, "", "word " * 1000]
    encoder = Encoder.named(NAME)
    np.testing.assert_array_equal(encoder.vectors(texts), [encoder.vectors([t])[0] for t in texts])


def test_it_knows_words_that_it_was_never_shown_and_forgets_exactly(folder, here):
    pd.DataFrame({"text": TEXTS, "label": LABELS}).to_csv("a.csv", index=False)
    run("train", "a.csv", "--text", "text", "--embed", NAME, "-o", "m")
    model, new = pc.load("m"), ["money back", "delayed shipment"]
    assert model.predict(new).tolist() == ["money", "post"]
    why = answer("explain", "m", "money back")
    assert (why["shares"][0]["term"], why["nearest"][0]["label"]) == ("(meaning)", "money")
    before = model.predict_proba(new)
    model.learn_one("lost in transit", "post")
    model.partial_fit(["overcharged", "no show"], ["money", "post"])
    model.forget(["no show", "lost in transit", "overcharged"], ["post", "post", "money"])
    np.testing.assert_array_equal(model.predict_proba(new), before)
    table = pc.TableClassifier(text=["t"], embed=NAME).fit({"t": TEXTS, "x": [1] * 8}, LABELS)
    assert table.predict({"t": new, "x": [1, 1]}).tolist() == ["money", "post"]


def test_loading_downloads_nothing_and_names_the_command_that_does(folder, here):
    pc.TextClassifier(embed=NAME).fit(TEXTS, LABELS).save("m")
    empty = os.environ | {"HF_HUB_CACHE": str(here / "cache")}
    assert start("inspect", "m", env=empty).wait() == 0
    assert (
        f"pseudocount fetch {NAME} --revision"
        in start("explain", "m", "x", env=empty).communicate()[1]
    )
    assert not list(here.glob("cache/**/*.onnx"))


def test_another_encoder_is_refused(copy, monkeypatch, folder):
    model = pc.TextClassifier(embed=copy).fit(TEXTS, LABELS)
    mean = runner_in(copy, "").vectors(TEXTS[:1])
    rewrite(copy / "1_Pooling/config.json", {"pooling_mode_cls_token": True})
    assert (mean @ runner_in(copy, "").vectors(TEXTS[:1]).T).item() < 0.9
    with pytest.raises(pc.InputError, match="not the encoder that the model was trained with"):
        model.predict(TEXTS)
    monkeypatch.setenv("PSEUDOCOUNT_ENCODER", str(folder))
    assert model.predict(TEXTS).tolist() == LABELS


def test_the_length_limit_is_the_models_own(copy):
    rewrite(copy / "sentence_bert_config.json", {"max_seq_length": 4})
    first, second = runner_in(copy, "").vectors(["red car today", "red car never"])
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("modules.json", [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}]),
        ("config.json", {"architectures": ["BertForSequenceClassification"]}),
        ("1_Pooling/config.json", {"pooling_mode_weightedmean_tokens": True}),
        ("onnx/model.onnx", "not a graph"),
    ],
)
def test_what_cannot_be_run_properly_is_refused(copy, file, content):
    rewrite(copy / file, content)
    with pytest.raises(pc.InputError, match="cannot be run properly"):
        pc.TextClassifier(embed=copy).fit(TEXTS, LABELS)
