from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .shots import Screening, Shot


@dataclass(frozen=True)
class PlayedShot:
    """A stretch of the scene's frames, through one camera."""

    camera: Any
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
        """On the screen, in frames."""
        return Screening(0, self.start, self.end, self.speed).length

    @property
    def times(self) -> list[float]:
        """The story time that each of its screen frames shows."""
        return [round(self.start + step * self.speed, 4) for step in range(self.length)]

    @property
    def timing(self) -> str:
        """How it departs from story time, in a word or two."""
        speed = "" if self.speed == 1 else f"{self.speed:.2g}\N{MULTIPLICATION SIGN}"
        return f"{'Replay' * self.replay} {speed}".strip()
