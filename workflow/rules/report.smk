rule report:
    """Write the session's report.html."""
    input:
        batch.awaited("report"),
    output:
        batch.marker("report"),
    log:
        batch.log("report"),
    priority: 7
    group:
        batch.group
    threads: batch.asks("report", "threads")
    resources:
        mem_mb=batch.asks("report", "mem_mb"),
        runtime=batch.asks("report", "runtime"),
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
