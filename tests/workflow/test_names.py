import re
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from smoothbayes.stages.names import Claim, name_sessions, safe_name


def claims(*paths):
    return [Claim(path, "", f"digest of {path}", False) for path in paths]


def test_names_that_collide_get_their_folders(tmp_path):
    files = claims("/m1/day1/ophys.nwb", "/m1/day2/ophys.nwb", "/m2/day1/ophys.NWB", "/m2/x.nwb")
    names = name_sessions(files, tmp_path / "names.json")
    assert names == ["day1_ophys", "day2_ophys", "m2_day1_ophys", "x"]


@given(st.text(max_size=400))
def test_a_safe_name_is_one_plain_folder(text):
    name = safe_name(text)
    assert re.fullmatch(r"\w[\w.-]*", name)
    assert len(name.encode()) <= 100


@given(st.lists(st.lists(st.from_regex(r"(/[aA b]){1,3}\.nwb", fullmatch=True), unique=True)))
def test_a_name_never_changes_and_is_never_shared(days):
    given_names = {}
    with tempfile.TemporaryDirectory() as folder:
        for paths in days:
            names = name_sessions(claims(*paths), Path(folder) / "names.json")
            for path, name in zip(paths, names, strict=True):
                assert given_names.setdefault(path, name) == name
    assert len({name.casefold() for name in given_names.values()}) == len(given_names)
