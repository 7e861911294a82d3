"""Rows as they really come: out of range, dated, holed, interacting, and with text beside them."""

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run
from scipy.special import logit

import pseudocount as pc
from pseudocount.classify.fitting import gaussian_process
from pseudocount.classify.prediction.settings import TableSample
from pseudocount.classify.statistics.sample import Sample


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tickets(rng, n=600):
    """A ticket is urgent if it says so or came by phone."""
    words, filler = rng.random(n) < 0.3, rng.choice(["please", "order", "help", "thanks"], (n, 3))
    channel = rng.choice(["phone", "mail", "chat"], n)
    return pd.DataFrame(
        {
            "subject": np.where(words, "server down", "a question"),
            "body": [" ".join(row) for row in filler],
            "channel": channel,
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.integers(90, size=n)),
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(60, size=n), "D"),
            "label": np.where(words | (channel == "phone"), "urgent", "calm"),
        }
    )


def test_leave_one_out_equals_refitting_without_one_copy(rng):
    x, centred_targets, copies = (
        rng.normal(size=(12, 5)),
        rng.normal(size=(12, 2)),
        np.resize([1.0, 3.0], 12),
    )
    kernel = x @ x.T
    fit = gaussian_process.fitted(kernel.astype(np.float32), centred_targets, 0.5, copies)
    for at in range(12):
        rows = np.arange(12).repeat((copies - (np.arange(12) == at)).astype(int))
        weights = np.linalg.solve(
            kernel[np.ix_(rows, rows)] + 0.5 * np.eye(len(rows)), centred_targets[rows]
        )
        expected = kernel[at, rows] @ weights
        assert kernel[at] @ fit.weights - fit.self_influence[at] == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0.5, 1000.1), (1.7e9, 1)])
def test_a_number_beyond_the_range_is_as_at_its_edge(shift, scale):
    x = shift + scale * np.r_[10:60, 100:110]
    model = pc.TableClassifier().fit({"x": np.tile(x, 2)}, (["small"] * 50 + ["big"] * 10) * 2)
    queries = shift + scale * np.array([109, 150, 1e6])
    assert model.predict({"x": queries}).tolist() == ["big"] * 3
    edge, *beyond = model.predict_proba({"x": queries})[:, 0]
    assert beyond == pytest.approx([edge, edge], abs=0.1 if shift > 1 else 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [500, 9000])
def test_columns_that_matter_only_together(rng, rows):
    X = pd.DataFrame(rng.normal(size=(rows + 500, 5)), columns=["age", "debt", *"xyz"])
    y = (X.age > 0) ^ (X.debt > 0)
    model = pc.TableClassifier().fit(X[:rows], y[:rows])
    assert model.score(X[rows:], y[rows:]) > 0.9
    row = {"age": 1, "debt": -1, "x": 0, "y": 0, "z": 0}
    why = model.explain(row)
    assert next(iter(why.shares)) == "age × debt"
    assert why.baseline + sum(why.shares.values()) == pytest.approx(
        logit(model.predict_proba(row).max())
    )
    assert abs(model.explain({"age": 1}).log_odds) < 1


@pytest.mark.long
def test_a_few_telling_columns_among_very_many(rng):
    X, y = rng.normal(size=(400, 800)), rng.integers(2, size=400)
    X[:, :10] += 0.8 * y[:, None]
    shares = pc.TableClassifier().fit(X[:150], y[:150]).predict_proba(X[150:])
    assert -np.log(shares[np.arange(250), y[150:]]).mean() < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("form", [None, "%Y-%m-%d %H:%M", "%d/%m/%Y %H.%M", "%b %d, %Y %I:%M %p"])
@pytest.mark.parametrize("rule", ["trend", "weekday", "month", "hour"])
def test_dates_are_learned(rng, form, rule):
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(1_500_000, size=900), "min")
    rules = [when > "2024-03-31", when.day_of_week > 4, when.month.isin([6, 12]), when.hour < 7]
    y = dict(zip(["trend", "weekday", "month", "hour"], rules, strict=True))[rule]
    X = pd.DataFrame({"at": when.strftime(form) if form else when})
    model = pc.TableClassifier().fit(X[:600], y[:600])
    assert model.column_types_ == {"at": "date"}
    assert model.score(X[600:], y[600:]) > 0.97
    assert f"at ({rule})" in next(iter(model.explain(X.iloc[700]).shares))


def test_a_missing_cell_is_evidence_but_an_unmentioned_column_is_not(rng):
    y = np.resize(["a", "b"], 300)
    X = pd.DataFrame(
        {"x": np.where(y == "a", np.nan, rng.normal(size=300)), "z": rng.normal(size=300)}
    )
    model = pc.TableClassifier().fit(X, y)
    assert model.predict_proba({"x": None, "z": 0.1})[0, 0] > 0.95
    assert model.predict_proba({"x": 0.3, "z": 0.1})[0, 0] < 0.05
    assert model.predict_proba({"z": 0.1})[0, 0] == pytest.approx(0.5, abs=0.1)
    with pytest.raises(pc.InputError, match="'zz'"):
        model.predict({"zz": 0.1})
    with pytest.raises(pc.InputError, match="'x'"):
        model.predict(X[["z"]])


