"""FastXML (Prabhu and Varma, KDD 2014): a forest whose splits serve nDCG."""

from tailwise.methods.fastxml.method import FastXML

__all__ = ["FastXML"]
