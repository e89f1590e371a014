"""Refusals that a setting can settle."""

from typing import Any

from smoothbayes.errors import Refused


class InDoubt(Refused):
    """`guess` holds the likeliest values of the read settings, for a person to confirm."""

    def __init__(self, message: str, **guess: Any) -> None:
        super().__init__(message)
        self.guess = guess
