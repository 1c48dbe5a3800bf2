# snakemake --profile profiles/slurm
executor: slurm

default-resources:
  # Set these for your cluster. With null, Slurm uses its default.
  slurm_account: null
  # If GPUs have a separate partition, list both: cpu,gpu
  slurm_partition: null
  # For the small steps. The others use `resources` in the config.
  mem_mb: 4000
  runtime: 30

jobs: 50
local-cores: 2
# A training that times out or is pre-empted resumes from its checkpoint.
retries: 3
# Where the partition allows it, Slurm requeues a pre-empted job, which uses no retry.
slurm-requeue: true
keep-going: true
latency-wait: 60
