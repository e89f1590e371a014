"""The spectrum, the deconvolution and the iteration. Arrays only."""
