"""Speed and memory, beside peers. `python -m benchmarks` runs them; see docs/benchmarks.md."""
