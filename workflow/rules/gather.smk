rule gather:
    """Join the blocks, call the edges, and write connectivity.zarr and the exports."""
    input:
        batch.awaited("gather"),
    output:
        batch.marker("gather"),
    log:
        batch.log("gather"),
    priority: 4
    group:
        batch.group
    threads: batch.asks("gather", "threads")
    resources:
        mem_mb=batch.asks("gather", "mem_mb"),
        runtime=batch.asks("gather", "runtime"),
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
