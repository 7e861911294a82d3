"""What the tuner asks of a feature block: views of the evidence, and a prior on their weights."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pseudocount.classify.fitting.findings import Suspect
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import Folded
from pseudocount.classify.statistics.weights import Floats


class Kernel(NamedTuple):
    """How alike the trials are: the products of these named features, over `precision`."""

    features: csr_array
    names: list[str]
    precision: float


class LeftOut(NamedTuple):
    """What goes with a block's views: its kernel, and the prior on their weights."""

    engaged: Floats
    """For each trial, from 0 if nothing in it is known, to 1."""
    kernel: Kernel
    mean: Floats
    precision: Floats
    """For each view, and last for those that the blocks share."""
    nonnegative: NDArray[np.bool_]
    bias_precision: float
    tuned: Callable[[Floats], tuple[dict[str, Floats], list[Folded]]]
    """From the views' weights to what the block keeps."""
    costly: tuple[int, ...] = ()
    """Views that slow prediction, and are kept only if they plainly help."""
    noise_odds: float = 0.0
    """The prior odds that nothing in the block bears on the class."""


class Tunable(Protocol):
    """The part of a block's `Features` that the tuner uses. The methods are described there."""

    @property
    def view_count(self) -> int: ...

    @property
    def needed(self) -> Collection[str]: ...

    def restore(self, contents: pa.Array) -> Any: ...

    def log_chance(self, rows: Any) -> Floats | float: ...

    def left_out_views(self, rows: Any, trials: LeftOutTrials, views: Floats) -> LeftOut: ...

    def fold_views(self, rows: Any, trials: LeftOutTrials, views: Floats) -> LeftOut: ...

    def near_copies(self, rows: Any) -> NDArray[np.int64]: ...

    def suspects(self, rows: Any, labels: NDArray[np.int64]) -> Iterator[Suspect]: ...

    def without(self, names: Collection[str], rows: Any) -> tuple["Tunable", Any]: ...
