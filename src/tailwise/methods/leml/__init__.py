"""LEML (Yu, Jain, Kar and Dhillon, ICML 2014): a linear model of low rank."""

from tailwise.methods.leml.method import LEML

__all__ = ["LEML"]
