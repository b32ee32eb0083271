"""One function for each command, named after it, which `cli.run` looks up."""

# ruff: noqa: F401
from .batches import batch, render, work
from .crowds import crowd, join, transitions
from .exports import check, export, preview
from .films import analyse, clear, demo, direct, redo, reframe, stage
