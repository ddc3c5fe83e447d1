"""The usual constants A and B of the propensity model of Jain, Prabhu and Varma (JPV)."""

USUAL_A, USUAL_B = 0.55, 1.5
