"""How well a run recovers the demo's known wiring, beside ridge and lasso."""
