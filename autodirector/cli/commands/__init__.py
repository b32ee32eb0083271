"""One function for each command, named after it."""

from .batches import batch, render, work
from .crowds import crowd, join, transitions
from .exports import check, export, preview
from .films import analyse, clear, demo, direct, redo, reframe, stage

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
