"""Classifiers of text, tables and DNA, on one core.

The stages, each of which imports only from those before it, are `data`, `statistics`, `fitting`,
`features`, `prediction` and `assessment`. `dna` builds on them all.

The priors and thresholds here are constants whose comments say what each does. The default models
were developed on the sets in docs/reference/benchmarks.md. Where a comment gives no derivation or
source, no record says how that value was chosen.
"""
