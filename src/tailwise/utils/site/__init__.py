"""A folder for PYTHONPATH, from which any Python that a plugin starts loads the tracer."""
