"""What one thumbnail shows: a frame, through a camera that may not be in the scene yet."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class LooseCamera:
    """A camera on one frame, in scene units."""

    location: tuple[float, ...]
    euler: tuple[float, ...]
    lens_mm: float
    sensor_mm: float
    clip: tuple[float, float]


@dataclass(frozen=True)
class View:
    frame: int
    camera: str | LooseCamera  # a name is that of a marker's camera

    @classmethod
    def from_dict(cls, table: dict[str, Any]) -> View:
        camera = table["camera"]
        return cls(table["frame"], camera if isinstance(camera, str) else LooseCamera(**camera))
