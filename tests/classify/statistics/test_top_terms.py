"""The terms that tell most about each class."""

import numpy as np

import pseudocount as pc
from pseudocount.classify.statistics import top_terms


def test_everyday_words_are_not_the_most_telling():
    texts = [f"i want to {word}" for word in ["pay", "pay", "pay", "go"] * 9] + ["parcel"] * 30
    terms = pc.TextClassifier().fit(texts, ["a"] * 36 + ["b"] * 30).telling_terms(2).to_pydict()
    assert not {"i", "to"} & set(terms["term"])


def test_ranking_in_parts_lists_the_same_terms(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=300)
    texts = [" ".join(f"w{n}" for n in rng.zipf(1.5, 12) + 3 * label) for label in labels]
    model = pc.TextClassifier().fit(texts, labels).model_
    whole = model.top_terms(8)
    monkeypatch.setattr(top_terms, "_AT_ONCE", 16)
    assert len(whole) > 20
    assert model.top_terms(8).equals(whole)
