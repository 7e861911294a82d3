"""Write a release's fixtures: model files, `--state` files and pickles, each with its answers.

Run ``python tests/freeze.py`` with that release installed. It adds only what is missing, since a
fixture is never rewritten.
"""

import json
import os
import pickle
import shutil
import tempfile
import warnings
from inspect import signature
from pathlib import Path

import made_up
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from commanding import answer, written

import pseudocount as pc
from pseudocount.distributions.base import Distribution, brief
from pseudocount.io.container import VERSION

FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = FIXTURES.parents[1] / "examples"
ENCODER = "Xenova/all-MiniLM-L6-v2"


def plain(value):
    """As JSON holds it."""

    def convert(each):
        return each.to_pylist() if isinstance(each, pa.Table) else each.tolist()

    return json.loads(json.dumps(value, default=convert))


def recorded(value):
    """Its repr in the form that the fixtures hold: a distribution's has its bare parameters."""
    if isinstance(value, pc.Mixture):
        parts = repr(type(value.components)(map(recorded, value.components))).replace("'", "")
        return f"Mixture(components={parts}, log_weights={value.log_weights!r})"
    if isinstance(value, Distribution):
        pairs = zip(signature(type(value)).parameters, value.parameters.values(), strict=True)
        return f"{type(value).__name__}({', '.join(f'{k}={brief(v)}' for k, v in pairs)})"
    return repr(value)


def fetch_encoder_of(case):
    """A test skips where its fixture's encoder cannot be had, except in CI."""
    try:
        if "encoder" in case:
            pc.fetch(case["encoder"], revision=case["revision"])
    except pc.PseudocountError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def tolerance_for(case):
    """The last digits of an encoder's vectors depend on the processor."""
    return {"atol": 1e-3} if "encoder" in case else {"rtol": 1e-7, "atol": 1e-12}


def records(frame):
    return json.loads(frame.to_json(orient="records"))


def classifiers():
    """Each one's name, an unfitted estimator, and its rows and labels."""
    texts, labels = made_up.texts(0, rows=30)
    frame, classes = made_up.table(0, rows=30)
    rows = records(frame)
    days = [f"2026-{1 + n % 12:02}-{1 + n % 28:02}" for n in range(30)]
    mixed = [row | {"day": d, "note": t} for row, d, t in zip(rows, days, texts, strict=True)]
    vectors, groups = made_up.vectors(0, rows=30, length=4)
    label_sets = [[label, "extra"][: n % 3] for n, label in enumerate(labels)]
    reads, lineages = made_up.sequences(0, rows=12, classes=4, length=120)
    amplicons = [f"GTGCCAGCAGCCGCGGTAA{read}ATTAGATACCCTGGTAGTCC" for read in reads]
    primers = "GTGYCAGCMGCCGCGGTAA,GGACTACNVGGGTWTCTAAT"
    options = {"ngrams": 1, "char_ngrams": 3, "min_count": 2, "stop_words": ["w1"]}

    yield "text", pc.TextClassifier(), texts, labels
    yield "text-options", pc.TextClassifier(**options), texts, labels
    yield "text-vocabulary", pc.TextClassifier(vocabulary=["w1", "w1001", "w2001"]), texts, labels
    yield "text-label-sets", pc.TextClassifier(), texts, label_sets
    yield "text-numbered", pc.TextClassifier(), texts, [int(label[-1]) for label in labels]
    yield "text-encoded", pc.TextClassifier(embed=ENCODER), texts[:8], labels[:8]
    for model in ("multinomial", "bernoulli", "polya"):
        yield f"text-{model}", pc.TextClassifier(model), texts, labels
    yield "table", pc.TableClassifier(), rows, classes
    yield "table-plain", pc.TableClassifier("plain", alpha="evidence"), rows, classes
    yield "table-mixed", pc.TableClassifier(date=["day"], text=["note"]), mixed, classes
    firsts = [{"day": f"01/{1 + n % 12:02}/{2024 + n // 12}"} for n in range(24)] * 2
    halves = (["early"] * 6 + ["late"] * 6) * 4
    yield "table-dates", pc.TableClassifier(), firsts, halves
    yield "table-date-format", pc.TableClassifier(date_format="%d/%m/%Y"), firsts, halves
    scores = ["Withheld" if n % 3 == 0 else f"{n / 7:.2f}" for n in range(30)]
    profits = ["($1.50)", "(2.50 $)", "($3.50)"] * 5 + ["4.25", "5.75", "6.50"] * 5
    coded = [{"score": a, "profit": b} for a, b in zip(scores, profits, strict=True)]
    yield "table-codes", pc.TableClassifier(), coded, ["low"] * 15 + ["high"] * 15
    yield "table-vector", pc.TableClassifier(vector=True), vectors.round(3).tolist(), groups
    yield "sequence-plain", pc.SequenceClassifier(), reads, lineages
    yield "sequence-primers", pc.SequenceClassifier(primers=primers), amplicons, lineages


