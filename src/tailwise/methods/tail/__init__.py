"""TAIL (Wei, Tu and Li, IJCAI 2019): label-specific features for tail labels."""

from tailwise.methods.tail.method import TAIL

__all__ = ["TAIL"]
