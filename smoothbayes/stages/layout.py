"""Where things are: in a results folder, and in the installed package."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    """A results folder. All that only the workflow reads is under `.work`."""

    out: Path

    @property
    def work(self) -> Path:
        return self.out / ".work"

    @property
    def batches(self) -> Path:
        return self.work / "batches"

    @property
    def sessions(self) -> Path:
        return self.out / "sessions"

    @property
    def logs(self) -> Path:
        return self.out / "logs"

    @property
    def runs(self) -> Path:
        return self.out / "runs"

    @property
    def summary(self) -> Path:
        return self.out / "summary.csv"

    @property
    def index(self) -> Path:
        return self.out / "index.html"

    def log(self, session: str, job: str) -> Path:
        return self.logs / session / f"{job}.log"

    def status(self, session: str, job: str) -> Path:
        return self.work / "status" / session / f"{job}.json"

    def fits(self, session: str, analysis: str) -> Path:
        return self.work / "fits" / session / analysis


def snakefile() -> str:
    """The path of the Snakefile, as a Snakemake `module` needs it."""
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "bundled" / "Snakefile"
    return str(in_wheel if in_wheel.exists() else package.parent / "Snakefile")


def shipped_profile(name: str) -> Path:
    return Path(snakefile()).parent / "workflow" / "profiles" / name
