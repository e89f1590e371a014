"""What every section of the settings shares."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """Rejects unknown keys. The docstring under a field is its text in config.yaml and the docs."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


Label = bool | int | float | str
# A single name needs no brackets.
Names = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class Bounds(Section):
    """A closed range of numbers."""

    min: float | None = None
    """The least value kept."""
    max: float | None = None
    """The greatest value kept."""


# For each named column of a table: the one value, the values or the range that a row must have.
Filters = dict[str, Label | list[Label] | Bounds]
