"""Checks of the numbers that users pass."""

import math

from smoothbayes.errors import UserError


def positive(name: str, value: float, *, or_zero: bool = False) -> float:
    """`value` as a float, or an error that names it."""
    if not (0 < value < math.inf or (or_zero and value == 0)):
        bound = "at least 0" if or_zero else "above 0"
        raise UserError(f"{name} must be a finite number {bound}, not {value}")
    return float(value)