def fitted():
    """Each one's name, a fitted estimator, and rows and labels that it has learned."""
    for name, blank, rows, labels in classifiers():
        if name in ("text", "table"):
            online = type(blank)()
            for row, label in zip(rows, labels, strict=True):
                online.learn_one(row, label)
            yield f"{name}-online", online, rows, labels
            weights = np.resize([1, 1, 1, 0.5, 2.25], len(rows))
            yield f"{name}-weighted", type(blank)().fit(rows, labels, weights), rows, labels
        yield name, blank.fit(rows, labels), rows, labels
    rng = np.random.default_rng(0)
    counts, labels = rng.integers(5, size=(30, 5)).tolist(), rng.integers(3, size=30).tolist()
    for name in pc.estimators.__all__:
        yield name, getattr(pc.estimators, name)().fit(counts, labels), counts, labels


def predictions(model, rows, labels):
    case = {
        "classes": model.classes_,
        "inputs": rows[3:6],
        "probabilities": model.predict_proba(rows[3:6]),
        "learned": [rows[:3], labels[:3]],
    }
    if getattr(model, "embed", None):
        case["encoder"], case["revision"], _ = model.model_.settings.encoder
    return plain(case)


STATES = {
    "successes": "--by shop --successes won --trials tried",
    "ungrouped": "--successes won --trials tried",
    "outcome": "--by shop --outcome colour --success red",
    "events": "--by shop --events won --exposure size",
    "events-prior-by": "--by shop --events won --exposure tried --prior-by size",
    "values": "--by shop --value size",
    "values-counted": "--by shop --value size --count tried",
    "values-summarised": "--by shop --mean size --sd won --count tried",
    "two-keys": "--by shop --by colour --successes won --trials tried",
    "two-keys-values": "--by shop --by colour --value size",
}
STATE_HEADER = "shop,colour,won,tried,size\n"
STATE_ROWS = (
    "north,red,4,12,6.5\nsüd,blue,8,12,9\neast,red,1,20,2\nwest,blue,9,30,4.25\n"
    "north,blue,2,9,5\nsüd,blue,3,7,11\neast,red,2,14,3.5\nwest,red,5,11,1\n"
)
LATER_ROWS = "north,red,1,2,7\nnew,blue,2,5,3\n"
COUNTED_FIELDS = "group successes trials events exposure count raw prior_by"
"""What a state holds. The estimates that follow from it may improve from release to release."""


def state(path, flags, scratch):
    first = written(scratch / "first.csv", STATE_HEADER + STATE_ROWS)
    later = written(scratch / "later.csv", STATE_HEADER + LATER_ROWS)
    answer("rates", first, *flags, "--state", path)
    copy = shutil.copy(path, scratch)
    groups = answer("rates", later, *flags, "--state", copy, "--sort", "input")["groups"]
    names = [name for name in COUNTED_FIELDS.split() if name in groups[0]]
    fields = {name: [group[name] for group in groups] for name in names}
    return {"rows": STATE_HEADER + LATER_ROWS, "flags": flags, "fields": fields}


def library_models():
    """One of every family, from the present format's files."""
    for name in json.loads((FIXTURES / f"format-{VERSION}/expected.json").read_bytes())["models"]:
        yield name.replace(".", "-"), pc.load(FIXTURES / f"format-{VERSION}" / name)


