"""Turn any method's scores into probabilities. See docs/own-model.md."""
