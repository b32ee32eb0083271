"""A shot as the scene plays it now, whoever made its camera."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .shots import Screening, Shot


@dataclass(frozen=True)
class PlayedShot:
    """A range of the scene's frames, seen through one camera."""

    camera: Any  # a Blender object, which is only compared below blender/
    start: int
    end: int  # included
    speed: float = 1.0
    replay: bool = False
    planned: Shot | None = None  # what the director made the camera for

    @property
    def middle(self) -> int:
        return (self.start + self.end) // 2

    @property
    def length(self) -> int:
        """Its length on the screen, in frames."""
        return Screening(0, self.start, self.end, self.speed).length

    @property
    def times(self) -> list[float]:
        """The scene time, in frames, that each of its screen frames shows."""
        return [round(self.start + step * self.speed, 4) for step in range(self.length)]

    @property
    def timing(self) -> str:
        """A label such as "Replay", with any speed but 1. Empty for an ordinary shot."""
        speed = "" if self.speed == 1 else f"{self.speed:.2g}\N{MULTIPLICATION SIGN}"
        return f"{'Replay' * self.replay} {speed}".strip()
