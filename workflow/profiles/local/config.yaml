# One machine. `halluscope run` uses this profile, and any option given after `--` overrides it.
cores: all
scheduler: greedy
rerun-incomplete: true
