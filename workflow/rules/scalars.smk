rule scalars:
    """Solve for the smoothing scalars a and q0."""
    input:
        batch.awaited("scalars"),
    output:
        batch.marker("scalars"),
    log:
        batch.log("scalars"),
    priority: 2
    group:
        batch.group
    threads: batch.asks("scalars", "threads")
    resources:
        mem_mb=batch.asks("scalars", "mem_mb"),
        runtime=batch.asks("scalars", "runtime"),
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
