"""Our own method, Pooled, evaluated as in the TAIL paper."""
