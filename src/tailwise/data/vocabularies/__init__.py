"""Read a vocabulary of labels as its owner publishes it: as SKOS, OBO, JSON, a table or a list."""
