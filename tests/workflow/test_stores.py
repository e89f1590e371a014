import json

import numpy as np
import pytest
import xarray as xr

from smoothbayes.errors import UserError
from smoothbayes.stores import open_dataset, publishing, recover, write_dataset


@pytest.fixture
def store(tmp_path):
    write_dataset(xr.Dataset({"weight": ("source", [1.0, 2.0])}), tmp_path / "a.zarr")
    return tmp_path / "a.zarr"


def test_a_store_is_replaced_whole(store):
    flags = np.array([0, 1], np.int8)
    new = xr.Dataset({"flag": ("source", flags)}, {"area": ("source", ["V1", "µ"])})
    write_dataset(new, store)
    assert open_dataset(store).load().equals(new)
    assert list(store.parent.iterdir()) == [store]


def test_a_failed_write_leaves_the_old_store(store):
    with pytest.raises(OSError, match="full"), publishing(store) as draft:
        draft.mkdir()
        raise OSError("full")
    assert open_dataset(store).weight.values.tolist() == [1.0, 2.0]
    assert list(store.parent.iterdir()) == [store]


def test_a_kill_between_the_two_renames_loses_nothing(store):
    store.rename(store.with_name(".previous.a.zarr"))
    recover(store)
    assert open_dataset(store).weight.values.tolist() == [1.0, 2.0]


def test_a_store_from_a_later_release_is_refused(store):
    metadata = json.loads((store / ".zmetadata").read_text())
    metadata["metadata"][".zattrs"]["format_version"] += 1
    (store / ".zmetadata").write_text(json.dumps(metadata))
    (store / ".zattrs").write_text(json.dumps(metadata["metadata"][".zattrs"]))
    with pytest.raises(UserError, match="Upgrade"):
        open_dataset(store)
