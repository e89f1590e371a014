"""Watching a draft dandiset, in the archive on loopback."""

import os
import signal

from tests.recordings.archive import serving
from tests.workflow.support import (
    QUICK,
    assert_same_numbers,
    connectivity,
    start,
    summary,
    wait_until,
)

KEY = "mock-key-7f3a91c5e2"


def test_watch_follows_a_draft_dandiset_and_stops_on_sigterm(finished, tmp_path, monkeypatch):
    for name, value in {"DANDI_API_KEY": KEY, "DANDI_NO_ET": "1", "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    out = tmp_path / "out"
    with serving() as archive:
        archive.key, archive.files = KEY, {"sub-1/junk.nwb": b"junk"}
        options = ("dandi:000021/draft", "--out", out, "--set", f"dandi.api_url={archive.api}")
        with start("watch", *options, *QUICK, "--set", "watch.poll_seconds=0.5") as watcher:
            try:
                wait_until(lambda: ("junk", "") in summary(out) or watcher.poll() is not None)
                upload = {"sub-2/a.nwb": (finished.inbox / "spikes.nwb").read_bytes()}
                archive.files = archive.files | upload
                wait_until(lambda: ("a", "lagged") in summary(out) or watcher.poll() is not None)
            finally:
                os.killpg(watcher.pid, signal.SIGTERM)
            output = watcher.stdout.read()
    assert watcher.returncode == 0, output
    assert summary(out)["a", "lagged"]["file"].endswith("sub-2/a.nwb")
    assert_same_numbers(connectivity(out, "a"), connectivity(finished.out, "spikes"))
