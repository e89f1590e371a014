"""The table of ROIs, with the centre and the radius of each."""

from collections.abc import Iterator
from math import prod

import numpy as np
import pandas as pd

from smoothbayes.errors import Refused
from smoothbayes.recordings.cleaning.reading import Reading, blocks
from smoothbayes.recordings.nwb.anatomy import AREA_COLUMNS, area_name, with_area
from smoothbayes.recordings.nwb.tables import ragged, read_table
from smoothbayes.recordings.nwb.tree import Node

MASK_EDGE = 0.1  # of a mask's greatest weight

# For each ROI in turn: its pixels' coordinates (pixels, 2 or 3), and their weights.
Masks = Iterator[tuple[np.ndarray, np.ndarray]]


def roi_rows(series: Node) -> tuple[Node, np.ndarray]:
    """The table that a series refers to, and the row for each of its columns."""
    region = series["rois"]
    if "table" not in region.attributes:
        raise Refused(f"{region.path} refers to no table of ROIs; export the file again")
    return series.referred(region.attributes["table"]), region.positions()


def read_rois(reading: Reading, table: Node, spare_bytes: float) -> pd.DataFrame:
    rois = read_table(reading, table)
    verdicts = table.get("iscell")
    if verdicts and verdicts.shape == (len(rois), 2):  # suite2p: the verdict and its probability
        rois[["iscell", "iscell_probability"]] = verdicts.numbers().astype(float)
    own = rois.filter(AREA_COLUMNS).select_dtypes(exclude="number")
    location = area_name(table.value("imaging_plane/location", ""))
    area = own.iloc[:, 0].map(area_name) if own.shape[1] else pd.Series(location, rois.index)
    rois = with_area(rois, area if area.notna().any() else None)
    try:
        return rois.assign(**_geometry(table, len(rois), spare_bytes))
    except Refused as error:
        reading.note("left out the ROIs' positions", str(error))
        return rois


def _geometry(table: Node, count: int, spare_bytes: float) -> dict[str, np.ndarray]:
    """x, y, z and radius in pixels. Masks of one pixel have no size, and in a row no meaning."""
    listed = [name for name in ("pixel_mask", "voxel_mask") if name in table]
    if listed:
        masks = _listed_masks(table, listed[0])
    elif "image_mask" in table:
        if prod(table["image_mask"].shape) * table["image_mask"].dtype.itemsize > spare_bytes:
            raise Refused(f"{table.path}/image_mask is too large to stream")
        masks = _image_masks(table["image_mask"], count)
    else:
        return {}
    shapes = pd.DataFrame([_shape(*mask) for mask in masks], dtype=float)
    if "radius" not in shapes:
        return {}
    if shapes["radius"].max() < 0.6:
        in_a_row = (shapes[["x", "y"]].nunique() <= 1).any()
        shapes = shapes[[]] if in_a_row else shapes.drop(columns="radius")
    return {name: shapes[name].to_numpy() for name in shapes}


def _shape(pixels: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    weights = np.nan_to_num(weights)
    if not (weights > 0).any():
        return {}
    inside = weights >= MASK_EDGE * weights.max()
    centre = np.average(pixels[inside], axis=0, weights=weights[inside])
    footprint = len(np.unique(pixels[inside, 0] + 1j * pixels[inside, 1]))
    return dict(zip("xyz", centre, strict=False)) | {"radius": np.sqrt(footprint / np.pi)}


def _listed_masks(table: Node, name: str) -> Masks:
    column = ragged(table, name)
    for row in range(len(column.offsets) - 1):
        mask = column.data.read(column.place(row))
        if mask.dtype.names:
            mask = np.column_stack([mask[field] for field in mask.dtype.names])
        if mask.ndim != 2 or mask.shape[1] not in (3, 4):
            raise Refused(f"{column.data.path} does not hold coordinates and weights")
        yield mask[:, :-1].astype(float), mask[:, -1].astype(float)


def _image_masks(masks: Node, count: int) -> Masks:
    if len(masks.shape) not in (3, 4) or masks.shape[0] != count:
        raise Refused(f"{masks.path} has shape {masks.shape} for {count} ROIs")
    for run in blocks(count, prod(masks.shape[1:])):
        for image in masks.numbers(run):
            lit = image > 0
            yield np.argwhere(lit).astype(float), image[lit].astype(float)
