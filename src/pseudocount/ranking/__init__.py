"""Many groups, shrunk towards each other and ranked.

`rates` asks `shrinking` for counts and `means` for values, and each gives a `Fit`. `hierarchy`
learns one prior from a `Pool` of counts, and `nested` one for each category. `likelihoods` sends
values to `normal`, or to `amounts`, which recasts skewed ones as counts. `population`, `ranks` and
`forecasts` put further questions to the fit.
"""
