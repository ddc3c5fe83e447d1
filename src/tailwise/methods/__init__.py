"""A module or a package for each method, named as the method is, and nothing else."""
