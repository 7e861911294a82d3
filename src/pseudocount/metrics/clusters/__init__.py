"""Finding the unit: the column, named by no flag, whose values each keep to one group."""
