# Copy this folder to set your site's partition and account, and pass the copy to --profile.
executor: slurm
jobs: 200
scheduler: greedy
keep-going: true
# Memory and time double with each retry.
retries: 2
latency-wait: 60
# The workflow keeps its own record of what is up to date.
drop-metadata: true
# default-resources:
#   slurm_partition: short
#   slurm_account: my-lab
# On a cluster with no accounting database, sacct never answers:
# slurm-status-command: squeue
# slurm-no-account: true
