"""One session as its jobs see it: the input, the settings, and what each result depends on."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from smoothbayes import recordings
from smoothbayes.analyses.kinds import KINDS, Kind
from smoothbayes.recordings.found import Found
from smoothbayes.results.digests import Fingerprint
from smoothbayes.stores import key_of, read_json

# Raise this when the pages change, so that finished sessions get new ones.
REPORT_VERSION = 3
# And this when the verdict or the exports do.
JUDGE_VERSION = 3

# The first output of each stage's rule, which holds the job's outcome.
OUTPUTS = {
    "ingest": "recording.zarr",
    "deconvolve": "distributions.zarr",
    "scalars": "scalars.zarr",
    "fit": "fit-{}.zarr",
    "gather": "gathered.zarr",
    "evidence": "evidence.zarr",
    "judge": "connectivity.zarr",
    "compare": "comparison.zarr",
    "report": "report.d",
}
OPTIONAL = ("evidence", "compare")  # each runs if the setting of its name is set
OUTCOME = ".outcome.json"
# Settings that the early stages do not read, each with the first stage that does.
_FIRST_READ_BY = {
    "smoothing": "fit",
    "false_calls": "gather",
    "summarise_by": "gather",
    "compare": "compare",
}


class Job(NamedTuple):
    stage: str
    analysis: str = ""
    part: int = 0

    @property
    def output(self) -> Path:
        return Path(self.analysis, OUTPUTS[self.stage].format(self.part))

    @property
    def log(self) -> str:
        part = str(self.part) if self.stage == "fit" else ""
        return ".".join(filter(None, (self.analysis, self.stage, part, "log")))


INGEST, REPORT = Job("ingest"), Job("report")


@dataclass(frozen=True)
class Outcome:
    """How a job ended: ok, skipped, refused or failed. Only an `ok` job's output holds a store."""

    status: str
    reason: str = ""
    figures: dict[str, Any] = field(default_factory=dict)
    key: str = ""
    inputs: dict[str, list[str]] = field(default_factory=dict)
    seconds: float = 0
    peak_mb: float = 0

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @classmethod
    def of(cls, output: Path) -> Self | None:
        values = read_json(output / OUTCOME)
        return cls(**values) if values else None


@dataclass(frozen=True)
class Session:
    name: str
    found: Found
    mark: Fingerprint
    side_digests: dict[str, str]  # of the tables that `read` names
    read: dict[str, Any]
    analyses: dict[str, dict[str, Any]]  # those that run
    workflow: dict[str, Any]
    series: list[str]
    only_on: dict[str, str]  # the modality of each analysis that runs by default on just one
    recipes: dict[str, str]  # results are pooled with those of the same recipe
    sheets: list[str]  # the sample sheets of the run
    modality: str = ""  # if known before the ingest, it spares the jobs that would do nothing

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"found": asdict(self.found)}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        parts: dict = {"found": Found(**values["found"]), "mark": Fingerprint(*values["mark"])}
        return cls(**values | parts)

    def kind(self, analysis: str) -> Kind:
        return KINDS[self.analyses[analysis]["kind"]]

    def parts(self, analysis: str) -> int:
        """How many jobs share the fit."""
        return self.workflow["fit_jobs"] if self.kind(analysis).in_parts else 1

    def jobs(self, analysis: str) -> list[Job]:
        return [
            Job(stage, analysis, part)
            for stage in (*self.kind(analysis).versions, "judge")
            if stage not in OPTIONAL or self.analyses[analysis].get(stage)
            for part in range(self.parts(analysis) if stage == "fit" else 1)
        ]

    @property
    def analysis_jobs(self) -> list[Job]:
        known = self.modality
        names = [
            name for name in self.analyses if not known or self.only_on.get(name, known) == known
        ]
        return [job for name in names for job in self.jobs(name)]

    def applies(self, job: Job, ingest: Outcome) -> bool:
        modality = ingest.figures.get("modality")
        return self.only_on.get(job.analysis, modality) == modality

    def settings_read_by(self, job: Job) -> dict[str, Any]:
        if not job.analysis:
            return self.read
        stages = list(OUTPUTS)
        later = stages[stages.index(job.stage) + 1 :]
        unread = {"evidence"} | {name for name, first in _FIRST_READ_BY.items() if first in later}
        return {name: x for name, x in self.analyses[job.analysis].items() if name not in unread}

    @property
    def recording_key(self) -> str:
        """Without the series to load, so that one analysis's covariates refit no other."""
        tables = {name: self.side_digests[path] for name, path in self.read["tables"].items()}
        return key_of(self.mark.digest, self.read | {"tables": tables}, recordings.VERSION)

    def key(self, job: Job) -> str:
        """A digest of all that a job's result depends on, from the input file on."""
        if job == INGEST:
            return key_of(self.recording_key, self.series)
        if job == REPORT:
            versions: list = [dict(self.kind(name).versions) for name in self.analyses]
            shown = (self.found.path, self.found.metadata, self.only_on, self.recipes, self.sheets)
            ours = (REPORT_VERSION, JUDGE_VERSION)
            return key_of(ours, self.key(INGEST), versions, self.analyses, shown)
        if job.stage == "judge":
            judged = [own for own in self.jobs(job.analysis) if own.stage in ("gather", "evidence")]
            return key_of(JUDGE_VERSION, list(map(self.key, judged)))
        versions = list(self.kind(job.analysis).versions.items())
        last = [stage for stage, _ in versions].index(job.stage)
        parts = self.parts(job.analysis) if job.stage == "fit" else None
        return key_of(self.recording_key, versions[: last + 1], self.settings_read_by(job), parts)

    def outcome(self, job: Job, work: Path) -> Outcome | None:
        """How the job ended, if it has run on this input with these settings."""
        found = Outcome.of(work / job.output)
        if found and found.figures.get("left_out") and job.analysis not in self.only_on:
            return None  # by default, and now it is asked for
        return found if found and found.key == self.key(job) else None


def note_on(output: str) -> Path:
    """Holds the key that the Snakemake of this working directory last saw an output made with."""
    return Path(".snakemake", "smoothbayes", key_of(output))
