"""Reads BVH motion capture, far faster than Blender's importer and without touching the file."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..maths import quaternions
from ..maths.arrays import Array
from ..model.errors import UserError
from ..model.limits import MOST_CLIP_BYTES, MOST_FRAMES, MOST_JOINTS, is_sound
from ..motion.intake.recording import Recording, Rig

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_ITEM = re.compile(
    r"\b(ROOT|JOINT|End\s+Site)\b([^{]*)\{|\bOFFSET\s+(\S+)\s+(\S+)\s+([^\s}]+)"
    r"|\bCHANNELS\s+\d+((?:\s+[XYZ](?:position|rotation))*)|(\})",
    re.IGNORECASE,
)
_UPS = np.array([(0.0, 1.0, 0.0), (0.0, 0.0, 1.0)])


@dataclass
class _Joint:
    name: str
    parent: int
    offset: Array = field(default_factory=lambda: np.zeros(3))
    tip: Array | None = None
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> tuple[Rig, Recording]:
    try:
        text, motion = _opened(path)
        joints = _hierarchy(text[: motion.start()])
        count, seconds = int(motion[1]), float(motion[2])
        width = sum(len(joint.channels) for joint in joints)
        numbers = text[motion.end() :].split()
        if not count or not width or len(numbers) < count * width:
            raise ValueError("it has fewer frames than it says, or none")
        if not 1e-4 < seconds <= 1:
            raise ValueError(f"its frame time is {motion[2]} seconds")
        table = np.array(numbers[: count * width], float).reshape(count, width)
    except ValueError as error:
        raise UserError(
            f"Cannot read '{path}' as BVH: {error}. It may be cut off, or in another format: "
            "copy or export it again."
        ) from error
    # Files round the frame time to a few digits.
    fps = round(1 / seconds) if abs(round(1 / seconds) * seconds - 1) < 5e-4 else 1 / seconds
    with np.errstate(invalid="ignore"):
        return _rig(joints), Recording(path.stem, float(fps), *_played(joints, table))


def is_whole_bvh(path: Path) -> bool:
    """Blender's importer takes a file that ends between two frames for a shorter clip."""
    try:
        text, motion = _opened(path)
    except ValueError:
        return False
    rows = sum(1 for line in text[motion.end() :].splitlines() if line.strip())
    return 0 < int(motion[1]) <= rows


def _opened(path: Path) -> tuple[str, re.Match[str]]:
    """Its text, and the head of its motion."""
    if path.stat().st_size > MOST_CLIP_BYTES:
        raise UserError(f"'{path}' is larger than {MOST_CLIP_BYTES} bytes. Cut it into takes.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if (motion := _MOTION.search(text)) is None:
        raise ValueError("it has no MOTION section")
    if int(motion[1]) > MOST_FRAMES:
        raise UserError(f"'{path}': 'Frames' is {motion[1]}, and the limit is {MOST_FRAMES}.")
    return text, motion


def _hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    inside: list[int | None] = []  # None is an end site
    for kind, name, x, y, z, channels, closing in _ITEM.findall(text):
        owner = next((joint for joint in reversed(inside) if joint is not None), -1)
        if kind.upper() in ("ROOT", "JOINT"):
            if len(joints) == MOST_JOINTS:
                raise ValueError(f"it has more of 'JOINT' than the limit of {MOST_JOINTS}")
            inside.append(len(joints))
            joints.append(_Joint(name.strip(), owner))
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
    if not is_sound(*(j.offset for j in joints), *(j.tip for j in joints if j.tip is not None)):
        raise ValueError("an offset is not a number")
    return joints


def _rig(joints: list[_Joint]) -> Rig:
    rest = np.zeros((len(joints), 3))
    for index, joint in enumerate(joints):
        rest[index] = joint.offset + (rest[joint.parent] if joint.parent >= 0 else 0)
    tips = rest + np.array([np.zeros(3) if j.tip is None else j.tip for j in joints])
    names, parents = tuple(j.name for j in joints), tuple(j.parent for j in joints)
    return Rig(names, parents, rest, tips, np.ones(len(joints), bool), _UPS)


def _played(joints: list[_Joint], table: Array) -> tuple[Array, Array]:
    columns = iter(table.T)
    positions: list[Array] = []
    turns: list[Array] = []
    for joint in joints:
        offset = np.tile(joint.offset, (len(table), 1))
        turn = np.tile(quaternions.IDENTITY, (len(table), 1))
        if joint.parent >= 0:
            turn = turns[joint.parent]
        for channel in joint.channels:
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                offset[:, axis] = next(columns)
            else:
                step = quaternions.from_axis_angle(np.eye(3)[axis], np.radians(next(columns)))
                turn = quaternions.multiply(turn, step)
        if joint.parent >= 0:
            offset = positions[joint.parent] + quaternions.rotate(turns[joint.parent], offset)
        positions.append(offset)
        turns.append(turn)
    return np.stack(positions, axis=1), np.stack(turns, axis=1)
