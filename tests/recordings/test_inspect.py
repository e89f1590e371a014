from pathlib import Path

import numpy as np
import pytest
from pynwb import TimeSeries
from typer.testing import CliRunner

from smoothbayes import read_nwb
from smoothbayes.cli import build_app
from smoothbayes.recordings.nwb import survey
from smoothbayes.settings import load_settings
from tests.recordings.files import (
    add_series,
    intervals,
    noise,
    poisson,
    segmentation,
    spike_file,
    units,
    writing,
)

EXAMPLES = Path(__file__).parents[2] / "config" / "examples"


def inspect(*arguments):
    result = CliRunner().invoke(build_app(("inspect",)), ["inspect", *map(str, arguments)])
    assert result.exit_code == 0, result.exception
    return result.output


def pasted(text, folder):
    (folder / "pasted.yaml").write_text(text.partition(survey.PASTE)[2])
    return load_settings(folder / "pasted.yaml")


@pytest.fixture
def neuropixels(path):
    quality = {
        "quality": ["noise", "good", "good", "good", "good"],
        "isi_violations": [0.0, 0.9, 0.1, 0.1, 0.1],
        "amplitude_cutoff": [0.01] * 5,
        "presence_ratio": [0.99] * 5,
    }
    with writing(path) as nwb:
        nwb.units = units(poisson(), **quality)
        nwb.add_time_intervals(intervals("flashes_presentations", [[1, 2]], **{"\x1b[2J": [1]}))
        for module, name in (("running", "running_speed"), ("filtered_gaze_mapping", "pupil_area")):
            series = TimeSeries(name=name, data=np.arange(400.0), unit="cm", rate=2.0)
            nwb.create_processing_module(module, "").add(series)
    return path


def test_inspect_shows_contents_use_and_problems(neuropixels, tmp_path):
    text = inspect(neuropixels)
    for expected in (
        "units: 5 rows",
        "intervals/flashes_presentations: 1 rows",
        "processing/running/running_speed: 400, cm, 2 Hz",
        "spikes of 4 neurons",
        "observed time: 200.0 s",
        "labelled as noise in quality",
    ):
        assert expected in text
    assert "\x1b" not in text
    assert pasted(text, tmp_path).read.units == "units"
    settings = pasted(text.replace("# ", ""), tmp_path)
    assert len(read_nwb(neuropixels, settings.read).neurons) == 3
    assert "running_speed" in settings.analyses["lagged"].covariates.series_names()


def test_the_pasted_settings_mend_a_refused_file(path, tmp_path):
    text = inspect(spike_file(path, [train * 1000 for train in poisson()]))
    assert "A run would refuse it" in text
    assert read_nwb(path, pasted(text, tmp_path).read).observed_seconds == pytest.approx(200, abs=1)
    assert "A run would use" in inspect(path, "--set", "read.time_unit=ms")


def test_a_large_file_is_read_only_on_request(neuropixels, monkeypatch):
    monkeypatch.setattr(survey, "QUICK_VALUES", 100)
    assert "Add --full" in inspect(neuropixels)
    assert "A run would use" in inspect(neuropixels, "--full")


def test_the_neuropixels_example_filters_units_and_finds_its_series(neuropixels):
    settings = load_settings(EXAMPLES / "allen-neuropixels.yaml")
    names = settings.analyses["with_pupil"].covariates.series_names()
    recording = read_nwb(neuropixels, settings.read, names)
    assert recording.neurons.index.tolist() == [2, 3, 4]
    assert len(names) == 2


def test_the_suite2p_example_keeps_likely_cells(path):
    iscell = np.array([[1, 0.9], [1, 0.8], [1, 0.1], [0, 0.1]])
    with writing(path) as nwb:
        add_series(
            nwb, "Fluorescence/plane0", segmentation(nwb, 4, iscell=iscell), 99 + noise(rois=4)
        )
    recording = read_nwb(path, load_settings(EXAMPLES / "suite2p.yaml").read)
    assert (recording.neurons.index.tolist(), recording.traces.unit) == ([0, 1], "dF/F")
