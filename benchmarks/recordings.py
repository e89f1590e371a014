"""Real recordings with default settings: the calls and their evidence."""

from collections.abc import Iterator

import smoothbayes as sb
from benchmarks.measure import print_table, real_data, run_parts

ANALYSES = {
    "macaque-maze": ("lagged", "trials", "synaptic"),
    "mouse-alm": ("lagged", "trials", "synaptic"),
    "mouse-calcium": ("lagged", "simultaneous"),
    "zebrafish-calcium": ("lagged", "simultaneous"),
}


def row(name: str, recording: sb.Recording, kind: str) -> dict:
    found = sb.evaluate(recording, kind)
    return {
        "recording": name,
        "analysis": kind,
        "neurons": found.sizes["target"],
        "held-out gain": float(found["gain"].mean()),
        "ridge": float(found["gain_ridge"].mean()) if "gain_ridge" in found else None,
        "in": found.attrs["gain_units"],
        "split-half r": found.attrs["split_half"],
        "calls": found.attrs["calls"],
        "surrogate calls": found.attrs["surrogate_calls"],
        "verdict": found.attrs["verdict"],
    }


def rows() -> Iterator[dict]:
    for name, kinds in ANALYSES.items():
        for recording in map(sb.read_nwb, real_data(f"recordings/{name}.nwb")):
            yield from (row(name, recording, kind) for kind in kinds)


def evidence() -> None:
    print_table(
        "Evidence on real recordings",
        rows(),
        "The gain is the mean over neurons, beyond the uncoupled model, of fits to half the data.",
    )


if __name__ == "__main__":
    run_parts(evidence)