def values():
    """Whatever else is public and pickles, with expressions in `it` that must keep their values."""
    beliefs = [
        pc.Bernoulli(0.3),
        pc.Binomial(5, 0.3),
        pc.Categorical([0.2, 0.8]),
        pc.Multinomial(5, [0.2, 0.8]),
        pc.DirichletMultinomial(5, [1, 2]),
        pc.BetaPrime(3, 4),
    ]
    for _, model in library_models():
        beliefs += [model.prior, model.posterior]
        if not isinstance(model, pc.LinearModel):
            beliefs.append(model.predictive())
    beliefs += [pc.BetaBinomial(5, 2, 3), pc.StudentT(4, 1, 2)]
    by_kind = {type(each).__name__: each for each in beliefs}
    yield "distributions", by_kind, ["{name: repr(each) for name, each in it.items()}"]

    errors = [pc.InputError, pc.ModelFileError, pc.MissingExtraError, pc.PseudocountWarning]
    raised = [kind("Check `label=`.") for kind in errors]
    yield "errors", raised, ["[(type(each).__name__, each.option) for each in it]"]

    coin = pc.BinomialModel(pc.Beta(2, 2)).update(successes=7, trials=10)
    draws = pc.simulate(np.multiply, pc.Beta(3, 7), pc.Beta(1, 4), draws=200)
    yield "draws", draws, ["it.values @ it.weights"]
    yield "reweighted", pc.reweight(coin, pc.Beta(3, 3).logpdf, draws=200), ["it.log_evidence"]
    yield "forecast", pc.forecast(coin, trials=16), ["it.expected_variance"]
    x, y = [0, 1, 2, 3, 4, 5, 6], [0.1, 1.2, 3.9, 9.3, 15.8, 25.1, 36.2]
    fixed = {"weight_precision": 1, "noise_precision": 1}
    for name, options in {"polynomials": {}, "polynomials-fixed": fixed}.items():
        yield name, pc.fit_polynomials(x, y, 3, **options), ["it.log_evidence", "it.band([2.5])"]

    texts, labels = made_up.texts(0, rows=30)
    model = pc.TextClassifier().fit(texts, labels)
    yield "explanation", model.explain(texts[0]), ["it.label", "it.log_odds"]
    yield "leave-one-out", model.leave_one_out_, ["it.rows", "it.accuracy"]
    unfitted = [pc.TextClassifier(ngrams=3), pc.TableClassifier("plain"), pc.SequenceClassifier(6)]
    yield "unfitted", unfitted, ["[it[0].ngrams, it[1].model, it[2].k]"]

    for name, found in answers():
        yield f"answer-{name}", found, ["it.table[:2]", "sorted(it.fields)"]


def answers():
    products, messages = EXAMPLES / "products.csv", EXAMPLES / "messages-test.csv"
    routes = {"by": "route", "value": "minutes", "details": True}
    orders = {"successes": "orders", "trials": "visits", "details": True}
    yield "rates", pc.rates(products, by="product", **orders)
    yield "rates-values", pc.rates(EXAMPLES / "routes.csv", **routes)
    yield "compare", pc.compare(products, by="product", **orders)
    yield "compare-values", pc.compare(EXAMPLES / "routes.csv", **routes)
    weeks = pyarrow.csv.read_csv(EXAMPLES / "daily.csv")[:21]
    yield "changes", pc.changes(weeks, over="day", **orders)
    yield "curve", pc.curve(EXAMPLES / "harvest.csv", x="fertiliser", y="harvest", details=True)
    yield "plan", pc.plan(baseline=0.05, lift=0.1)
    model = pc.train(messages, text="text")
    yield "evaluate", pc.evaluate(model, messages)
    yield "audit", pc.audit(model, messages)
    yield "inspect", pc.inspect(model)


def begin_format(files):
    """A new format's folder starts with the last one's models of the library, saved again."""
    last = FIXTURES / f"format-{VERSION - 1}"
    models = json.loads((last / "expected.json").read_bytes())["models"]
    files.mkdir()
    for name in models:
        pc.load(last / name).save(files / name)
    written(
        files / "expected.json", json.dumps({"models": models, "classifiers": {}, "states": {}})
    )


def main(scratch):
    files, pickles = FIXTURES / f"format-{VERSION}", FIXTURES / f"pickles-{pc.__version__}"
    if not files.exists():
        begin_format(files)
    pickles.mkdir(exist_ok=True)
    in_files = json.loads((files / "expected.json").read_bytes())
    index = pickles / "expected.json"
    in_pickles = json.loads(index.read_bytes()) if index.exists() else {}

    def add_pickle(name, value, case):
        if name not in in_pickles:
            (pickles / f"{name}.pickle").write_bytes(pickle.dumps(value))
            in_pickles[name] = plain(case)

    for name, model, rows, labels in fitted():
        case = predictions(model, rows, labels)
        add_pickle(name, model, case)
        if hasattr(model, "save") and not (path := files / f"{name}.model").exists():
            model.save(path)
            in_files["classifiers"][path.name] = case
    for name, flags in STATES.items():
        if not (path := files / f"rates-state-{name}.model").exists():
            in_files["states"][path.name] = state(path, flags.split(), scratch)
    for name, model in library_models():
        add_pickle(name, model, {"log_evidence": model.log_evidence()})
    for name, value, expressions in values():
        add_pickle(
            name,
            value,
            {"holds": {e: eval(e, {"it": value, "repr": recorded}) for e in expressions}},
        )

    written(files / "expected.json", json.dumps(in_files, indent=1, ensure_ascii=False) + "\n")
    lines = (json.dumps({name: case})[1:-1] for name, case in in_pickles.items())
    written(index, "{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        main(Path(folder))
