"""Our own method, Pooled, on the TAIL paper's terms."""
