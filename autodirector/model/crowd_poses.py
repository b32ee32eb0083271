"""The poses of one character's agents, at each of the three levels of output.

Poses are in the root's space and at natural size. An agent's place, heading and scale in its
`Tracks` put them in the world. A body faces -Y, so its yaw is the heading plus a quarter turn.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..maths.arrays import Array
from .clips import Clip


@dataclass(frozen=True, eq=False)
class SharedPoses:
    """Level "instanced": a library of poses, and which one each agent shows."""

    agents: Array  # [agent]: columns of the tracks
    positions: Array  # [pose, bone, 3]
    turns: Array  # [pose, bone, 4]: each bone's whole turn from rest
    shown: Array  # [frame, agent], int32


@dataclass(frozen=True, eq=False)
class OwnPoses:
    """Level "unique": a pose for each agent on each frame, with its feet locked."""

    agents: Array
    positions: Array  # [frame, agent, bone, 3], float32
    turns: Array  # [frame, agent, bone, 4], float32


@dataclass(frozen=True, eq=False)
class RigPoses:
    """Level "rigs": a clip to bake on each agent's own armature."""

    agents: Array
    clips: tuple[Clip, ...]  # root and yaw are in the world; the hips are at natural size


Poses = SharedPoses | OwnPoses | RigPoses
