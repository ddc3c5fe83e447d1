"""The tables. Each module has a `tables` function for one part of the page."""
