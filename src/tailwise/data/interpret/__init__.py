"""Decide what parsed files mean, and ask where they could mean two things."""
