"""Settings of the statistics over animals."""

from pydantic import Field

from smoothbayes.settings.base import Filters, Names, Section


class StatisticsSettings(Section):
    """Tests with the animal as the unit. Changing them refits nothing."""

    compare: Names = []
    """The sample sheet's columns to compare, each in turn, such as `[genotype]`."""
    where: Filters = {}
    """Keep the sessions whose columns match. `{drug: [saline, cno]}` also says which is first."""
    source: Filters = {}
    """Keep the pairs whose source's columns match, such as `{area: V1}`."""
    target: Filters = {}
    """The same for the target."""
    size: float | None = Field(None, gt=0)
    """The least size of edge that counts. The default is what the weaker sessions could detect."""
