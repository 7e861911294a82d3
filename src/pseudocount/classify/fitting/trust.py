"""What a blend is worth on new rows, given that it was fitted to the rows that score it.

Each row is scored under the weights that the others would have given. And since among many columns
some predict the sample by luck, the blend is weighed against the chance that all are noise::

    odds of signal = exp(gain / 2) / prior odds of noise

`gain` is what the held-out log likelihood has over that of the class shares. In noise, each pair of
rows counts twice, once with either of them held out. So the gain is halved, and a row's influence
on the weights is doubled.

With few rows a class, the weights stay near their prior and are too sure, and the class shares are
partly luck. The evidence is then tempered too, and the shares move towards being even.
"""

from typing import NamedTuple

import numpy as np
import scipy

from pseudocount.classify.fitting.blend import Blend
from pseudocount.classify.statistics.weights import Floats
from pseudocount.numerics.arrays import log_softmax

_SCALES = np.linspace(0, 1, 11)
"""The gain is taken at the best of these multiples of the evidence, which may be overconfident."""
_FEW_ROWS_A_CLASS = 30
"""The allowances for few rows count for half here, and for next to nothing at three times this."""
_NOISE_ODDS, _TEMPERING = 0.3, 0.65
"""With few rows: the least prior odds of noise, and how far the evidence moves to its posterior
mean multiple. Both were chosen on 30-row samples of simulated and UCI tables."""


class Trusted(NamedTuple):
    blend: Blend
    """With held-out log probabilities."""
    targets: Floats
    """What to judge them by: the rows' classes, or the class shares as far as all is noise."""


def scaled_by_signal(
    blend: Blend,
    held_out: Floats,
    targets: Floats,
    log_shares: Floats,
    rows: Floats,
    noise_odds: float,
) -> Trusted:
    """The blend, scaled by the probability that there is any signal. `rows` has each class's."""
    if not noise_odds:
        return Trusted(blend._replace(log_probabilities=held_out), targets)

    def gains(logs: Floats) -> Floats:
        scaled = (log_softmax(log_shares + s * (logs - log_shares), axis=-1) for s in _SCALES)
        return np.array([np.sum(targets * (each - log_shares)) for each in scaled])

    few = 1 / (1 + (rows.mean() / _FEW_ROWS_A_CLASS) ** 4)
    gain = gains(2 * held_out - blend.log_probabilities).max()
    signal = float(scipy.special.expit(gain / 2 - np.log(max(noise_odds, few * _NOISE_ODDS))))
    likely_scale = scipy.special.softmax(gains(held_out)[1:] / 2) @ _SCALES[1:]
    scale = signal * (1 - few * _TEMPERING * (1 - likely_scale))

    even = max(few, 1 - signal) * _chance_of_even(rows)
    shares = np.log(even / len(rows) + (1 - even) * np.exp(log_shares))
    own_part = few * (1 - even) * np.log1p(-np.minimum(targets, 1) / (np.maximum(rows, 1) + 1))
    logs = log_softmax(shares + own_part + scale * (held_out - log_shares), axis=-1)
    by_chance = targets.sum(axis=1, keepdims=True) * np.exp(shares)
    return Trusted(
        Blend(scale * blend.weights, scale * blend.bias + shares - log_shares, logs),
        signal * targets + (1 - signal) * by_chance,
    )


def _chance_of_even(rows: Floats) -> float:
    """That the classes are equally common, against a flat prior on their shares, at even odds."""
    gammaln, classes, total = scipy.special.gammaln, len(rows), rows.sum()
    uneven = gammaln(classes) + gammaln(rows + 1).sum() - gammaln(total + classes)
    return float(scipy.special.expit(-total * np.log(classes) - uneven))
