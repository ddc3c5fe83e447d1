"""Figures that have been published on LF-AmazonTitles-131K."""
