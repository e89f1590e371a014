"""What the words in a page's tables mean."""

import pandas as pd

# From the most to the least trustworthy, which is also how they sort.
VERDICTS = {
    "well supported": "No control puts over 10% of the calls false, and most of them replicate.",
    "caution": "A control falls short. Read why before using the edges.",
    "withdrawn": "A control puts half or more of the calls false, so none is listed as an edge.",
    "no edges": "No pair stands out from chance, which does not show that none is connected.",
    "unchecked": "The controls were off, or could not be run.",
}

FLAGS = {
    "duplicate": "The two hold the same cell's activity, so the pair is no connection.",
    "shadowed": (
        "The spike sorter loses one of two spikes that overlap, which leaves a trough at zero lag "
        "that can look like inhibition."
    ),
    "overlapping": "The two ROIs overlap, so one cell's light may reach both.",
    "neighbouring": "The two ROIs lie close enough for scattered light to link them.",
    "split": "One unit holds the later spikes of the other's bursts, so they are one neuron.",
    "copies": "Both units share many spikes with the same third unit, so they are one neuron.",
    "crosstalk": "One cell's light leaked into the other ROI, and was taken out before the fit.",
    "against class": (
        "The synapse's sign is not that of its source's class, excitatory or inhibitory. The unit "
        "may hold two neurons, or the call may be false."
    ),
}

WITHDRAWN = "It was called, but the controls discredited the calls as a whole."


def flags_of(edges: pd.DataFrame) -> list[list[str]]:
    """For each row of an edge table, its names in FLAGS."""
    marks = edges.reindex(columns=["artefact", "against_class"]).to_numpy(object)
    return [
        [artefact] * (artefact in FLAGS) + ["against class"] * (against == 1)
        for artefact, against in marks
    ]
