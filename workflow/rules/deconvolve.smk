rule deconvolve:
    """Learn the noise and the prior from a pilot set of targets."""
    input:
        batch.awaited("deconvolve"),
    output:
        batch.marker("deconvolve"),
    log:
        batch.log("deconvolve"),
    priority: 1
    group:
        batch.group
    threads: batch.asks("deconvolve", "threads")
    resources:
        mem_mb=batch.asks("deconvolve", "mem_mb"),
        runtime=batch.asks("deconvolve", "runtime"),
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
