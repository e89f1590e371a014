"""Remake the tables of docs/benchmarks.md, or those of the topics or parts that are named.

A table stands between `<!-- topic.part -->` and `<!-- end -->`. It is what
`python -m benchmarks.topic part` prints, in a process of its own.
"""

import re
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import choose, timed

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
_BLOCK = re.compile(r"^<!-- (\w+\.\w+) -->\n.*?^<!-- end -->$", re.S | re.M)


def parts(page: str) -> list[str]:
    return _BLOCK.findall(page)


def with_table(page: str, part: str, table: str) -> str:
    block = f"<!-- {part} -->\n{table}\n<!-- end -->"
    return _BLOCK.sub(lambda found: block if found[1] == part else found[0], page)


def remake(part: str, page: Path = PAGE) -> str:
    """What became of the part. Its old table stays unless there is a whole new one."""
    topic, name = part.split(".")
    command = [sys.executable, "-m", f"benchmarks.{topic}", name]
    seconds, done = timed(lambda: subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8"))
    if done.returncode:
        return "failed"
    if "|---|" not in done.stdout:
        return "kept, as SMOOTHBAYES_TEST_DATA does not hold its data"
    table = f"{done.stdout.strip()}\n\n<sub>`python -m benchmarks {part}`</sub>"
    page.write_text(with_table(page.read_text("utf-8"), part, table), "utf-8")
    return f"remade in {seconds:,.0f} s"


def main() -> None:
    every = {part: part.split(".")[0] for part in parts(PAGE.read_text("utf-8"))}
    chosen, failed = choose([*dict.fromkeys(every.values()), *every]), []
    for part in (part for part, topic in every.items() if {part, topic} & set(chosen)):
        outcome = remake(part)
        print(f"{part}: {outcome}", flush=True)
        failed += [part] * (outcome == "failed")
    if failed:
        sys.exit(f"These parts failed, and keep their old tables: {', '.join(failed)}")


if __name__ == "__main__":
    main()
