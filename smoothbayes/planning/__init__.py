"""How many samples an error needs, from the scalar equations."""

from smoothbayes.planning.plan import Plan
from smoothbayes.planning.runs import plan_from_run

__all__ = ["Plan", "plan_from_run"]
