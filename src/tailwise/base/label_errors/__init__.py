"""Find the labels that rows probably lack, and those that are probably wrong (docs/audit.md).

`listing` splits the rows into three folds, keeping copies and groups together and ignoring dates.
Each fold is scored by a model that was fitted on the other two.

`contrasts` computes features for each given label, and for each high-ranking label that a row
lacks. They are its score, how well the row's other labels rank, how often it occurs with them in
the other folds (`cooccurrence`), and the votes of the row's copies and of its ten nearest rows
(`similar_rows`). Those votes can also propose labels that the model has not seen.

`decoys` makes deliberate errors, which get the same features. For each problem, `posterior` then
fits a small logistic model that tells decoys from real suspects. A suspect that looks like a decoy
is probably an error, and the number of such suspects gives the error rate.
"""
