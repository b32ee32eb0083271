"""One picture of a preview."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Still:
    time: float  # in scene frames
    camera: Any
    path: Path  # of its PNG file
    # Called with the camera as it is at that time. It returns the text to stamp, or none.
    note: Callable[[Any], str]
