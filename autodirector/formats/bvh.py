"""Reads BVH motion capture, far faster than Blender's importer and without touching the file.

As in that importer, each line of motion is a frame, whatever `Frames:` says, and only the columns
of position and rotation channels are read.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..animation.rig.raw import RawMotion, RawRig
from ..core.errors import UserError
from ..core.limits import MAX_CLIP_BYTES, MAX_FRAMES, MAX_JOINTS, within_coordinate_limit
from ..maths import quaternions
from ..maths.arrays import Array

_MOTION = re.compile(
    r"\bMOTION\s+(?:Frames\s*:\s*(-?\d+)\s+)?Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE
)
_ITEM = re.compile(
    r"\b(ROOT|JOINT|End\s+Site)\b([^{]*)\{|\bOFFSET\s+(\S+)\s+(\S+)\s+([^\s}]+)"
    r"|\bCHANNELS\s+\d+((?:\s+(?!(?:JOINT|End|OFFSET)\b)[^\s{}]+)*)|(\})",
    re.IGNORECASE,
)
MIN_FRAME_S, MAX_FRAME_S = 1e-4, 1
WHOLE_FPS_TOLERANCE = 5e-4  # relative; files round the frame time to a few digits
_POSITIONS = ("xposition", "yposition", "zposition")
_ROTATIONS = ("xrotation", "yrotation", "zrotation")
_CUT_OFF = "it has fewer frames than it says, or none"
_UP_AXES = np.array([(0.0, 1.0, 0.0), (0.0, 0.0, 1.0)])


@dataclass
class _BvhJoint:
    name: str
    parent: int
    offset: Array = field(default_factory=lambda: np.zeros(3))
    tip: Array | None = None
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> tuple[RawRig, RawMotion]:
    try:
        joints, table, seconds = _parse(path)
    except ValueError as error:
        raise UserError(
            f"Cannot read '{path}' as BVH: {error}. It may be cut off, or in another format: "
            "copy or export it again."
        ) from error
    whole = round(1 / seconds)
    fps = whole if abs(whole * seconds - 1) < WHOLE_FPS_TOLERANCE else 1 / seconds
    with np.errstate(invalid="ignore"):
        motion = RawMotion(path.stem, float(fps), *_forward_kinematics(joints, table))
        return _rest_pose(joints), motion


def bvh_fault(path: Path) -> str | None:
    """Why the file cannot be read, which Blender's importer does not say; or None."""
    try:
        _parse(path)
    except ValueError as error:
        return str(error)
    return None


