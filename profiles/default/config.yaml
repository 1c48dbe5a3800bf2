# Keep resources and the executor out of here: this file overrides --profile one whole key at a time.
rerun-incomplete: true
scheduler: greedy
# Remove this line to see the complete output of Snakemake and the jobs.
logger: brainlike
