"""What all methods share: the estimator, training in stages, scoring, and the model file."""
