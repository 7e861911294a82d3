import numpy as np
import pytest
from oracles import assert_close
from scipy import sparse

import pseudocount as pc
from pseudocount.io import container

OPEN = pc.MultinomialModel(pc.Dirichlet(0.5))


def counts_of(model):
    return dict(zip(model.categories.tolist(), model.stats.dense().T.tolist(), strict=True))


def test_mary_had_a_little_lamb():
    rhyme = "mary had a little lamb little lamb little lamb mary had a little lamb "
    rhyme += "its fleece as white as snow"
    vocabulary = ["mary", "lamb", "little", "big", "fleece", "white", "black", "snow", "rain", "?"]
    model = pc.MultinomialModel(pc.Dirichlet(1), vocabulary, unknown="?").update(
        categories=[word for word in rhyme.split() if word not in ("a", "as")]
    )
    assert model.stats.dense().tolist() == [2, 4, 4, 0, 1, 1, 0, 1, 0, 3]
    assert_close(model.predictive().pmf([0, 3]), [3 / 26, 1 / 26])
    assert_close(model.log_evidence(), -36.360763432415, 1e-13)


def test_a_category_with_no_rows_keeps_its_share():
    blank = pc.MultinomialModel(pc.Dirichlet([1, 1, 1]))
    for model in (blank.update(counts=[1, 1, 0]), blank.update(categories=["a", "c"])):
        assert_close(model.posterior.mean(), [0.4, 0.4, 0.2])


def test_shards_with_different_words_merge_by_name():
    first, second = OPEN.update(categories=list("abb")), OPEN.update(categories=list("cab"))
    merged = first.merge(second)
    assert counts_of(merged) == {"a": 2, "b": 3, "c": 1}
    assert merged.log_evidence() == OPEN.update(categories=list("abbcab")).log_evidence()


def test_forgetting_a_words_only_use_removes_it_unless_declared():
    model = OPEN.update(categories=list("abcb")).forget(categories="a")
    assert counts_of(model) == {"b": 2, "c": 1}
    assert model.prior == pc.Dirichlet([0.5, 0.5])
    declared = pc.MultinomialModel(pc.Dirichlet(1), ["a", "b"]).update(categories=list("az"))
    assert counts_of(declared.forget(categories=list("za"))) == {"a": 0, "b": 0}


def test_a_large_vocabulary_in_many_groups_stays_sparse():
    rng = np.random.default_rng(0)
    words, by = rng.permutation(100_000), rng.integers(50_000, size=100_000)
    model = OPEN.update(categories=words.astype(str), by=by)
    assert model.stats.counts.nnz == 100_000
    draws = np.arange(np.sum(by == by[0]))
    assert_close(model.log_evidence()[0], np.log(0.5 / (50_000 + draws)).sum())


def test_dense_and_sparse_rows_agree():
    rows = np.array([[1, 0, 2], [0, 0, 5], [1, 1, 0]])
    for counts in (rows, sparse.csr_matrix(rows), sparse.coo_array(rows)):
        model = OPEN.update(counts=counts, by=list("xyx"))
        assert model.stats.dense().tolist() == [[2, 1, 2], [0, 0, 5]]


def test_names_and_their_rules_are_saved(tmp_path):
    blank = pc.MultinomialModel(pc.Dirichlet([2, 1]), ["a", "other"], unknown="other")
    blank.update(categories=list("az")).save(tmp_path / "model")
    with container.opened(tmp_path / "model") as saved:
        loaded = pc.MultinomialModel.from_saved(saved)
    assert counts_of(loaded.merge(blank).update(categories="y")) == {"a": 1, "other": 2}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pc.MultinomialModel(pc.Dirichlet([1, 2])).update(categories="a"), "symmetric"),
        (lambda: pc.MultinomialModel(pc.Dirichlet([1, 1])).update(categories=[0, 2]), "row 1"),
        (lambda: pc.MultinomialModel(pc.Dirichlet([1, 1])).update(counts=[1, 2, 3]), "not 2"),
        (lambda: pc.MultinomialModel(pc.Dirichlet([1, 1]), ["a", "a"]), "twice"),
        (lambda: pc.MultinomialModel(pc.Dirichlet(1), ["a"], unknown="b"), "unknown"),
        (lambda: OPEN.update(counts=[1, 2]).update(categories="a"), "by position"),
        (lambda: OPEN.update(counts=[[1, 2], [1, -2]]), "row 1"),
        (lambda: OPEN.update(categories="a").forget(categories="b"), "never seen"),
        (lambda: OPEN.update(), "either"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(pc.InputError, match=message):
        mistake()
