"""The loaded actors and props as plain data: skeletons, clips and sizes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ..animation.kinematics import forward_kinematics, world_pose
from ..maths import quaternions
from ..maths.arrays import UP, Array, length, unit
from ..model.clips import Clip, Skeleton
from ..model.story import StoryClip
from ..model.story_verbs import CONTACT, LIMBS
from .floor import SetFloor
from .routing import SetRouter
from .start_positions import StartPositions

ADULT_M = 1.75  # the lengths below are an adult's, and scale with height
KNUCKLES_M = 0.09  # past the wrist
BODY_RADIUS_M, MIN_HEAD_RADIUS_M = 0.27, 0.05
PART_RADII_M = {"chest": 0.11, "belly": 0.08, "arms": 0.04}
TRUNK_SHARES = {"belly": 0.3, "chest": 0.7}  # of the way from the hips up to the shoulders
HEAD_CENTRE_RADII = 0.7  # above the head's joint
MIN_TRAVEL = 0.005  # metres or radians: a clip that moves its root less plays in place
IDLE = "idle"

# Generates a walk along a root [frame, 3] and yaw [frame], from standing to standing.
Stepper = Callable[[Array, Array], Clip]


@dataclass(frozen=True, eq=False)
class Performer:
    """An actor's skeleton, with the clips that the story needs fitted to it."""

    skeleton: Skeleton
    labels: Mapping[str, StoryClip]  # what the story says of each label
    clips: Mapping[str, Clip]  # by label: those that the story needs
    own: frozenset[str]  # the labels whose clips come from the character or a file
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
        return max(MIN_HEAD_RADIUS_M * self.scale, (skeleton.height - neck) / 2)

    def moment(self, label: str, index: str) -> int:
        """The clip's frame at one of its named indices."""
        clip = self.clips[label]
        return min(round(self.labels[label].indices[index] * clip.fps), len(clip) - 1)

    def pose(self, clip: Clip, row: int) -> tuple[Array, Array]:
        """Joint positions [1, bone, 3] and rotations [1, bone, 4] on one frame, in root space."""
        return forward_kinematics(self.skeleton, clip.hips[[row]], clip.rotations[[row]])

    def limb(self, label: str) -> str:
        """The limb that makes a clip's contact: as written, or else the furthest forward."""
        if limb := self.labels[label].limb:
            return limb
        limbs = LIMBS[:4] if self.skeleton.roles else ("hips",)
        return min(limbs, key=lambda limb: float(self.contact(label, limb)[1]))

    def contact(self, label: str, limb: str) -> Array:
        """[3]: the limb's tip on the clip's contact frame, relative to the clip's start."""
        positions, turns = world_pose(self.skeleton, self.clips[label])
        result: Array = self.tip(limb, positions, turns)[self.moment(label, CONTACT)]
        return result

    def tip(self, limb: str, positions: Array, turns: Array) -> Array:
        """[frame, 3]: where a limb touches things: the knuckles, ball of the foot or pelvis."""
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
        """The centre [frame, 3] and radius of a body part that can be hit or looked at."""
        roles = self.skeleton.roles
        if part == "arms" and roles:
            bones = [roles[f"{name}.{side}"] for name in ("hand", "forearm") for side in "LR"]
            centre = np.average(positions[:, bones], axis=1, weights=(3, 3, 1, 1))
            return centre, PART_RADII_M[part] * self.scale
        if part == "head" and "head" in roles:
            bone = roles["head"]
            radius = self.head_radius
            rise = HEAD_CENTRE_RADII * radius * UP
            return positions[:, bone] + quaternions.rotate(turns[:, bone], rise), radius
        centre, part = positions[:, 0], "belly" if part == "belly" else "chest"
        if roles:  # rigs put their spine's bones anywhere, but not their hips and shoulders
            low, high = (
                positions[:, [roles[f"{name}.{side}"] for side in "LR"]].mean(axis=1)
                for name in ("thigh", "upper_arm")
            )
            centre = low + (high - low) * TRUNK_SHARES[part]
        return centre, PART_RADII_M[part] * self.scale

    def travels(self, label: str) -> bool:
        """Whether the clip has root motion."""
        clip = self.clips[label]
        return bool(length(clip.root).max() > MIN_TRAVEL or np.ptp(clip.yaw) > MIN_TRAVEL)


@dataclass(frozen=True, eq=False)
class PropShape:
    size: Array  # [3]: width, depth and height
    on_wheels: bool = False


@dataclass(frozen=True, eq=False)
class StoryCast:
    """What blocking needs to know of the scene: who is in it, and the set that they walk on."""

    fps: float
    performers: Mapping[str, Performer]
    props: Mapping[str, PropShape]
    blocks: Mapping[str, PropShape]
    floor: SetFloor
    router: SetRouter
    starts: StartPositions

    def frames_in(self, seconds: float) -> int:
        """The number of frames in that time, and at least one."""
        return max(1, round(seconds * self.fps))

    def radius(self, name: str) -> float:
        """The metres round a role's root that others keep clear of."""
        if name in self.props:
            return float(length(self.props[name].size[:2])) / 2
        return BODY_RADIUS_M * self.performers[name].scale
