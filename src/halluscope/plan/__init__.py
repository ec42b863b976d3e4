"""From a config to the runs that it asks for and the settings of each job.

Planning needs no network and imports nothing heavy. It finds every mistake that can be found
without a model's files.
"""

from halluscope.plan.plan import Plan
from halluscope.plan.planner import load_plan

__all__ = ["Plan", "load_plan"]
