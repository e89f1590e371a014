"""A session's jobs and how they ended. Every job imports this, so it needs only the stdlib."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from smoothbayes.report.rows import Row
from smoothbayes.stages.layout import Layout
from smoothbayes.stores import read_json, write_json


@dataclass(frozen=True)
class Job:
    """One run of a rule. `key` digests all that its result depends on."""

    stage: str
    key: str = ""
    needs: list[str] = field(default_factory=list)
    analysis: str = ""
    part: int = 0

    @property
    def name(self) -> str:
        return job_name(self.stage, self.analysis, self.part)


def printable(text: str) -> str:
    """One line that UTF-8 can hold, even if it quotes a file name that is not UTF-8."""
    return " ".join(text.splitlines()).encode(errors="backslashreplace").decode()


def job_name(stage: str, analysis: str = "", part: int | str = 0) -> str:
    name = f"{analysis}.{stage}" if analysis else stage
    return f"{name}.{part}" if stage == "fit" else name


@dataclass(frozen=True)
class Outcome:
    """`status` is ok, skipped, refused or failed. `outputs` are relative to the results folder."""

    status: str
    key: str = ""
    reason: str = ""
    figures: dict[str, Any] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    seconds: float = 0
    peak_mb: float = 0

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    def save(self, path: Path) -> None:
        write_json(asdict(self), path)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        values = read_json(path)
        return cls(**values) if values else None


@dataclass(frozen=True)
class Input:
    """A file, under the session name that it was given."""

    session: str
    path: str  # as it is shown; for a DANDI asset, `source` is its address
    source: str
    digest: str
    size: int
    signature: str = ""  # of a local file, to notice a change without reading it
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass
class SessionPlan:
    """What one batch does for one session. It is saved in `folder`, beside its jobs' outcomes."""

    folder: Path
    input: Input
    settings: dict[str, Any]  # read, dandi, workflow, and the analyses that run
    series: list[str]
    recording_key: str
    spikes_only: list[str]  # analyses that nobody asked for, and that traces go without
    jobs: dict[str, Job]  # each after those that it needs
    kept_rows: list[Row]  # of analyses that only an earlier run asked for
    versions: dict[str, str]
    lacks_spikes: bool = False  # as far as is known before the ingest
    pending: list[str] = field(default_factory=list)
    settled: dict[str, Outcome] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        return Layout(self.folder.parents[3])

    @property
    def session(self) -> str:
        return self.input.session

    def outcome_path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def outcome(self, name: str) -> Outcome | None:
        if name in self.pending:
            return Outcome.load(self.outcome_path(name))
        return self.settled.get(name)

    def parts(self, analysis: str) -> int:
        """How many jobs share the fit."""
        return len(self.jobs[job_name("gather", analysis)].needs)

    def applies(self, analysis: str) -> bool:
        if analysis not in self.spikes_only:
            return True
        ingest = self.outcome("ingest")
        return not (self.lacks_spikes or (ingest and ingest.figures.get("modality") == "traces"))

    def can_run(self, job: Job) -> bool:
        """Whether its inputs were made. The report needs only the recording."""
        outcomes = map(self.outcome, ["ingest"] if job.stage == "report" else job.needs)
        return all(outcome and outcome.ok for outcome in outcomes) and self.applies(job.analysis)

    def save(self) -> None:
        values = asdict(self)
        del values["folder"]
        write_json(values, self.folder / "plan.json")

    @classmethod
    def load(cls, folder: Path) -> Self:
        values = read_json(folder / "plan.json")
        if values is None:
            raise FileNotFoundError(f"{folder} is gone: a later run has replaced this batch")
        values["input"] = Input(**values["input"])
        values["jobs"] = {name: Job(**job) for name, job in values["jobs"].items()}
        values["settled"] = {name: Outcome(**item) for name, item in values["settled"].items()}
        return cls(folder=folder, **values)
