"""`snakemake --logger tailwise`: Snakemake finds a logger plugin by the name of its package."""

from tailwise.cli.progress import LogHandler

__all__ = ["LogHandler"]
