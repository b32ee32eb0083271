"""One function for each command, named after it."""

from .crowds import crowd, join, transitions
from .filming import analyse, clear, demo, direct, redo, reframe, stage
from .handoff import check, export, preview
from .pipeline import batch, render, work

__all__ = [
    "analyse",
    "batch",
    "check",
    "clear",
    "crowd",
    "demo",
    "direct",
    "export",
    "join",
    "preview",
    "redo",
    "reframe",
    "render",
    "stage",
    "transitions",
    "work",
]
