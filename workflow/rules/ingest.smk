rule ingest:
    """Read an NWB file into recording.zarr."""
    output:
        batch.marker("ingest"),
    log:
        batch.log("ingest"),
    priority: 0
    group:
        batch.group
    threads: batch.asks("ingest", "threads")
    resources:
        mem_mb=batch.asks("ingest", "mem_mb"),
        runtime=batch.asks("ingest", "runtime"),
        downloads=batch.downloads,
    params:
        job=batch.command,
    shell:
        "{params.job} {output:q} {threads} >>{log:q} 2>&1"
