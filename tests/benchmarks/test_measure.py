import subprocess
import sys

import pytest

from benchmarks.measure import print_table, process_usage, run_parts


def test_tables_are_markdown(capsys):
    print_table("Title", [{"name": "x", "n": 12345}, {"name": "y", "n": 0.12345}, {"name": "z"}])
    lines = capsys.readouterr().out.splitlines()[3:]
    assert lines == ["| name | n |", "|---|---|", "| x | 12,345 |", "| y | 0.123 |", "| z | – |"]


def test_parts_are_chosen_by_name(monkeypatch, capsys):
    def first():
        print("one")

    def second():
        print("two")

    monkeypatch.setattr(sys, "argv", ["topic", "second"])
    run_parts(first, second)
    assert capsys.readouterr().out == "two\n"


def test_a_failed_process_is_no_measurement():
    with pytest.raises(subprocess.CalledProcessError):
        process_usage([sys.executable, "-c", "raise SystemExit(3)"])
