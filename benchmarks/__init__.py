"""Measurements of accuracy, speed and scale. `python -m benchmarks` runs them all."""
