"""Pooled: retrieve candidate labels for a row, and re-rank them with one model for all labels.

docs/methods/pooled.md describes the method. Read the code in this order:

    method.py          The estimator and its three stages of training.
    index.py           What a model stores of the training rows. text_index.py adds the text.
    extractor.py       The steps from a row to its candidates' features, in order.
    retrieval/         The kernels that give every label a retrieval score and pick candidates.
    features/          The kernels that describe each candidate.
    reranking/         The networks that turn a candidate's features into a probability.
    training_pairs.py  How the networks' training data is sampled.
    scorer.py          Prediction.

The modules share these terms:

    query            A row that is being scored.
    positives        The training rows that have a label. Their number is the label's count.
    left-out row     A training row that is scored as if it were new. It is taken out of every
                     statistic, so each of its true labels has one positive less.
    retrieval score  A cheap score of a label, by which the candidates are chosen.
    bucket           The labels with 1, 2 to 3, 4 to 7, ... positives. Each has its own candidates.
    shortlist        The candidates of a batch of queries.
    opening          The first 12 words of a row, which are often its title.

Model files fix some names that differ from these. In the names of stages, arrays and features,
"combiner" is the re-ranker, "priority" the retrieval score, "band" a bucket, "lead" the opening,
"letters" character n-grams, "mass" a sum of idf and "together" a count of co-occurrences.
"""

from tailwise.methods.pooled.method import Pooled

__all__ = ["Pooled"]
