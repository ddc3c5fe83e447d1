"""Find the labels that rows probably lack, and those that are wrong. See docs/audit.md."""
