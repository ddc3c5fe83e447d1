"""The text of labels and rows, for the methods that read it.

labels.py, rows.py and label_sets.py hold the text. terms.py splits it into words and character
n-grams as Python strings, and hashing.py does the same much faster as hashes. matching.py, bm25.py
and term_weighting.py weight those terms. encoder.py, pretrained.py and shards.py run a pretrained
encoder and cache its vectors.
"""
