import math
from collections import Counter
from pathlib import Path

import made_up
import numpy as np
import pyarrow as pa
import pytest
from scipy import optimize, special, stats
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

import pseudocount as pc
from pseudocount.classify.features.text.views import UNIT, FamilyViews
from pseudocount.counting.bags import bag
from pseudocount.counting.words import split

X, y = made_up.texts(0)
NEW, _ = made_up.texts(1, rows=30)
MODELS = ["auto", "multinomial", "bernoulli", "polya"]


def shares(labels):
    counts = np.unique(labels, return_counts=True)[1] + 1
    return counts / counts.sum()


def counted(model):
    words = model.model_.features[0].known["words"]
    return dict(
        zip(words.terms.strings().cast(pa.string()).to_pylist(), words.cells.toarray(), strict=True)
    )


@pytest.mark.parametrize("alpha", [1.0, 0.03])
@pytest.mark.parametrize("ngrams", [1, 3])
@pytest.mark.parametrize(
    ("model", "peer"),
    [("multinomial", naive_bayes.MultinomialNB), ("bernoulli", naive_bayes.BernoulliNB)],
)
def test_probabilities_equal_scikit_learn(model, peer, ngrams, alpha):
    counter = CountVectorizer(ngram_range=(1, ngrams))
    theirs = peer(alpha=alpha, class_prior=shares(y)).fit(counter.fit_transform(X), y)
    ours = pc.TextClassifier(model, alpha=alpha, ngrams=ngrams).fit(X, y)
    expected = theirs.predict_log_proba(counter.transform(NEW))
    np.testing.assert_allclose(ours.predict_log_proba(NEW), expected, atol=1e-9)


def test_mary_had_a_little_lamb():
    rhyme = (
        "Mary had a little lamb, little lamb, little lamb, "
        "Mary had a little lamb, its fleece as white as snow"
    )
    vocabulary = ["mary", "lamb", "little", "big", "fleece", "white", "black", "snow", "rain"]
    model = pc.TextClassifier("multinomial", stop_words=["a", "as"], vocabulary=vocabulary)
    model.partial_fit([rhyme], ["rhyme"], classes=["empty"])
    counts = counted(model)
    assert [counts[word][1] for word in [*vocabulary, "\ufffd"]] == [2, 4, 4, 0, 1, 1, 0, 1, 0, 3]
    # The empty class gives every word 1/10, and is half as likely to begin with.
    odds = [row[1] / row[0] for row in model.predict_proba(["Mary", "big", "wolf"])]
    assert odds == pytest.approx([2 * 10 * count / 26 for count in (3, 1, 4)])
    assert "<unknown>" in model.explain("wolf").shares


def test_least_length_and_least_count():
    model = pc.TextClassifier("multinomial", min_length=2, min_count=2)
    assert counted(model.fit(["a a é é ab ab cd", "ef cd"], [0, 1])).keys() == {"ab", "cd"}


def test_polya_is_elkans_formula():
    documents = [Counter(text.split()) for text in X]
    vocabulary = set().union(*documents)
    model = pc.TextClassifier("polya", alpha=0.5).fit(X, y)
    concentrations = model.model_.scorer[0].model.concentration
    query = Counter(word for word in NEW[0].split() if word in vocabulary)
    scores = np.log(shares(y))
    for at, label in enumerate(model.classes_):
        own = [each for each, name in zip(documents, y, strict=True) if name == label]
        holding = Counter(word for each in own for word in each)
        lengths, s = np.array([each.total() for each in own]), concentrations[at]

        def surplus(s, lengths=lengths, holding=holding):
            return s * (special.digamma(s + lengths) - special.digamma(s)).sum() - holding.total()

        assert s == pytest.approx(optimize.brentq(surplus, 0.1, 1e5), rel=0.05)
        scores[at] += math.lgamma(s) - math.lgamma(s + query.total())
        scores[at] += sum(
            math.log(s * (holding[word] + 0.5) / (holding.total() + len(vocabulary) / 2))
            for word in query
        )
    np.testing.assert_allclose(model.predict_proba(NEW[:1])[0], special.softmax(scores), rtol=1e-9)


