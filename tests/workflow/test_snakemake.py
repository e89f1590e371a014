"""The workflow without the `smoothbayes` command."""

import shutil

from tests.workflow.support import (
    CHECKOUT,
    SNAKEMAKE,
    assert_same_numbers,
    call,
    connectivity,
    summary,
)

IMPORTING_WORKFLOW = """
import smoothbayes

module connectivity:
    snakefile: smoothbayes.snakefile()
    config: {{"inputs": ["{inbox}"], "out": "out"}}

use rule * from connectivity as connectivity_*

rule mine:
    default_target: True
    input: rules.connectivity_all.input
    output: "mine.csv"
    shell: "cp out/sessions/spikes/lagged/edges.csv {{output}}"
"""


def test_plain_snakemake_does_the_same_work(finished, tmp_path):
    (tmp_path / "my.yaml").write_text(
        f"inputs: [{finished.inbox}]\nrun: [lagged]\nanalyses: {{lagged: {{evidence: false}}}}\n"
    )
    command = (
        *SNAKEMAKE,
        "-s",
        CHECKOUT / "Snakefile",
        "--cores",
        "all",
        "--configfile",
        "my.yaml",
    )
    done = call(*command, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "broken refused" in done.stdout
    out = tmp_path / "results"
    assert_same_numbers(connectivity(out, "spikes"), connectivity(finished.out, "spikes"))
    assert len(summary(out)) == 3 and (out / "index.html").exists()
    assert "Nothing to be done" in call(*command, cwd=tmp_path).stdout


def test_plain_snakemake_names_a_misspelt_key(tmp_path):
    done = call(*SNAKEMAKE, "-s", CHECKOUT / "Snakefile", "-n", "--config", "outt=x", cwd=tmp_path)
    assert done.returncode != 0
    assert "outt: there is no such setting. Did you mean out?" in done.stdout


def test_another_workflow_can_import_this_one_as_a_module(project):
    folder = project.out.parent
    (folder / "Snakefile").write_text(IMPORTING_WORKFLOW.format(inbox=project.inbox))
    edges = project.out / "sessions/spikes/lagged/edges.csv"
    expected = edges.read_text()
    shutil.rmtree(project.out / "sessions/spikes/lagged/connectivity.zarr")
    edges.unlink()
    done = call(*SNAKEMAKE, "--cores", "1", cwd=folder)
    assert done.returncode == 0, done.stdout
    assert (folder / "mine.csv").read_text() == expected
