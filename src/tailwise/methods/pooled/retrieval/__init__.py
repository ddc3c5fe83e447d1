"""Give every label a retrieval score, and select the best of each frequency bucket as candidates.

The score is the cosine to the label's centroid plus a ridge regression on the query's neighbours.
Name matches, classifiers and a pretrained encoder add to it in a model that has them.
"""
