# One machine, with all its cores. `tailwise run` uses this unless told otherwise.
cores: all
# The default scheduler takes longer to choose than most of these jobs take to run.
scheduler: greedy
rerun-incomplete: true
# Each job's digest covers its code. The trigger `code` would add the date of its script.
rerun-triggers: [mtime, params]
keep-going: true
# A line of progress for each job, and errors in full.
quiet: [rules, host]
