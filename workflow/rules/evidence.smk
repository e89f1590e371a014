rule evidence:
    """Score the fit on held-out time, on split halves and on a surrogate."""
    input:
        batch.awaited("evidence"),
    output:
        batch.marker("evidence"),
    log:
        batch.log("evidence"),
    priority: 5
    group:
        batch.group
    threads: batch.asks("evidence", "threads")
    resources:
        mem_mb=batch.asks("evidence", "mem_mb"),
        runtime=batch.asks("evidence", "runtime"),
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
