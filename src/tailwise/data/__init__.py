"""Data sets: their type, readers, catalogue, synthetic data and the head/tail split."""
