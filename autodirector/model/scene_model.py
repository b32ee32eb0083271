"""The scene as the director sees it, in metres with Z up. A frame is an index into `frames`."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from ..maths.arrays import Array, length
from .actor import Actor
from .events import Event
from .geometry import RayCaster
from .hiding import Hiding
from .lighting import Lighting
from .marks import ActionMark
from .time_stretch import TimeStretch
from .tracks import ACTIONS, AWAY

SITTING_HEIGHT_SHARE = 0.75  # of a crowd agent's standing height

LYING_HEIGHT_SHARE = 0.25
_HEIGHT_SHARES = np.array(
    [{"away": 0, "down": LYING_HEIGHT_SHARE}.get(action, 1) for action in ACTIONS], np.float32
)


@dataclass(frozen=True, eq=False)
class CrowdExtras:
    """A crowd's agents, as upright cylinders."""

    places: Array  # [frame, agent, 3]
    radii: Array  # [agent]
    heights: Array  # [agent], as it mostly is
    standing: Array  # [agent]: its full height
    headings: Array  # [frame, agent]
    actions: Array  # [frame, agent]
    groups: tuple[tuple[str, Array], ...]  # each one's name, and its agents' numbers

    def present(self, frames: Array | int) -> Array:
        """[..., agent]: whether it is in the scene."""
        result: Array = self.actions[frames] != AWAY
        return result

    def tops(self, frames: Array, agents: Array) -> Array:
        """[frame, agent]: how high it reaches, which is little if it is down and 0 if away."""
        result: Array = self.heights[agents] * _HEIGHT_SHARES[self.actions[frames[:, None], agents]]
        return result

    def nearest(self, frame: int, place: Array) -> Array:
        """The agents who are in the scene, from the nearest to a place."""
        order = np.argsort(length(self.places[frame] - place), kind="stable")
        result: Array = order[self.present(frame)[order]]
        return result

    def name_of(self, agent: int) -> str:
        names = [f"{group}/{number}" for group, numbers in self.groups for number in numbers]
        return names[agent]


@dataclass(frozen=True, eq=False)
class Zone:
    """A named, oriented box."""

    name: str
    pose: Array  # [3, 4], at its middle
    halves: Array  # [3]


@dataclass(frozen=True)
class Music:
    frames: range  # while it plays
    beats: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class OwnView:
    """The user's own camera, which shows the side that the set was built for."""

    positions: Array  # [frame, 3]
    forwards: Array  # [frame, 3]: unit vectors


@dataclass(frozen=True, eq=False)
class SceneModel:
    frames: range
    fps: Fraction
    aspect: float
    units_per_metre: float
    actors: tuple[Actor, ...]
    opaque: RayCaster  # the still set, as it blocks the view
    solid: RayCaster  # the still set with its glass, as it blocks the camera
    reach: float  # the diagonal of all there is to see
    warnings: tuple[str, ...] = ()
    extras: CrowdExtras | None = None
    marks: tuple[ActionMark, ...] = ()
    zones: tuple[Zone, ...] = ()  # the artist's, which it is an event to enter
    fixtures: tuple[Zone, ...] = ()  # the boxes of pieces of the set that actors come near
    keep_out: tuple[Zone, ...] = ()  # where no camera may be
    music: Music | None = None  # to cut on
    film_frames: int = 0  # how many the whole film has, if these are only an excerpt
    own_view: OwnView | None = None
    stretch: TimeStretch = field(default_factory=TimeStretch)
    lighting: Lighting | None = None  # None if the scene is not lit yet
    hiding: tuple[Hiding, ...] = ()  # who must not be seen when
    # What the detectors found in it, once they have run. `replace` leaves this behind.
    detected: list[Event] = field(default_factory=list, init=False, repr=False)

    @property
    def rate(self) -> float:
        """Frames a second."""
        return float(self.fps)

    def count(self, seconds: float) -> int:
        """That long in frames, and at least one."""
        return max(1, round(seconds * self.rate))

    def hidden(self, actor: Actor, frames: Array) -> Array:
        """[frame]: whether a note keeps the actor out of the picture."""
        shown, flags = frames + self.frames.start, np.zeros(np.shape(frames), bool)
        for span in (each.frames for each in self.hiding if each.actor == actor.name):
            flags |= (shown >= span.start) & (shown < span.stop)
        return flags

    def next_cut(self, frame: int) -> int:
        """The first frame from this one on which a shot can start, or else the end."""
        first = self.frames.start
        return frame and min(self.stretch.next_cut(first + frame) - first, len(self.frames))
