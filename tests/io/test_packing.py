"""Floats are stored exactly, in the fewest bits."""

import numpy as np
import pytest

from pseudocount.io.container import Saved
from pseudocount.io.packing import pack_floats, unpack_floats


@pytest.mark.parametrize(("distinct", "size"), [(0, 1), (1, 1), (256, 1), (257, 2), (70_000, 4)])
def test_floats_come_back_as_they_were(distinct, size):
    rng = np.random.default_rng(0)
    numbers = rng.permutation(rng.normal(size=distinct).repeat(3))
    arrays = pack_floats("x", numbers)
    assert arrays["x.distinct"].tolist() == sorted(set(numbers))
    assert arrays["x.codes"].itemsize == size
    assert np.array_equal(unpack_floats(Saved("", {}, arrays), "x", len(numbers)), numbers)