@pytest.mark.parametrize("model", ["multinomial", "bernoulli"])
def test_the_learned_pseudocount_has_the_greatest_evidence(model):
    fitted = pc.TextClassifier(model, alpha="evidence").fit(X, y)
    counts, rows = np.array(list(counted(fitted).values())).T, fitted.class_count_

    def evidence(alpha):
        if model == "bernoulli":
            return stats.betabinom.logpmf(counts, rows[:, None], alpha, alpha).sum()
        return stats.dirichlet_multinomial.logpmf(
            counts, np.full(counts.shape[1], alpha), counts.sum(axis=1)
        ).sum()

    alpha = fitted.model_.alpha
    assert evidence(alpha) > max(evidence(alpha * 0.98), evidence(alpha * 1.02))


def test_left_out_views_equal_those_from_counts_without_the_document():
    texts, labels = [*X, X[3], X[3]], [*y, y[3], y[3]]
    model = pc.TextClassifier().fit(texts, labels)
    full, rest = counted(model), counted(pc.TextClassifier().fit(X[:3] + X[4:], y[:3] + y[4:]))
    holding = Counter(word for text in texts for word in set(text.split()))
    totals, mass = sum(full.values()), sum(n**0.8 for n in holding.values())
    known = [word for word in set(X[3].split()) if word in rest]
    twin = np.zeros((3, 8))
    for word in known:
        counts = rest[word] * totals / sum(rest.values())
        documents = holding[word] - 3
        m, strengths = documents**0.8 / mass, np.array([0.03, 0.3, 3]) * totals.mean()
        scores = [np.log((counts + s * m) / (totals + s)) for s in strengths]
        s = strengths[1]
        scores.append(-np.log((counts.sum() - counts + s * m) / (totals.sum() - totals + s)))
        twin += np.array([*scores, *(np.log1p(len(texts) / documents) * each for each in scores)]).T
    counts, words = model.model_.features[0].known["words"], split(pa.array([X[3]]))
    bags = bag(counts.terms.find(words.spans()), words.texts, len(counts.terms))
    copies = 3 * (model.classes_ == y[3])[None]
    views = FamilyViews(counts, len(texts)).left_out(bags, copies, 1, bags.sizes())[0][0]
    assert len(known) < len(set(X[3].split()))
    np.testing.assert_allclose(views - views[0], (twin - twin[0]) / len(known) ** 0.6, atol=1e-9)


def test_folded_weights_are_the_blend_of_the_views():
    from pseudocount.classify.statistics.weights import WeightedTerms

    counts = pc.TextClassifier().fit(X, y).model_.features[0].known["words"]
    family, blend, words = FamilyViews(counts, len(X)), np.linspace(-1, 1, 8), split(pa.array(NEW))
    bags = bag(counts.terms.find(words.spans()), words.texts, len(counts.terms))
    views, _ = family.left_out(bags, np.zeros((len(NEW), 3), np.int64), 1, bags.sizes())
    scores = np.zeros((len(NEW), 3))
    WeightedTerms(family.folded(blend), bags.offsets, bags.terms, np.ones(len(bags.terms))).add_to(
        scores
    )
    np.testing.assert_allclose(
        scores / np.maximum(bags.sizes(), 1)[:, None] ** 0.6, views @ blend, atol=1e-9
    )
    assert counts.cells.max() > UNIT


def test_leave_one_out_foretells_held_out_accuracy():
    model = pc.TextClassifier().fit(*made_up.texts(5, rows=1500))
    assert model.leave_one_out_.accuracy == pytest.approx(
        model.score(*made_up.texts(6, rows=1500)), abs=0.04
    )


def test_labels_without_signal_get_no_confidence():
    labels = np.random.default_rng(0).integers(2, size=600)
    texts = [f"{text} own{row}" for row, text in enumerate(made_up.texts(7, rows=600)[0])]
    model = pc.TextClassifier().fit(texts * 5, np.tile(labels, 5))
    assert model.leave_one_out_.log_loss > 0.66  # a coin has 0.693
    assert model.predict_proba(NEW).max(axis=1).mean() < 0.62


