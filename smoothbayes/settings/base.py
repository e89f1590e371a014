"""What every section of the settings shares."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Rejects unknown keys. The docstring under a field is its text in config.yaml and the docs."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


Label = bool | int | float | str


class Bounds(Section):
    """A closed range of numbers."""

    min: float | None = None
    """The least value kept."""
    max: float | None = None
    """The greatest value kept."""


# For each named column of a table: the one value, the values or the range that a row must have.
Filters = dict[str, Label | list[Label] | Bounds]
