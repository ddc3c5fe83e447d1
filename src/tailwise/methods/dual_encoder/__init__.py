"""A dual encoder of rows and label text, which is trained from scratch."""

from tailwise.methods.dual_encoder.method import DualEncoder

__all__ = ["DualEncoder"]
