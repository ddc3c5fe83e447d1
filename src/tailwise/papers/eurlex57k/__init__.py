"""The way in which the makers of EURLEX57K report results, and figures published on it."""
