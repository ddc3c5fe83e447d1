"""The verdicts. Each module has a `claims` function, and each claim states its own rule."""
