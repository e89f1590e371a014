"""Awkward labels, results with chosen weights, and ways to work a page."""

import json

import numpy as np
import pandas as pd

from smoothbayes.analyses.labels import label

MARKUP = '</script><img src="x" onerror="document.title=1"><b id="injected">bold</b> {{ 7 * 7 }}'
FORMULA = "=1+1"
ODD_AREA = "<b>$x^$</b>"


def connectivity_of(weights, significant=None, directed=True, **columns):
    """A result of `synaptic` with these (source, target) weights."""
    weights = weights.astype(np.float32)
    np.fill_diagonal(weights, 0)
    ones = np.ones_like(weights)
    arrays = {
        "weight": weights,
        "raw": weights,
        "score": np.abs(weights),
        "significant": weights != 0 if significant is None else significant,
        "shared": 0 * ones,
        "artefact": np.zeros(weights.shape, np.int8),
        "converged": np.ones(len(weights), bool),
    }
    arrays |= dict.fromkeys(("weight_sd", "raw_sd", "detectable"), 0.1 * ones)
    arrays |= dict.fromkeys(("delay", "decay"), 0.002 * ones)
    result = label(arrays, pd.DataFrame({"id": range(len(weights)), **columns}))
    result["weight"].attrs["units"] = "spikes per spike"
    result["artefact"].attrs["flag_meanings"] = "none duplicate"
    settings = json.dumps({"kind": "synaptic", "neurons": {}, "epochs": None, "false_calls": 0.05})
    attrs = {"kind": "synaptic", "samples": 600_000, "bin_width": 0.001, "settings": settings}
    return result.assign_attrs(attrs, directed=int(directed))


def wait_until_drawn(page):
    page.wait_for_function("!document.querySelector('.matrix:not([data-ready])')")


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def assert_labels_fit(figure):
    figure.draw_without_rendering()
    for axes in figure.axes:
        box = axes.get_tightbbox()
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)


def plotted(plot, expression):
    """Evaluate JavaScript on a Plotly element, named `plot`."""
    return plot.evaluate(f"plot => {expression}")


def place_on_screen(plot, x, y):
    """The pixel of a point in a plot's own coordinates."""
    plot.scroll_into_view_if_needed()
    box = plot.locator(".nsewdrag").bounding_box()
    (left, right), (bottom, top) = (plotted(plot, f"plot.layout.{s}axis.range") for s in "xy")
    return (
        box["x"] + box["width"] * (x - left) / (right - left),
        box["y"] + box["height"] * (y - top) / (bottom - top),
    )


def zoom(plot, first, last):
    """Drag a box over the places `first` to `last`, counted from 1, on both sides of a matrix."""
    mouse = plot.page.mouse
    mouse.move(*place_on_screen(plot, first - 0.4, first - 0.4))
    mouse.down()
    mouse.move(*place_on_screen(plot, last + 0.4, last + 0.4), steps=3)
    mouse.up()


def wait_for_cells(plot, condition):
    """`condition` is JavaScript on `rows`, the number of rows that a matrix shows."""
    check = f"plot => {{ const rows = plot.data[0].z.length; return {condition}; }}"
    plot.page.wait_for_function(check, arg=plot.element_handle())


def column(listing, heading):
    """The text of the visible cells under a heading."""
    place = listing.locator("th").all_text_contents().index(heading) + 1
    return listing.locator(f"tbody tr:not([hidden]) td:nth-child({place})").all_text_contents()
