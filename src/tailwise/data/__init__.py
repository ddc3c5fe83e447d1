"""Data sets: how they are held in memory, read from files, downloaded and split.

- `dataset` defines `Dataset`, `Rows` and `Schema`, which the rest of tailwise works with.
- `read` makes them from a user's files. `formats` parses each kind of file, `interpret` decides
  what the columns mean, and `vocabularies` and `label_text` add the labels' names.
- `scores` reads other tools' predictions, and `stream` reads texts from a pipe.
- `catalogue` gives the data sets that are known by name, and `synthetic` generates some.
- `holdout` splits the rows, and `split` divides the labels into head and tail.
- `words` is the tokeniser, and `weighting` turns counts into unit or tf-idf rows.
"""
