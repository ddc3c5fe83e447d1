"""A folder for each paper: its experiments, published figures, tables, figures and claims."""
