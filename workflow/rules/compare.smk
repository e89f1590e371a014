rule compare:
    """Compare two epochs or conditions."""
    input:
        batch.awaited("compare"),
    output:
        batch.marker("compare"),
    log:
        batch.log("compare"),
    priority: 6
    group:
        batch.group
    threads: batch.asks("compare", "threads")
    resources:
        mem_mb=batch.asks("compare", "mem_mb"),
        runtime=batch.asks("compare", "runtime"),
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
