"""One function for each command, named after it."""

from .crowds import crowd, join, transitions
from .filming import analyse, clear, demo, direct, stage
from .handoff import export, preview

__all__ = [
    "analyse",
    "clear",
    "crowd",
    "demo",
    "direct",
    "export",
    "join",
    "preview",
    "stage",
    "transitions",
]
