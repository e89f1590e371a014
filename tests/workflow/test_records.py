"""A run is repeated only on what it read: its recordings, side tables and borrowed priors."""

import pytest

from smoothbayes.errors import UserError
from smoothbayes.results.records import record_of, require_same_inputs
from smoothbayes.settings import Settings
from tests.workflow.conftest import Project


@pytest.fixture
def planned(tmp_path):
    """Planning reads no recording, so any file will do."""
    (tmp_path / "day1.nwb").write_text("a recording")
    project = Project(tmp_path, tmp_path / "out")
    return lambda overrides: list(project.sessions(overrides).values())


def test_a_changed_side_table_is_not_repeated(planned, tmp_path):
    labels = tmp_path / "labels.csv"
    overrides = {"read.tables.neurons": str(labels)}
    labels.write_text("id,area\n0,CA1\n")
    record = record_of(Settings(), planned(overrides))
    require_same_inputs(record, planned(overrides))
    labels.write_text("id,area\n0,CA3\n1,CA1\n")
    with pytest.raises(UserError, match="labels.csv has other content"):
        require_same_inputs(record, planned(overrides))


def test_a_changed_prior_is_not_repeated(planned):
    before, after = ({"analyses.lagged.prior": {"design": numbers}} for numbers in "ab")
    record = record_of(Settings(), planned(before))
    require_same_inputs(record, planned(before))
    with pytest.raises(UserError, match="another prior"):
        require_same_inputs(record, planned(after))


def test_a_record_of_the_first_release_is_repeated(planned):
    record = record_of(Settings(), planned({}))
    del record["tables"], record["priors"]
    require_same_inputs(record, planned({}))
