"""Which arm is best, by how much, and what to do about it.

`design` names the columns, and `tallies` sums each metric's co-moments by arm, segment and period.
`residuals` adjusts each cell, and `strata` weighs the cells into totals. The one estimator, in
`metrics.variance`, turns totals into posteriors, and `periods` allows for days that differ.
`analysis` holds those steps for one metric, and the total, `trace` and `segments` all ask it.

Each metric is one of the `endpoints`, with its role. `arms`, `blanks`, `split` and `cumulative` say
whether the data are sound, and `choice` makes one decision from all the metrics.
"""
