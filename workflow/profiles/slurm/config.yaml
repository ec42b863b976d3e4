# A Slurm cluster. What differs between clusters is in site.yaml.
executor: slurm
jobs: 100 # queued or running at once
latency-wait: 60
keep-going: true

# `cores` stays unset. Snakemake then runs five cheap steps at a time beside itself, and caps no job's threads.

# Only queued jobs are tried again, each time with more memory and time.
preemptible-rules:
  [convert, translate, trials, transcribe, embed_sources, labse, alignment, alti, comet, score_labelled,
   vocabulary, train]
preemptible-retries: 3

# Job arrays stay off: in plugin 2.8 their tasks can lose their outputs.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
slurm-pass-command-as-script: true

# As in the local profile
scheduler: greedy
rerun-incomplete: true
max-checksum-file-size: 1000000000000
scheduler-subsample: 64