def test_values_are_known_however_they_are_spelled():
    y = ["a", "b", "c"] * 20
    X = pd.DataFrame({"region": ["NA", "EU", None] * 20, "code": pd.Categorical([1, 5, 9] * 20)})
    model = pc.TableClassifier(categorical=["region"]).fit(X, y)
    assert model.column_types_["code"] == "categorical"
    assert model.predict({"region": "NA"})[0] == "a"
    assert model.predict({"code": 5.0})[0] == "b"
    flags = pc.TableClassifier().fit({"paid": ["yes", "no"] * 20}, ["a", "b"] * 20)
    for cells in [True, False], [1, 0]:
        assert (
            flags.predict_proba({"paid": cells}) == flags.predict_proba({"paid": ["yes", "no"]})
        ).all()


def test_a_query_needs_no_identifier(rng, tmp_path):
    rows = tickets(rng)[["channel", "label"]].assign(id=np.arange(600))
    model = pc.train(rows, output=tmp_path / "m")
    rows[["channel"]].to_csv(tmp_path / "q.csv", index=False)
    expected = model.predict(rows[["channel", "id"]]).tolist()
    assert model.predict(rows[["channel"]]).tolist() == expected
    assert [
        row["label"] for row in answer("predict", tmp_path / "m", tmp_path / "q.csv")
    ] == expected


def test_turkish_capitals_and_newer_characters():
    model = pc.TextClassifier(char_ngrams=0).fit(
        ["iyi", "kötü", "a\u0eceb"], ["good", "bad", "odd"]
    )
    assert model.predict(["İyi", "İYİ", "b"]).tolist() == ["good", "good", "odd"]


@pytest.mark.slow
def test_text_beside_columns(rng, here):
    train, test = tickets(rng), tickets(rng)
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    texts = "--text", "subject", "--text", "body"
    with pytest.warns(pc.PseudocountWarning, match="'channel', 'age' and 'day'. --all-columns"):
        run("train", "train.csv", *texts, "-o", "texts")
    with pytest.warns(pc.PseudocountWarning, match="'age' and 'day'"):
        run("train", "train.csv", *texts, "--categorical", "channel", "-o", "some")
    run("train", "train.csv", *texts, "--all-columns", "-o", "all")
    alone, *joint = (
        answer("evaluate", m, "test.csv")["accuracy"] for m in ("texts", "some", "all")
    )
    assert alone < 0.85 < 0.99 < min(joint)
    why = answer("explain", "all", "subject=server down", "channel=mail")
    assert why["label"] == "urgent"
    assert why["shares"][0]["term"].startswith("subject: ")
    assert "channel = phone" in run("inspect", "all")
    X = test.drop(columns="label")
    fitted = pc.TableClassifier(text=["subject", "body"]).fit(train[X.columns], train.label)
    np.testing.assert_allclose(fitted.predict_proba(X), pc.load("all").predict_proba(X), atol=1e-6)


def test_characters_are_kept_only_where_they_help(rng):
    def keeps(texts, y, **options):
        tuning = pc.TextClassifier(**options).fit(texts, y).model_.tuning
        return "tried_characters" in [each.name for each in tuning.folded]

    y, stems = (
        np.resize(["ing", "ed"], 300),
        ["".join(w) for w in rng.choice(list("bcklmo"), (300, 7))],
    )
    endings = [f"the {stem}{ending}" for stem, ending in zip(stems, y, strict=True)]
    assert keeps(endings, y)
    assert not keeps(endings, y, char_ngrams=0)
    assert not keeps([f"{stem} {word}" for stem, word in zip(stems, y, strict=True)], y)


@pytest.mark.slow
@pytest.mark.parametrize("text", [[], ["subject", "body"]])
def test_streaming_merging_and_forgetting_equal_one_fit(rng, monkeypatch, tmp_path, text):
    for kind in Sample, TableSample:
        monkeypatch.setattr(kind, "ROWS", 500)
        monkeypatch.setattr(kind, "TRIALS", 300)
    X = tickets(rng, 2000)
    y, new = X.pop("label"), lambda: pc.TableClassifier(text=text)
    whole, (first, second) = new().fit(X[:1600], y[:1600]), (slice(700), slice(700, 1600))
    streamed = new().partial_fit(X[second], y[second]).partial_fit(X[first], y[first])
    merged = new().fit(X[first], y[first]).merge(new().fit(X[second], y[second]))
    new().fit(X, y).save(tmp_path / "m")
    forgetful = pc.load(tmp_path / "m").forget(X[1600:], y[1600:])
    for model in streamed, merged, forgetful:
        np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-9)
    with pytest.warns(pc.PseudocountWarning, match="used up the reserve"):
        forgetful.forget(X[:800], y[:800])


def test_neither_file_keeps_a_forgotten_word(rng, tmp_path):
    y = np.resize(["ing", "ed"], 300)
    texts = [
        f"the {''.join(w)}{e}" for w, e in zip(rng.choice(list("bcklmo"), (300, 7)), y, strict=True)
    ]
    pc.TextClassifier().fit([*texts, "the zzyzx"], [*y, "ed"]).save(path := tmp_path / "m")
    assert b"zzyz" in (tmp_path / "m.private").read_bytes()
    pc.load(path).forget(["the zzyzx"], ["ed"]).save(path)
    assert not any(b"zzyz" in each.read_bytes() for each in tmp_path.iterdir())
