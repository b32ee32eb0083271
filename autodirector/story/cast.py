"""The actors and props as cast: their sizes, and the motion that each has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..animation.kinematics import world_pose
from ..maths import quaternions
from ..maths.arrays import UP, Array, length, unit
from ..model.clips import Clip, Skeleton
from ..model.story import StoryClip
from ..model.story_verbs import CONTACT, LIMBS
from .floor import RouteFinder, SetFloor

ADULT_M = 1.75
KNUCKLES_M = 0.09  # past an adult's wrist
PART_RADII_M = {"chest": 0.11, "belly": 0.08, "arms": 0.04}
IDLE = "idle"

# Steps along a root [frame, 3] and yaw [frame], from standing to standing.
Stepper = Callable[[Array, Array], Clip]


@dataclass(frozen=True, eq=False)
class Performer:
    skeleton: Skeleton
    labels: Mapping[str, StoryClip]
    clips: Mapping[str, Clip]  # by label: those that the story needs
    own: frozenset[str]  # the labels whose clips are not the figure's
    stepper: Stepper | None  # for a humanoid

    @property
    def scale(self) -> float:
        return self.skeleton.height / ADULT_M

    @property
    def head_radius(self) -> float:
        skeleton = self.skeleton
        if "head" not in skeleton.roles:
            return PART_RADII_M["chest"] * self.scale
        neck = float(skeleton.rest[skeleton.roles["head"], 2])
        return max(0.05 * self.scale, (skeleton.height - neck) / 2)

    def moment(self, label: str, index: str) -> int:
        clip = self.clips[label]
        return min(round(self.labels[label].indices[index] * clip.fps), len(clip) - 1)

    def limb(self, label: str) -> str:
        """What makes the contact: as written, or else whatever is furthest forward."""
        if limb := self.labels[label].limb:
            return limb
        limbs = LIMBS[:4] if self.skeleton.roles else ("hips",)
        return min(limbs, key=lambda limb: float(self.contact(label, limb)[1]))

    def contact(self, label: str, limb: str) -> Array:
        """Where the limb is at the clip's contact, from where the clip starts."""
        positions, turns = world_pose(self.skeleton, self.clips[label])
        result: Array = self.tip(limb, positions, turns)[self.moment(label, CONTACT)]
        return result

    def tip(self, limb: str, positions: Array, turns: Array) -> Array:
        """[frame, 3]: the knuckles, the ball of the foot or the pelvis."""
        skeleton = self.skeleton
        if limb not in skeleton.roles or limb == "hips":
            return positions[:, 0]
        bone = skeleton.roles[limb]
        if limb.startswith("foot"):
            offset = skeleton.legs[limb.endswith("R")].ball - skeleton.rest[bone]
        else:
            elbow = skeleton.roles[limb.replace("hand", "forearm")]
            offset = KNUCKLES_M * self.scale * unit(skeleton.rest[bone] - skeleton.rest[elbow])
        result: Array = positions[:, bone] + quaternions.rotate(turns[:, bone], offset)
        return result

    def part(self, part: str, positions: Array, turns: Array) -> tuple[Array, float]:
        """The middle [frame, 3] and radius of what can be hit or looked at."""
        roles = self.skeleton.roles
        if part == "arms" and roles:
            bones = [roles[f"{name}.{side}"] for name in ("hand", "forearm") for side in "LR"]
            middle = np.average(positions[:, bones], axis=1, weights=(3, 3, 1, 1))
            return middle, PART_RADII_M[part] * self.scale
        if part == "head" and "head" in roles:
            bone = roles["head"]
            radius = self.head_radius
            middle = positions[:, bone] + quaternions.rotate(turns[:, bone], 0.7 * radius * UP)
            return middle, radius
        middle = positions[:, 0]
        if roles:  # rigs put their spine's bones anywhere, but not their hips and shoulders
            low, high = (
                positions[:, [roles[f"{name}.{side}"] for side in "LR"]].mean(axis=1)
                for name in ("thigh", "upper_arm")
            )
            middle = low + (high - low) * (0.3 if part == "belly" else 0.7)
        return middle, PART_RADII_M["belly" if part == "belly" else "chest"] * self.scale

    def travels(self, label: str) -> bool:
        clip = self.clips[label]
        return bool(length(clip.root).max() > 0.005 or np.ptp(clip.yaw) > 0.005)


@dataclass(frozen=True, eq=False)
class PropShape:
    size: Array  # [3]: width, depth and height
    on_wheels: bool = False


@dataclass(frozen=True, eq=False)
class StoryCast:
    fps: float
    players: Mapping[str, Performer]
    things: Mapping[str, PropShape]
    floor: SetFloor
    find_way: RouteFinder
    # Where the places, and the roles with no `at`, stand in the scene, and their yaws.
    found: Mapping[str, tuple[Array, float]] = field(default_factory=dict)
    blocks: Mapping[str, PropShape] = field(default_factory=dict)

    def count(self, seconds: float) -> int:
        return max(1, round(seconds * self.fps))

    def radius(self, name: str) -> float:
        if name in self.things:
            return float(length(self.things[name].size[:2])) / 2
        return 0.27 * self.players[name].scale
