"""The figures. Each module has a `figures` function for one part of the page."""