def _parse(path: Path) -> tuple[list[_BvhJoint], Array, float]:
    """The joints, [frame, position or rotation channel], and the seconds of a frame."""
    if path.stat().st_size > MAX_CLIP_BYTES:
        raise UserError(f"'{path}' is larger than {MAX_CLIP_BYTES} bytes. Cut it into takes.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if (motion := _MOTION.search(text)) is None:
        raise ValueError("it has no MOTION section with a Frame Time")
    stated, seconds = int(motion[1] or 0), float(motion[2])
    lines = [line for line in text[motion.end() :].split("\n") if line.strip()]
    if (count := len(lines) or stated) > MAX_FRAMES:
        raise UserError(f"'{path}': 'Frames' is {count}, and the limit is {MAX_FRAMES}.")
    joints = _parse_hierarchy(text[: motion.start()])
    if not MIN_FRAME_S < seconds <= MAX_FRAME_S:
        raise ValueError(f"its frame time is {motion[2]} seconds")
    channels = [channel for joint in joints for channel in joint.channels]
    return joints, _motion_table(lines, channels, stated), seconds


def _motion_table(lines: list[str], channels: list[str], stated: int) -> Array:
    columns = [at for at, channel in enumerate(channels) if channel in _POSITIONS + _ROTATIONS]
    if not columns:
        raise ValueError("it has no position or rotation channels")
    widths = np.array([len(line.split()) for line in lines])
    if len(short := np.flatnonzero(widths <= columns[-1])):
        if widths.sum() == stated * len(channels):  # long frames were wrapped over several lines
            return np.array(" ".join(lines).split(), float).reshape(stated, -1)[:, columns]
        if (first := short[0]) < len(lines) - 1:
            raise ValueError(f"frame {first + 1} has {widths[first]} of its {len(channels)} values")
        if first < stated:
            raise ValueError(_CUT_OFF)
        lines = lines[:first]  # a scrap after the last frame, such as an end-of-file mark
    if not lines:
        raise ValueError(_CUT_OFF)
    return np.loadtxt(lines, usecols=columns, comments=None, ndmin=2)


def _parse_hierarchy(text: str) -> list[_BvhJoint]:
    joints: list[_BvhJoint] = []
    inside: list[int | None] = []  # None is an end site
    copies: dict[str, int] = {}
    for kind, name, x, y, z, channels, closing in _ITEM.findall(text):
        owner = next((joint for joint in reversed(inside) if joint is not None), -1)
        if kind.upper() in ("ROOT", "JOINT"):
            if len(joints) == MAX_JOINTS:
                raise ValueError(f"it has more of 'JOINT' than the limit of {MAX_JOINTS}")
            inside.append(len(joints))
            joints.append(_BvhJoint(_bone_name(name, copies), owner))
        elif owner < 0:
            raise ValueError("its braces do not match")
        elif kind:
            inside.append(None)
        elif closing:
            inside.pop()
        elif x and inside[-1] is None:
            joints[owner].tip = np.array((x, y, z), float)
        elif x:
            joints[owner].offset = np.array((x, y, z), float)
        else:
            joints[owner].channels = channels.lower().split()
    if inside or not joints:
        raise ValueError("its hierarchy is incomplete")
    tips = [joint.tip for joint in joints if joint.tip is not None]
    if not within_coordinate_limit(*(joint.offset for joint in joints), *tips):
        raise ValueError("an offset is not a number")
    return joints


def _bone_name(written: str, copies: dict[str, int]) -> str:
    """The name that Blender's importer gives, so that one bone map fits a file and its import.

    `copies` has each name that is taken, and the last number that was tried after it.
    """
    name = stem = "_".join(written.split())
    while name in copies:
        copies[stem] += 1
        name = f"{stem}.{copies[stem]:03}"
    copies[name] = 0
    return name


def _rest_pose(joints: list[_BvhJoint]) -> RawRig:
    rest = np.zeros((len(joints), 3))
    for index, joint in enumerate(joints):
        rest[index] = joint.offset + (rest[joint.parent] if joint.parent >= 0 else 0)
    tips = rest + np.array([np.zeros(3) if j.tip is None else j.tip for j in joints])
    names, parents = tuple(j.name for j in joints), tuple(j.parent for j in joints)
    return RawRig(names, parents, rest, tips, np.ones(len(joints), bool), _UP_AXES)


def _forward_kinematics(joints: list[_BvhJoint], table: Array) -> tuple[Array, Array]:
    """World positions [frame, joint, 3] and rotations [frame, joint, 4], from the channels."""
    columns = iter(table.T)
    positions: list[Array] = []
    turns: list[Array] = []
    for joint in joints:
        # Position channels replace the whole offset, even on an axis that has none.
        placed = any(channel in _POSITIONS for channel in joint.channels)
        offset = np.tile(np.zeros(3) if placed else joint.offset, (len(table), 1))
        turn = np.tile(quaternions.IDENTITY, (len(table), 1))
        if joint.parent >= 0:
            turn = turns[joint.parent]
        for channel in joint.channels:
            if channel in _POSITIONS:
                offset[:, _POSITIONS.index(channel)] = next(columns)
            elif channel in _ROTATIONS:
                axis = _ROTATIONS.index(channel)
                step = quaternions.from_axis_angle(np.eye(3)[axis], np.radians(next(columns)))
                turn = quaternions.multiply(turn, step)
        if joint.parent >= 0:
            offset = positions[joint.parent] + quaternions.rotate(turns[joint.parent], offset)
        positions.append(offset)
        turns.append(turn)
    return np.stack(positions, axis=1), np.stack(turns, axis=1)
