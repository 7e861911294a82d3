"""What earlier releases saved: their `pickles`, and models of formats 1 to 3."""
