"""One function for each command, named after it."""

from .crowds import crowd, join, transitions
from .filming import analyse, clear, demo, direct, preview, stage
from .handoff import export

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
