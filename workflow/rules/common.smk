from smoothbayes.stages.snakefile_support import Rules

# Only out-of-date jobs are in the batch. A rule's output is a marker; the job publishes its stores
# by rename, so Snakemake never deletes a result.
batch = Rules(config, workflow)


wildcard_constraints:
    session=r"[^/]+",
    analysis=r"[^/.]+",
    part=r"\d+",


onstart:
    batch.start()


onerror:
    batch.after_error()
