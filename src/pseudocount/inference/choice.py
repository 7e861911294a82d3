"""Choosing among models by their evidence."""

from collections.abc import Iterable, Mapping
from typing import Any, overload

import numpy as np
from scipy import special

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.labels import Axis, distinct_keys, is_labelled_vector, matched
from pseudocount.errors import InputError
from pseudocount.models.base import Model
from pseudocount.models.mixture import MixtureModel
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats

_log_probability = checks.Domain("a log probability", lambda x: x < np.inf)


Candidate = Model[Any, Any] | MixtureModel | float


@overload
def model_probabilities(
    models: Mapping[Any, Candidate], prior_odds: Numbers | None = None
) -> dict[Any, float]: ...
@overload
def model_probabilities(
    models: Iterable[Candidate], prior_odds: Numbers | None = None
) -> Floats: ...
def model_probabilities(models: Any, prior_odds: Numbers | None = None) -> Any:
    """The posterior probability of each model, all having seen the same data.

    A number stands for a model with that log evidence. A grouped model counts all its groups.
    `prior_odds` are equal by default, and need not sum to 1. A dict of models gives a dict.

    Five heads running, from a fair coin or from one of any bias:

    >>> from pseudocount import Beta, BinomialModel
    >>> biased = BinomialModel(Beta(1, 1)).update(successes=5, trials=5)
    >>> model_probabilities([5 * np.log(0.5), biased]).round(4).tolist()
    [0.1579, 0.8421]
    """
    if is_labelled_vector(models):
        named = dict(models.items())
        odds = matched(
            "prior_odds", prior_odds, Axis("models", distinct_keys("models", list(named)))
        )
        return dict(
            zip(named, model_probabilities(list(named.values()), odds).tolist(), strict=True)
        )
    scores = _log_probability(
        "models",
        [m.log_evidence().sum() if isinstance(m, Model | MixtureModel) else m for m in models],
    )
    if prior_odds is not None:
        odds = checks.nonnegative("prior_odds", matched("prior_odds", prior_odds))
        if odds.shape != scores.shape:
            raise InputError(f"There are {len(scores)} models but {odds.size} prior_odds.")
        with np.errstate(divide="ignore"):
            scores = scores + np.log(odds)
    if not np.isfinite(scores).any():
        raise InputError("No model has any probability.")
    return floats(special.softmax(scores))


def evidence_trace(model: Model[Any, Any] | MixtureModel, **columns: Any) -> Floats:
    """The log probability of each row, as predicted from the model and the rows before it.

    `columns` are as for the model's `update`. The trace sums to the rows' log evidence, and shows
    where one model gains on another. Rows are taken one at a time, so it suits thousands of them.

    >>> from pseudocount import Beta, BinomialModel
    >>> np.exp(evidence_trace(BinomialModel(Beta(1, 1)), successes=[1, 1, 0])).round(4).tolist()
    [0.5, 0.6667, 0.25]
    """
    model.update(**columns)  # a fault is reported with its row in the whole data
    model, columns = model._matched(columns)
    columns = {
        name: np.asarray(values) if hasattr(values, "iloc") else values
        for name, values in columns.items()
    }
    # Meet every group and category first, so that the prior stays the same throughout.
    model = model.update(**columns | {"weights": 0})
    if isinstance(model, Model) and type(model.posterior) is type(model.prior):
        # Earlier data go into the prior, where the size of their evidence costs no digits.
        model = model.decay(0).with_prior(model.posterior)
    if np.ndim(columns.get("counts", 0)) == 1:
        columns["counts"] = [columns["counts"]]
    lengths = {name: np.shape(values)[0] for name, values in columns.items() if np.ndim(values)}
    long = {name for name, length in lengths.items() if length != 1}
    evidence = [model.log_evidence()]
    for row in range(max((lengths[name] for name in long), default=1)):
        model = model.update(**columns | {name: columns[name][row : row + 1] for name in long})
        evidence.append(model.log_evidence())
    steps = np.diff(evidence, axis=0)
    return floats(steps if model.groups is None else steps.sum(axis=1))
