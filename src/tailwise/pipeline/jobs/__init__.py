"""Each job as a plain function.

Its arguments are its Snakemake rule's named inputs and outputs, and the settings that the plan
gives it. If it returns a string, that is shown to the user. If the rule has the output `usage`, the
function returns its costs instead, and the runner stores them with its peak memory.
"""
