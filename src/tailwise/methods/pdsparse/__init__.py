"""PD-Sparse (Yen, Huang, Zhong, Ravikumar and Dhillon, ICML 2016)."""

from tailwise.methods.pdsparse.method import PDSparse

__all__ = ["PDSparse"]
