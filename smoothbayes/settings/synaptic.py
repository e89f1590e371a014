"""Settings of the synaptic analysis."""

from typing import Literal

from smoothbayes.settings.samples import Selection


class SynapticSettings(Selection):
    """Monosynaptic connections, from spike times."""

    kind: Literal["synaptic"] = "synaptic"
