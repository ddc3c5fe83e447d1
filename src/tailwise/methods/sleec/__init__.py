"""SLEEC (Bhatia, Jain, Kar, Varma and Jain, NIPS 2015): neighbours in local embeddings."""

from tailwise.methods.sleec.method import SLEEC

__all__ = ["SLEEC"]
