rule summary:
    """Write summary.csv, index.html and the record of the run."""
    input:
        batch.every_job,
    output:
        batch.summary_marker,
    log:
        batch.summary_log,
    localrule: True
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} 2>&1 | tee {log:q}"
