configfile: workflow.current_basedir.join("config/config.yaml").get_path_or_uri(secret_free=True)


include: "workflow/rules/common.smk"
include: "workflow/rules/ingest.smk"
include: "workflow/rules/deconvolve.smk"
include: "workflow/rules/scalars.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/gather.smk"
include: "workflow/rules/evidence.smk"
include: "workflow/rules/compare.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/summary.smk"


rule all:
    default_target: True
    input:
        batch.targets,
