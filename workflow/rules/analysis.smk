# `batch.recording` is WORK / "{session}/recording.zarr". Later stages have the higher priority, so
# that sessions finish one after another.


rule deconvolve:
    """Learn the noise and the prior."""
    input:
        recording=batch.recording,
    output:
        directory(WORK / "{session}/{analysis}/distributions.zarr"),
    log:
        LOGS / "{session}/{analysis}.deconvolve.log",
    benchmark:
        LOGS / "{session}/{analysis}.deconvolve.tsv"
    priority: 1
    group:
        batch.group
    threads: batch.asks("deconvolve", "threads")
    resources:
        mem_mb=batch.asks("deconvolve", "mem_mb"),
        runtime=batch.asks("deconvolve", "runtime"),
    params:
        settings=batch.settings_read_by("deconvolve"),
        key=batch.key("deconvolve"),
        command=batch.command("deconvolve"),
    shell:
        "{params.command} {threads} >{log:q} 2>&1"


rule scalars:
    """Solve for the smoothing scalars, and the error that theory predicts."""
    input:
        distributions=WORK / "{session}/{analysis}/distributions.zarr",
    output:
        directory(WORK / "{session}/{analysis}/scalars.zarr"),
    log:
        LOGS / "{session}/{analysis}.scalars.log",
    priority: 2
    group:
        batch.group
    resources:
        mem_mb=batch.asks("scalars", "mem_mb"),
        runtime=batch.asks("scalars", "runtime"),
    params:
        settings=batch.settings_read_by("scalars"),
        key=batch.key("scalars"),
        command=batch.command("scalars"),
    shell:
        "{params.command} {threads} >{log:q} 2>&1"


rule fit:
    """Fit one block of targets under the frozen noise and prior."""
    input:
        recording=batch.recording,
        distributions=WORK / "{session}/{analysis}/distributions.zarr",
        # Not read. Jobs that could run side by side add up in the cores that a Slurm group asks for.
        scalars=batch.outputs_of("scalars"),
    output:
        directory(WORK / "{session}/{analysis}/fit-{part}.zarr"),
    log:
        LOGS / "{session}/{analysis}.fit.{part}.log",
    benchmark:
        LOGS / "{session}/{analysis}.fit.{part}.tsv"
    priority: 3
    group:
        batch.group
    threads: batch.asks("fit", "threads")
    resources:
        mem_mb=batch.asks("fit", "mem_mb"),
        runtime=batch.asks("fit", "runtime"),
    params:
        settings=batch.settings_read_by("fit"),
        key=batch.key("fit"),
        command=batch.command("fit"),
    shell:
        "{params.command} {threads} >{log:q} 2>&1"


rule gather:
    """Join the blocks, and call the edges."""
    input:
        recording=batch.recording,
        distributions=WORK / "{session}/{analysis}/distributions.zarr",
        fits=batch.outputs_of("fit"),
    output:
        directory(WORK / "{session}/{analysis}/gathered.zarr"),
    log:
        LOGS / "{session}/{analysis}.gather.log",
    priority: 4
    group:
        batch.group
    threads: batch.asks("gather", "threads")
    resources:
        mem_mb=batch.asks("gather", "mem_mb"),
        runtime=batch.asks("gather", "runtime"),
    params:
        settings=batch.settings_read_by("gather"),
        key=batch.key("gather"),
        command=batch.command("gather"),
    shell:
        "{params.command} {threads} >{log:q} 2>&1"


rule evidence:
    """Test the result on held-out time, on halves and on a surrogate."""
    input:
        recording=batch.recording,
        gathered=WORK / "{session}/{analysis}/gathered.zarr",
    output:
        directory(WORK / "{session}/{analysis}/evidence.zarr"),
    log:
        LOGS / "{session}/{analysis}.evidence.log",
    benchmark:
        LOGS / "{session}/{analysis}.evidence.tsv"
    priority: 5
    group:
        batch.group
    threads: batch.asks("evidence", "threads")
    resources:
        mem_mb=batch.asks("evidence", "mem_mb"),
        runtime=batch.asks("evidence", "runtime"),
    params:
        settings=batch.settings_read_by("evidence"),
        key=batch.key("evidence"),
        command=batch.command("evidence"),
    shell:
        "{params.command} {threads} >{log:q} 2>&1"


rule judge:
    """Give the result its verdict from the evidence, and write it as a store, CSV and NWB."""
    input:
        recording=batch.recording,
        gathered=WORK / "{session}/{analysis}/gathered.zarr",
        evidence=batch.outputs_of("evidence"),
    output:
        directory(WORK / "{session}/{analysis}/connectivity.zarr"),
        directory(WORK / "{session}/{analysis}/connectivity.d"),
    log:
        LOGS / "{session}/{analysis}.judge.log",
    priority: 6
    group:
        batch.group
    resources:
        mem_mb=batch.asks("judge", "mem_mb"),
        runtime=batch.asks("judge", "runtime"),
    params:
        key=batch.key("judge"),
        command=batch.command("judge"),
    shell:
        "{params.command} {threads} >{log:q} 2>&1"


rule compare:
    """Fit two conditions, and find the pairs that differ."""
    input:
        recording=batch.recording,
        gathered=WORK / "{session}/{analysis}/gathered.zarr",
    output:
        directory(WORK / "{session}/{analysis}/comparison.zarr"),
        directory(WORK / "{session}/{analysis}/comparison.d"),
    log:
        LOGS / "{session}/{analysis}.compare.log",
    benchmark:
        LOGS / "{session}/{analysis}.compare.tsv"
    priority: 5
    group:
        batch.group
    threads: batch.asks("compare", "threads")
    resources:
        mem_mb=batch.asks("compare", "mem_mb"),
        runtime=batch.asks("compare", "runtime"),
    params:
        settings=batch.settings_read_by("compare"),
        key=batch.key("compare"),
        command=batch.command("compare"),
    shell:
        "{params.command} {threads} >{log:q} 2>&1"
