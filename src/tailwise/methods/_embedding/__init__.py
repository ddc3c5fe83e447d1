"""What LEML, REML, SLEEC and CoH are built from."""