@pytest.mark.parametrize("model", ["auto", "multinomial", "polya"])
def test_nothing_known_gives_the_class_shares(model):
    found = pc.TextClassifier(model).fit(X, y).predict_proba(["", "qa qb qc qd qe", None, "?!"])
    np.testing.assert_allclose(found, [shares(y)] * 4)


@pytest.mark.parametrize("model", ["auto", "multinomial"])
def test_a_declared_class_has_its_share(model):
    fitted = pc.TextClassifier(model).partial_fit(["a", "b"], [0, 1], classes=[0, 1, 2])
    assert fitted.predict_proba([""])[0] == pytest.approx([0.4, 0.4, 0.2])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "labels", [[-1, 1], ["007", "7"], ["NA", "null"], [False, True], [0.5, 2.0]]
)
def test_labels_are_kept_as_given(model, labels, tmp_path):
    pc.TextClassifier(model).fit(["one two", "three four"], labels).save(tmp_path / "m")
    found = pc.load(tmp_path / "m").predict(["one", "four"]).tolist()
    assert [(each, type(each)) for each in found] == [(each, type(each)) for each in labels]


@pytest.mark.parametrize("model", MODELS)
def test_training_on_texts_without_words(model):
    assert pc.TextClassifier(model).fit(["", "..."], [0, 1]).predict_proba(["a"]).tolist() == [
        [0.5, 0.5]
    ]


def test_one_off_words_do_not_lead():
    texts = ["goal match"] * 20 + ["goal " + "zzz " * 50] + ["vote match"] * 20 + ["goal"]
    model = pc.TextClassifier("multinomial").fit(texts, ["sport"] * 21 + ["news"] * 21)
    assert model.telling_terms(1)["term"].to_pylist() == ["vote", "goal"]


@pytest.mark.parametrize(
    ("settings", "texts", "labels", "message"),
    [
        ({}, "one string", ["a"], "not one string"),
        ({}, ["a", "b"], ["a"], "2 rows but y has 1"),
        ({}, ["a", "b"], ["a", "a"], "two classes"),
        ({}, ["a", "b"], ["a", None], "Row 2 has no label"),
        ({}, ["a", "b"], ["a", 1], "all strings or all numbers"),
        ({}, [b"\xff", b"b"], [0, 1], "UTF-8"),
        ({"model": "polya", "alpha": 0}, ["a", "b"], [0, 1], "alpha= must be a positive"),
        ({"alpha": 1}, ["a", "b"], [0, 1], "tunes its own prior"),
        ({"ngrams": 99}, ["a", "b"], [0, 1], "ngrams= must be"),
        ({}, ["a"] * 10_001, list(range(10_001)), "different value on every"),
    ],
)
def test_mistakes_are_named(settings, texts, labels, message):
    with pytest.raises(pc.InputError, match=message):
        pc.TextClassifier(**settings).fit(texts, labels)


@pytest.mark.slow
def test_a_word_keeps_the_signs_that_end_it():
    text = "C, C++11 and C#. A+ a+b 1+2 page#top #tag"
    assert split(pa.array([text])).joined()[0].as_py().decode().split() == [
        *("c", "c++", "11", "and", "c#", "a+", "a", "b", "1", "2", "page", "top", "tag")
    ]
    names = ["C", "C++", "C#"]
    texts = [f"{verb} a list in {name}" for verb in ("sort", "copy", "read") for name in names]
    model = pc.TextClassifier().fit(texts, names * 3)
    assert model.predict([f"is {name} fast?" for name in names]).tolist() == names
    assert [model.predict_one(name) for name in names] == names


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_model_of_an_earlier_format_goes_on_splitting_at_signs(version):
    model = pc.load(Path(__file__).parents[2] / f"fixtures/format-{version}/text-multinomial.model")
    model.partial_fit(["zig++ zig#"], model.classes_[:1])
    assert [word for word in counted(model) if word.startswith("zig")] == ["zig"]
    np.testing.assert_array_equal(model.predict_proba(["zig++"]), model.predict_proba(["zig"]))
