"""Raw spikes and traces in, a Recording out. Nothing here knows the format they came in."""
