"""NWB and DANDI in, a Recording out."""
