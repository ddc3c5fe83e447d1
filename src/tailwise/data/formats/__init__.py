"""Open and parse files. What their columns mean is decided in `interpret`."""
