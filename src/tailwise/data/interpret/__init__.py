"""Decide what a parsed file means, and stop with a question where it could mean two things.

- `files` picks the reader for a file, and joins a feature file with its label file.
- `layout` finds a table's header, and `tables` turns any table into features and labels. It uses
  `roles` for the columns, `fields` for nested values, `label_cells` and `separator` for the labels,
  `dates` for dates, and `review` for rejected rows.
- `checks` validates the values, and `align` puts later files into the training file's columns.
"""
