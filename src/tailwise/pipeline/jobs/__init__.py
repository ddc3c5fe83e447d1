"""Each job as a plain function. Its arguments are its rule's named inputs and outputs, and the
settings that the plan gives it."""
