"""Laws that every feature block obeys, alone and together. A new one goes in `EXAMPLES`."""

from dataclasses import dataclass
from functools import cached_property

import made_up
import numpy as np
import pyarrow as pa
import pytest
from scipy.special import softmax

from pseudocount.classify.features.base import Block
from pseudocount.classify.features.columns.block import ColumnsBlock
from pseudocount.classify.features.text.block import TextBlock
from pseudocount.classify.features.text.terms import Tokeniser
from pseudocount.classify.features.vectors.block import VectorBlock
from pseudocount.classify.prediction.blocks import BlockClassifier, BlockSettings
from pseudocount.io.frames import frame_batch
from pseudocount.io.options import Wanted

EXAMPLES = [
    TextBlock("text", Tokeniser((), None, 1, 2, 0)),
    ColumnsBlock(("colour", "count", "flag", "size")),
    VectorBlock(("vector",)),
]


@dataclass(frozen=True)
class Given(BlockSettings):
    KIND, model, class_alpha = "table", "auto", 1.0
    chosen: tuple

    @cached_property
    def blocks(self):
        return self.chosen


@pytest.fixture(
    params=[*((each,) for each in EXAMPLES), tuple(EXAMPLES)],
    ids=lambda blocks: "+".join(type(each).__name__ for each in blocks),
)
def settings(request):
    return Given(request.param)


def examples(seed, rows=150):
    """The generators draw their labels first, so one seed gives them the same ones."""
    frame, labels = made_up.table(seed, rows)
    texts = [f"{text} own{seed}x{row}" for row, text in enumerate(made_up.texts(seed, rows)[0])]
    batch = frame_batch(
        frame.assign(text=texts, vector=list(made_up.vectors(seed, rows)[0])), Wanted(rest=True)
    )
    return batch, pa.array(labels)


def same(first, second):
    np.testing.assert_equal(first.arrays(), second.arrays())


def test_every_block_has_an_example():
    assert set(Block.__subclasses__()) == set(map(type, EXAMPLES))


def test_streaming_merging_and_forgetting_equal_one_pass(settings):
    batch, labels = examples(0)
    head, tail = ((batch[cut], labels[cut]) for cut in (slice(0, 40), slice(40, 150)))
    once = settings.count([(batch, labels)])
    same(settings.count([tail, head]), once)
    same(settings.count([head]) + settings.count([tail]), once)
    same(once - settings.count([tail], once.parts["sample"].cutoff), settings.count([head]))


def test_an_explanation_adds_up_to_the_scores(settings):
    model, new = BlockClassifier(settings, settings.count([examples(0)])), examples(1, 5)[0]
    for row, scores in enumerate(model.scores(new)):
        why = model.explain(new[row : row + 1])
        assert why.baseline + sum(why.shares.values()) == pytest.approx(
            np.ptp(np.sort(scores)[-2:])
        )


@pytest.mark.slow
def test_left_out_views_foretell_new_rows(settings):
    model = BlockClassifier(settings, settings.count([examples(0, 1500)]))
    batch, labels = examples(1, 1500)
    truth = np.searchsorted(model.classes, labels.to_pylist())
    loss = -np.log(softmax(model.scores(batch), axis=1)[np.arange(1500), truth]).mean()
    assert model.tuning.leave_one_out.log_loss == pytest.approx(loss, abs=0.05)


def test_left_out_views_find_nothing_in_noise(settings):
    batch, labels = examples(0, 900)
    shuffled = labels.take(np.random.default_rng(5).permutation(900))
    model = BlockClassifier(settings, settings.count([(batch, shuffled)]))
    assert model.tuning.leave_one_out.log_loss > np.log(3) - 0.03
