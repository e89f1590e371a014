"""Run every topic, or those named, each in a process of its own, and print Markdown."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import choose, describe_machine


def topics() -> list[str]:
    """The modules here that have a `main` function."""
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    return [file.stem for file in files if "\ndef main(" in file.read_text(encoding="utf-8")]


def main() -> None:
    chosen, failed = choose(topics()), []
    print(describe_machine())
    for topic in chosen:
        print(f"\n## `python -m benchmarks.{topic}`", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{topic}"]).returncode:
            failed.append(topic)
    if failed:
        sys.exit(f"These topics failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
