rule summary:
    """Write summary.csv, index.html and the record of the run."""
    input:
        batch.every_job,
    output:
        batch.summary_marker,
    log:
        batch.summary_log,
    localrule: True
    shell:
        "{RUN_JOB} {output:q} {threads} 2>&1 | tee {log:q}"
