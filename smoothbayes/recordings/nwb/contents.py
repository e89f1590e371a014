"""What an NWB file holds. Objects are known by their parts, so that extensions are found too."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from smoothbayes.recordings.nwb.tree import Node, text

SUBJECT_FIELDS = (
    "subject_id",
    "species",
    "strain",
    "genotype",
    "sex",
    "age",
    "date_of_birth",
    "weight",
    "description",
)
LIGHT = "optogenetic_stimulation"


@dataclass(frozen=True)
class Contents:
    """Each kind of object, by its path."""

    root: Node
    units: dict[str, Node]
    intervals: dict[str, Node]
    series: dict[str, Node]

    @property
    def roi_series(self) -> dict[str, Node]:
        return {path: node for path, node in self.series.items() if "rois" in node}

    @property
    def table_paths(self) -> dict[str, str]:
        """Interval tables go by their names, unless two share one. Light says what it is."""
        uses, paths = Counter(node.name for node in self.intervals.values()), {}
        for path, node in self.intervals.items():
            name = node.name if uses[node.name] == 1 or path == f"intervals/{node.name}" else path
            paths[f"{LIGHT}/{name}" if path in self.series else name] = path
        return paths

    def session(self) -> dict[str, Any]:
        root = self.root
        subject = {name: root.value(f"general/subject/{name}") for name in SUBJECT_FIELDS}
        if age := root.get("general/subject/age"):
            gestational = text(age.attributes.get("reference")) == "gestational"
            subject["age__reference"] = "gestational" if gestational else None
        return {
            "description": text(root.value("session_description", "")),
            "identifier": text(root.value("identifier", "")),
            "session_start_time": text(root.value("session_start_time", "")),
            "subject": {name: text(value) for name, value in subject.items() if value},
            "nwb_version": text(root.attributes.get("nwb_version", "")),
        }


def list_contents(root: Node) -> Contents:
    contents = Contents(root, {}, {}, {})
    for node in root.walk():
        if node.kind == "Units" or ("spike_times_index" in node and "start_time" not in node):
            contents.units[node.path] = node
        elif "id" in node and (
            "timestamp" in node or ("start_time" in node and "stop_time" in node)
        ):
            contents.intervals[node.path] = node
        elif "data" in node and ("timestamps" in node or "starting_time" in node or "rois" in node):
            contents.series[node.path] = node
            if node.kind == "OptogeneticSeries":
                contents.intervals[node.path] = node
    return contents
