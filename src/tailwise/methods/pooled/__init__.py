"""One model for all labels, learned from leave-one-out evidence."""

from tailwise.methods.pooled.method import Pooled

__all__ = ["Pooled"]
