import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from smoothbayes.demo.recovery import Estimate, Recovery, recover
from smoothbayes.errors import UserError
from smoothbayes.simulate import spiking_network


def test_figures_count_signs_and_ignore_the_diagonal():
    truth = np.array([[0, 1.0, 0], [-1, 0, 0], [0, 0, 0]])
    weights = np.array([[9, 2.0, 0], [1, 9, 0], [0, 0.5, 9]])
    figures = Recovery(truth, {}).figures(Estimate(weights, abs(weights), weights != 0))
    assert figures["average precision"] == 1
    assert (figures["found"], figures["false"]) == (1 / 2, 1 / 3)


def test_the_demo_recovers_the_wiring_better_than_its_peers(tmp_path):
    command = [sys.executable, "-m", "smoothbayes", "demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    out = tmp_path / "smoothbayes-demo"
    assert (out / "recovery.png").read_bytes().startswith(b"\x89PNG")
    table = pd.read_csv(out / "recovery.csv", index_col=["recording", "method"])
    for recording in ("spikes", "calcium"):
        precision = table.loc[recording, "average precision"]
        assert 0.4 < precision["ridge"] < precision["smoothbayes lagged"]
        assert 0.4 < precision["lasso"] < precision["smoothbayes lagged"]
    assert table.loc[("spikes", "smoothbayes synaptic"), "found"] > 0.8
    with pytest.raises(UserError, match="another --out"):
        recover(spiking_network(5, 5), out / "sessions" / "spikes", ["lagged"])
