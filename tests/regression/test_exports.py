import networkx as nx
import numpy as np
import pandas as pd
import pynwb
import pytest

import smoothbayes as sb
from smoothbayes.analyses.exports import write_exports


def exported(folder, analysis, size):
    traces = np.random.default_rng(0).standard_normal((1500, 12))
    traces[:, 0] = np.nan  # dropped, so that rows and places differ
    traces[:, 7] += size * np.roll(traces[:, 3], analysis == "lagged")
    neurons = {"id": 100 + np.arange(12), "area": ["=1+1"] * 6 + ["V1"] * 6}
    recording = sb.Recording.from_traces(traces, rate=10, neurons=neurons)
    result = sb.analyse(recording, analysis)
    write_exports(result, recording.info, folder)
    return result


@pytest.mark.parametrize("analysis", ["lagged", "simultaneous"])
def test_edges_load_into_pandas_and_networkx_with_the_files_own_ids(tmp_path, analysis):
    result = exported(tmp_path, analysis, 0.5)
    edges = pd.read_csv(tmp_path / "edges.csv")
    graph = nx.from_pandas_edgelist(edges, "source_id", "target_id", True, nx.DiGraph)
    assert list(graph.edges) == [(103, 107)]
    edge = graph.edges[103, 107]
    assert (edge["source"], edge["source_area"], edge["target_area"]) == (3, "'=1+1", "V1")
    assert edge["weight"] == pytest.approx(float(result.weight.sel(source=3, target=7)))


@pytest.mark.parametrize("size", [0.5, 0.0])
def test_the_nwb_export_validates_and_holds_the_result(tmp_path, size):
    result = exported(tmp_path, "lagged", size)
    assert pynwb.validate(path=tmp_path / "connectivity.nwb") == []
    with pynwb.NWBHDF5IO(tmp_path / "connectivity.nwb") as io:
        module = io.read().processing["connectivity"]
        np.testing.assert_array_equal(module["neurons"]["weight"][:], result.weight)
        sources = module["neurons"].id[:][module["edges"]["source"].data[:]]
        assert sources.tolist() == [3] * bool(size)
