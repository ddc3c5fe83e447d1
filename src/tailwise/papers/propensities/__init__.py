"""Schultheis, Wydmuch, Babbar and Dembczyński: On Missing Labels, Long-Tails and Propensities in
Extreme Multi-Label Classification. A poster at KDD 2022."""
