"""A table model keeps each column's currency, and refuses amounts in another."""

import pickle

import numpy as np
import pytest

import pseudocount as pc
from pseudocount import scorer

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning"),
]
OTHER = r"learned column 'price' in \$, and these amounts are in €"


def sales(sign, seed=0):
    prices = np.random.default_rng(seed).integers(1, 50, 40)
    return [{"price": f"{sign}{each}"} for each in prices], (prices > 25).tolist()


def fitted(sign, seed=0, **options):
    return pc.TableClassifier(**options).fit(*sales(sign, seed))


@pytest.mark.parametrize(
    "options", [{}, {"model": "plain"}, {"numeric": ["price"]}, {"half_life": 10}]
)
def test_every_copy_of_a_model_refuses_another_currency(options):
    model = fitted("$", **options)
    model.save("both.model")
    model.save("alone.model", sample=False)
    copies = pc.load("both.model"), pc.load("alone.model"), pickle.loads(pickle.dumps(model))
    for each in model, *copies:
        signed, bare = each.predict_proba([{"price": "$30"}, {"price": "30"}])
        np.testing.assert_array_equal(signed, bare)
        with pytest.raises(pc.InputError, match=OTHER):
            each.predict([{"price": "30 €"}])
        with pytest.raises(pc.InputError, match=OTHER):
            each.predict_one({"price": "30 €"})
    plain = scorer.Exported(pc.export(model, output="served") / scorer.MODEL_FILE)
    assert plain.predict_proba({"price": "$30"}) == plain.predict_proba({"price": 30})
    with pytest.raises(ValueError, match=r"learned in \$, not €"):
        plain.predict_proba({"price": "30 €"})


def test_a_currency_holds_through_merging_and_updating():
    model = fitted("").merge(fitted("$", 1))
    with pytest.raises(pc.InputError, match=OTHER):
        model.merge(fitted("€", 2))
    with pytest.raises(pc.InputError, match=OTHER):
        model.partial_fit(*sales("€", 2))
    model.forget(*sales("$", 1))
    rows = sales("")[0]
    np.testing.assert_allclose(model.predict_proba(rows), fitted("").predict_proba(rows))


def test_a_stream_goes_on_after_it_refuses_a_row():
    model = fitted("")
    model.learn_one({"price": "$30"}, True)
    with pytest.raises(pc.InputError, match=OTHER):
        model.learn_one({"price": "€30"}, True)
    model.learn_one({"price": "$3"}, False)
    assert len(model.predict([{"price": "$30"}])) == 1
    assert model.class_count_.sum() == 42


def test_signs_are_free_among_categories():
    fitted("$", categorical=["price"]).partial_fit(*sales("€", 1))
