"""The hyperparameter search, and the validation rows on which it scores its trials."""
