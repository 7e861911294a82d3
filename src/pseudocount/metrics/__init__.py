"""A kind of data a file: its columns, stats, posterior and evidence.

Each kind is an `Estimand`, as `base` describes, and no command asks which class it is. `grouped`
adds up its stats by any keys. `families` has the variance functions and links, `variance` the
dispersion and skewness, and `clusters` the search for the unit. `survey` judges, once, what only a
whole column can show.
"""
