# One machine. `halluscope run` uses this profile, and any option given after `--` overrides it.
cores: all
scheduler: greedy
rerun-incomplete: true
# A result of any size is compared by content, so touching or copying it reruns nothing.
max-checksum-file-size: 1000000000000
# After each job, Snakemake would look at the inputs of all the thousands that are ready.
scheduler-subsample: 64
