"""The classes that another package supplies for a kind of entry, through its entry points. The lab is one."""

from importlib.metadata import entry_points
from typing import Any

from halluscope.errors import HalluscopeError


def supplied(kind: str) -> Any:
    for entry_point in entry_points(group="halluscope.kinds", name=kind):
        return entry_point.load()
    raise HalluscopeError(f"nothing that is installed supplies the kind {kind}. Install Halluscope again.")
