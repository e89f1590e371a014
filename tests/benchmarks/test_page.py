import re

from benchmarks.__main__ import PAGE, parts, remake

OLD = "Text.\n\n<!-- {} -->\nold\n<!-- end -->\n\n<!-- speed.start -->\nother\n<!-- end -->\n"


def test_the_page_has_each_part_once_and_nothing_else():
    runnable = [
        f"{file.stem}.{name}"
        for file in (PAGE.parents[1] / "benchmarks").glob("*.py")
        for names in re.findall(r"^    run_parts\((.*)\)$", file.read_text("utf-8"), re.M)
        for name in names.split(", ")
    ]
    assert sorted(parts(PAGE.read_text("utf-8"))) == sorted(runnable)


def test_a_part_replaces_its_own_table_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(PAGE.parents[1])
    page = tmp_path / "page.md"
    page.write_text(OLD.format("machine.versions"))
    assert remake("machine.versions", page).startswith("remade")
    start, end = OLD.format("machine.versions").split("old")
    text = page.read_text("utf-8")
    assert text.startswith(start) and text.endswith(end) and "| Cores |" in text


def test_a_part_that_fails_or_lacks_its_data_keeps_its_table(tmp_path, monkeypatch):
    monkeypatch.chdir(PAGE.parents[1])
    monkeypatch.delenv("SMOOTHBAYES_TEST_DATA", raising=False)
    for part, outcome in (("machine.nothing", "failed"), ("outside.pairs", "kept")):
        page = tmp_path / part
        page.write_text(OLD.format(part))
        assert remake(part, page).startswith(outcome) and page.read_text() == OLD.format(part)
