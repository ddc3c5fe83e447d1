"""Linear models: the one-vs-rest solver, sparse weights and their index, and least squares."""
