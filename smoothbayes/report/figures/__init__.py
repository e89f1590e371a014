"""Each figure, as a function that gives a Matplotlib Figure."""
