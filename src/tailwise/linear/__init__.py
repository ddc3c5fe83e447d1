"""One-vs-rest linear classifiers: a problem built once, solved for any labels, stored sparse."""
