"""A group's bodies, posed, at each of the three levels of output. One of these for each character.

Poses are in the root's space and at natural size. An agent's place, heading and scale in its
`Tracks` put them in the world. A body faces -Y, so its yaw is the heading plus a quarter turn.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..maths.arrays import Array
from .clips import Clip


@dataclass(frozen=True, eq=False)
class SharedPoses:
    """For masses: a library of poses, and which one each agent shows."""

    agents: Array  # [agent]: columns of the tracks
    positions: Array  # [pose, bone, 3]
    turns: Array  # [pose, bone, 4]: each bone's whole turn from rest
    shown: Array  # [frame, agent], int32


@dataclass(frozen=True, eq=False)
class OwnPoses:
    """For agents seen closely: every pose is the agent's own, with its feet locked."""

    agents: Array
    positions: Array  # [frame, agent, bone, 3], float32
    turns: Array  # [frame, agent, bone, 4], float32


@dataclass(frozen=True, eq=False)
class RigPoses:
    """For heroes and export: a whole performance for each agent's own rig."""

    agents: Array
    clips: tuple[Clip, ...]  # root and yaw are in the world; the hips are at natural size


Poses = SharedPoses | OwnPoses | RigPoses
