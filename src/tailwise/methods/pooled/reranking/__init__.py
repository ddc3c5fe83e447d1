"""The re-ranker, which turns the features of a candidate into a probability.

It is an ensemble of small networks. Labels that are not candidates get a simpler fallback model.
"""
