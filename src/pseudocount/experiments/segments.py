"""Each segment's lift, shrunk under a prior that all of them teach."""

import numpy as np
import pyarrow as pa

from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.design import SEGMENT
from pseudocount.experiments.lift_prior import LiftPrior, learned
from pseudocount.experiments.standings import with_ends
from pseudocount.numerics.arrays import divide


def segments_of(analysis: Analysis) -> tuple[pa.Table, LiftPrior | None]:
    """A row for each segment and each variant that met the control there; and the prior."""
    rules, segments = analysis.rules, analysis.grouped.keys[SEGMENT].dictionary_encode()
    sums = analysis.strata.sums(np.asarray(segments.indices, np.intp))
    own, base = analysis.estimator.estimates(sums, analysis.sums)
    segment, arm = np.nonzero(rules.variants & (sums.arm.size > 0))
    own, base = own[segment, arm], base[segment, arm]
    known = analysis.estimator.usable(own) & analysis.estimator.usable(base)
    likelihood, unit = analysis.likelihood(own[known], base[known])
    known[known] = relative = np.isnan(unit)
    numbers, prior = np.full((4, len(arm)), np.nan), None
    if known.any():
        prior, shrunk = learned(likelihood[relative], arm[known])
        beats = shrunk.below(1) if rules.lower_is_better else 1 - shrunk.below(1)
        numbers[:, known] = shrunk.lift(), *shrunk.interval(rules.mass), beats.clip(0, 1)
    columns = {
        "segment": segments.dictionary.take(segment),
        "group": pa.array(rules.arms).take(arm),
        "raw_lift": divide(own.mean, base.mean.clip(0), np.nan) - 1,
        **with_ends("relative_lift", *numbers[:3]),
        "prob_beats_control": numbers[3],
    }
    return pa.table(columns), prior
