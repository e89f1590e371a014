"""Where each unit is: its area, depth, position and probe, under the same names for every lab."""

import re

import numpy as np
import pandas as pd

from smoothbayes.errors import Refused
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.nwb.tables import ragged, read_table
from smoothbayes.recordings.nwb.tree import Node, text

EPHYS = "general/extracellular_ephys"
UNKNOWN = "unknown"
NO_AREA = {"", "unknown", "none", "nan", "n/a", "na", "null", "unspecified", "[]"}
AREA_COLUMNS = (
    "area",
    "brain_area",
    "brain_region",
    "ecephys_structure_acronym",
    "structure_acronym",
    "acronym",
    "region",
    "location",
)
# Each is looked for in the Units table, and then at the unit's electrode.
PLACE_COLUMNS = {
    "depth": ("depth", "depths", "unit_depth"),
    "x": ("x", "unit_x", "anterior_posterior_ccf_coordinate"),
    "y": ("y", "unit_y", "dorsal_ventral_ccf_coordinate"),
    "z": ("z", "unit_z", "left_right_ccf_coordinate"),
    "probe_x": ("rel_x", "probe_horizontal_position"),
    "probe_y": ("rel_y", "probe_vertical_position"),
    "probe_id": ("probe_id",),
}


def area_name(location: object) -> str | None:
    """Some labs pack a location as `brain_region: ALM; hemisphere: left`, or as JSON."""
    packed = re.search(r"""brain_(?:region|area)s?["']?\s*:\s*["']?([^;"'}]*)""", text(location))
    name = (packed[1] if packed else text(location)).strip()
    return None if name.casefold() in NO_AREA else name


def locate_units(
    reading: Reading, root: Node, table: Node, neurons: pd.DataFrame
) -> tuple[pd.DataFrame, set[str]]:
    """The table with what is known of each unit's place, and the names of the file's probes."""
    node = root.get(f"{EPHYS}/electrodes")
    electrodes = read_table(reading, node) if node and "id" in node else pd.DataFrame({"id": []})
    if node and "group_name" not in electrodes:
        electrodes = electrodes.assign(**_groups(node, "group", "group_name", len(electrodes)))
    rows = _electrode_rows(reading, table, neurons, electrodes)
    sites = electrodes.reindex(rows).set_axis(neurons.index)
    groups = pd.DataFrame(_groups(table, "electrode_group", "probe", len(neurons)), neurons.index)

    probe = _first_known([groups.get("probe"), sites.get("group_name"), neurons.get("probe_name")])
    places = [source.get(column) for source in (neurons, sites) for column in AREA_COLUMNS]
    if probe is not None:
        places.append(probe.map({p: root.value(f"{EPHYS}/{p}/location") for p in probe.unique()}))
    area = _first_known([p.map(area_name) for p in places if p is not None and _is_text(p)])
    found = {
        "electrode": pd.Series(rows).where(rows >= 0) if (rows >= 0).any() else None,
        "probe": None if probe is None else probe.fillna(UNKNOWN),
        **{name: _position(columns, neurons, sites) for name, columns in PLACE_COLUMNS.items()},
    }
    new = {name: v for name, v in found.items() if v is not None and name not in neurons}
    neurons = with_area(neurons.assign(**new), area)
    if "probe_id" in neurons:
        neurons["probe_id"] = _whole(neurons["probe_id"])
    names = [t.filter(["probe", "probe_id", "group_name"]) for t in (electrodes, neurons)]
    ephys = root.get(EPHYS)
    probes = {str(name) for t in names for column in t for name in t[column].unique()}
    return neurons, (probes | set(ephys.names if ephys else ())) - {"electrodes", UNKNOWN}


def with_area(neurons: pd.DataFrame, area: pd.Series | None) -> pd.DataFrame:
    """`area` is always a brain area: a column of that name that holds sizes becomes `size`."""
    if "area" in neurons and not _is_text(neurons["area"]):
        neurons = neurons.drop(columns="area").assign(size=neurons["area"])
    return neurons if area is None else neurons.assign(area=area.fillna(UNKNOWN).astype(str))


def _is_text(values: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(values)


def _whole(values: pd.Series) -> pd.Series:
    return values if _is_text(values) else values.fillna(-1).astype(np.int64)


def _first_known(candidates: list[pd.Series | None]) -> pd.Series | None:
    known = [values for values in candidates if values is not None and values.notna().any()]
    return pd.concat(known, axis=1).astype(object).bfill(axis=1).iloc[:, 0] if known else None


def _position(columns: tuple[str, ...], *sources: pd.DataFrame) -> pd.Series | None:
    for values in (source[name] for source in sources for name in columns if name in source):
        if not _is_text(values) and values.fillna(0).any():  # all zeros is a placeholder
            return values
    return None


def _groups(table: Node, column: str, name: str, rows: int) -> dict[str, list[str]]:
    """The names of the electrode groups that a column refers to."""
    node = table.get(column)
    if node is None or not node.is_references or node.shape != (rows,):
        return {}
    try:
        return {name: [table.referred(group).name for group in node.builder.data[:]]}
    except (KeyError, ValueError):  # a dangling reference costs only the probe's name
        return {}


def _electrode_rows(
    reading: Reading, table: Node, neurons: pd.DataFrame, electrodes: pd.DataFrame
) -> np.ndarray:
    """The row of each unit's main electrode, or -1."""
    rows = np.full(len(neurons), -1)
    if "peak_channel_id" in neurons and electrodes["id"].is_unique:
        rows = pd.Index(electrodes["id"]).get_indexer(neurons["peak_channel_id"])
    elif "max_electrode" in neurons and not _is_text(neurons["max_electrode"]):
        rows = _whole(neurons["max_electrode"]).to_numpy()
    elif "electrodes_index" in table:
        try:
            listed = ragged(table, "electrodes")
            firsts = np.r_[listed.data.positions(), -1][listed.offsets[:-1]]
            rows = np.where(np.diff(listed.offsets) > 0, firsts, -1)
        except Refused as error:
            reading.note("left out a column", str(error))
    elif "electrodes" in neurons:
        rows = _whole(neurons["electrodes"]).to_numpy()
    return np.where((rows >= 0) & (rows < len(electrodes)), rows, -1)
