"""A Recording and settings in, a labelled Dataset out."""
