rule fit:
    """Fit one block of targets."""
    input:
        batch.awaited("fit"),
    output:
        batch.marker("fit"),
    log:
        batch.log("fit"),
    priority: 3
    group:
        batch.group
    threads: batch.asks("fit", "threads")
    resources:
        mem_mb=batch.asks("fit", "mem_mb"),
        runtime=batch.asks("fit", "runtime"),
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
