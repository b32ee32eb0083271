"""A fighter: one character's clips for each kind of move, with its reach and its bulk measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...animation.clip_editing import with_new_root
from ...animation.kinematics import forward_kinematics
from ...animation.motion_graph.library import ClipLibrary
from ...animation.rig.bone_tree import BoneTree
from ...maths import quaternions
from ...maths.arrays import UP, Array, flat, length, rotate_z
from ...maths.filters import smooth
from ...maths.raster import to_complex
from ...model.clips import LABELS, Clip, Skeleton
from ...model.tracks import BodySpec
from ..animation.clip_selection import measure_at_rest

# A move's code is its kind's index times VARIANTS, plus which of that kind it is. Tracks store it.
KINDS = ("guard", "walk", "run", "cheer", "attack", "block", "hit", "fall")
GUARD, WALK, RUN, CHEER, ATTACK, BLOCK, HIT, FALL = range(len(KINDS))
VARIANTS = 6
BANDS = 10  # of its height, in each of which a body's front is measured
SKIN_POINTS = 1500
# In body heights.
MAX_ATTACK_TRAVEL, MAX_LYING_HEIGHT, MIN_GAIT_PER_S = 0.25, 0.6, 0.15
STRIKE_LEVELS, HALF_TARGET_WIDTH, SUNK = (0.2, 1.0), 0.2, 0.025
NEARLY_THERE = 0.04  # of its full reach, where a blow first lands
STRIKE_SPAN = (0.15, 0.85)  # the part of an attack in which it can land
OFF_LINE_COST, MAX_AIM_RAD = 0.5, 0.6
FACING_AWAY_RAD = 0.8  # a clip that starts turned by less is in a sideways stance
BULK_PERCENTILE, FALL_BLUR_S, LANDED_SHARE = 85, 0.1, 0.15


@dataclass(frozen=True, eq=False)
class Skin:
    """Points of a character's surface at rest, each with the bone that carries it."""

    skeleton: Skeleton
    points: Array  # [point, 3]
    bones: Array  # [point]

    def below(self, *roles: str) -> Array:
        """[point]: whether it hangs from one of these roles' bones."""
        tree, known = BoneTree.of(self.skeleton.parents), self.skeleton.roles
        return np.isin(self.bones, [b for r in roles if r in known for b in tree.subtree(known[r])])

    def select(self, rows: Array | slice) -> Skin:
        return replace(self, points=self.points[rows], bones=self.bones[rows])

    def farthest(self, role: str) -> tuple[int, float]:
        """The point that hangs farthest from a role's joint, and how far."""
        joint = self.skeleton.rest[self.skeleton.roles[role]]
        gaps = length(self.points - joint) * self.below(role)
        return int(gaps.argmax()), float(gaps.max())

    def posed(self, clip: Clip, frames: slice = slice(None)) -> Array:
        """[frame, point, 3], in the root's space."""
        joints, turns = forward_kinematics(self.skeleton, clip.hips[frames], clip.rotations[frames])
        offsets = self.points - self.skeleton.rest[self.bones]
        return np.asarray(joints[:, self.bones] + quaternions.rotate(turns[:, self.bones], offsets))


@dataclass(frozen=True, eq=False)
class Move:
    """A clip on the spot, and what the simulation must know of it. Lengths are at natural size."""

    clip: Clip
    impact: int = 0  # the frame on which the blow lands, given or taken
    travel: Array | None = None  # [frame]: where it takes the body, as ahead + i * left
    reach: float = 0.0  # an attack's, at the impact
    level: float = 0.0  # the height at which it lands
    fronts: Array | None = None  # [band]: how far ahead of the root it stands at the impact
    landed: int = 0  # the frame from which a fall is on the ground
    lie: complex = 0j  # from the middle of the fallen body to one end


@dataclass(frozen=True, eq=False)
class Fighter:
    skeleton: Skeleton
    spec: BodySpec
    moves: Sequence[Sequence[Move]]  # by kind

    @cached_property
    def library(self) -> ClipLibrary:
        return ClipLibrary(self.skeleton, [move.clip for kind in self.moves for move in kind])

    @cached_property
    def by_code(self) -> list[Move]:
        """A move for every code, so that any fighter can play any track."""
        return [kind[variant % len(kind)] for kind in self.moves for variant in range(VARIANTS)]


def gait_speed(clip: Clip) -> float:
    return float(length(flat(clip.root[-1] - clip.root[0]))) * clip.fps / max(len(clip) - 1, 1)


def is_usable(kind: str, skin: Skin, clip: Clip) -> bool:
    """Whether a clip does what its kind needs, whatever its name says."""
    height = skin.skeleton.height
    if kind in ("walk", "run"):
        return clip.loops and gait_speed(clip) > MIN_GAIT_PER_S * height
    if kind == "fall":
        body = skin.select(~skin.below("forearm.L", "forearm.R"))
        return bool(
            np.percentile(body.posed(clip, np.s_[-1:])[..., 2], 90) < MAX_LYING_HEIGHT * height
        )
    stays = length(clip.root[-1] - clip.root[0]) < MAX_ATTACK_TRAVEL * height
    return len(clip) > 3 and (kind == "hit" or bool(stays))


def measure_fighter(
    skin: Skin, clips: Mapping[str, Sequence[Clip]], armed: bool, covered_s: float
) -> Fighter:
    """`clips` has some of every kind. `covered_s` is when the blow comes in a block."""
    skeleton, tips = skin.skeleton, _striking_points(skin, armed)
    skin = skin.select(np.s_[:: len(skin.points) // SKIN_POINTS + 1])
    body = skin.select(~skin.below("forearm.L", "forearm.R"))
    guard = _on_the_spot(skeleton, clips["guard"][0])
    exposed = _fronts(body, guard, 0)

    def measured(kind: str, clip: Clip) -> Move:
        if kind in ("walk", "run"):
            return Move(clip)
        if kind == "attack":
            blow = _attack(tips, _on_the_spot(skeleton, clip))
            return replace(blow, fronts=_fronts(body, blow.clip, blow.impact))
        if kind == "fall":
            return replace(_fall(body, _on_the_spot(skeleton, clip)), fronts=exposed)
        if kind == "hit":
            path = rotate_z(flat(clip.root - clip.root[0]), np.array(-_start_yaw(clip)))
            moved = _following(_on_the_spot(skeleton, clip), path)
            return replace(moved, fronts=exposed)
        clip = _on_the_spot(skeleton, clip)
        if kind == "block":
            impact = min(round(covered_s * clip.fps), len(clip) - 1)
            return Move(clip, impact, fronts=np.maximum(_fronts(skin, clip, impact), exposed))
        label = LABELS.index("cheer" if kind == "cheer" else "idle")
        return Move(replace(clip, labels=np.full(len(clip), label, np.int8)))

    moves = [
        [measured(kind, clip) for clip in clips[kind][: VARIANTS if number >= CHEER else 1]]
        for number, kind in enumerate(KINDS)
    ]
    trunk = skin.select(~skin.below("upper_arm.L", "upper_arm.R"))
    spec = measure_at_rest(skeleton)
    bulk = float(np.percentile(length(flat(trunk.points)), BULK_PERCENTILE))
    walk, run = (gait_speed(clips[kind][0]) for kind in ("walk", "run"))
    spec = replace(spec, radius=max(spec.radius, bulk), walk_speed=walk, run_speed=max(walk, run))
    return Fighter(skeleton, spec, moves)


def _striking_points(skin: Skin, armed: bool) -> Skin:
    """The weapon's tip; or else the fists and feet; or, for a beast, whatever is foremost."""
    if not skin.skeleton.roles:
        return skin.select(skin.points[:, 1].argsort()[:1])
    roles = ["forearm.R"] if armed else ["forearm.R", "forearm.L", "shin.R", "shin.L"]
    return skin.select(np.array([skin.farthest(role)[0] for role in roles]))


def _start_yaw(clip: Clip) -> float:
    return float(clip.yaw[0]) if abs(clip.yaw[0]) > FACING_AWAY_RAD else 0.0


def _on_the_spot(skeleton: Skeleton, clip: Clip, turn: float = 0.0) -> Clip:
    """The same motion, less `turn`, about a root that stays at the origin."""
    root, yaw = np.tile(clip.root[0], (len(clip), 1)), np.full(len(clip), _start_yaw(clip) + turn)
    return replace(with_new_root(skeleton, clip, root, yaw), root=0 * root, yaw=0 * yaw)


def _following(clip: Clip, path: Array) -> Move:
    """A move in which the track takes over `path` [frame, 3] from the pose."""
    return Move(replace(clip, hips=clip.hips - path), travel=1j * to_complex(path))


def _attack(tips: Skin, clip: Clip) -> Move:
    """It lands when a tip is farthest ahead at a body's height, and is turned to land on line."""
    x, y, z = np.moveaxis(tips.posed(clip), 2, 0)
    low, high = np.multiply(STRIKE_LEVELS, tips.skeleton.height)
    scores = -y - OFF_LINE_COST * np.abs(x) - 2 * np.abs(z - z.clip(low, high))
    first, last = (round(share * (len(clip) - 1)) for share in STRIKE_SPAN)
    scores[:first] = scores[last + 1 :] = -np.inf
    tip = int(scores.max(axis=0).argmax())  # a blade may then be held out for a while
    at = int((scores[:, tip] >= scores.max() - NEARLY_THERE * tips.skeleton.height).argmax()), tip
    off_line = float(np.arctan2(x[at], -y[at]))
    turn = float(np.clip(off_line, -MAX_AIM_RAD, MAX_AIM_RAD))
    reach = float(np.hypot(x[at], y[at]) * np.cos(off_line - turn))
    aimed = _on_the_spot(tips.skeleton, clip, turn)
    return Move(aimed, at[0], reach=reach, level=float(z[at]))


def _fall(body: Skin, clip: Clip) -> Move:
    """The track follows the body's middle, and a body that would sink in the ground is lifted."""
    points, blur = body.posed(clip), FALL_BLUR_S * clip.fps
    middles = flat(points.min(axis=1) + points.max(axis=1)) / 2
    path = smooth(middles - middles[0], blur)
    sunk = -np.percentile(points[..., 2], 3, axis=1) - SUNK * body.skeleton.height
    lifted = clip.hips + np.outer(smooth(np.maximum(sunk, 0), blur), UP)
    loose = replace(clip, hips=lifted, contacts=np.zeros_like(clip.contacts), loops=False)
    tops = points[..., 2].max(axis=1)
    landed = int((tops <= tops[-1] + LANDED_SHARE * np.ptp(tops)).argmax())
    offsets = 1j * to_complex(points[-1] - middles[-1])
    lie = complex(offsets[np.abs(offsets).argmax()])
    return replace(_following(loose, path - path[0]), landed=landed, lie=lie)


def _fronts(skin: Skin, clip: Clip, frame: int) -> Array:
    """[band]: how far the surface stands ahead of the root, near the middle line."""
    x, y, z = skin.posed(clip, np.s_[frame : frame + 1])[0].T
    height = skin.skeleton.height
    bands = np.clip(z / height * BANDS, 0, BANDS - 1).astype(int)
    fronts, central = np.zeros(BANDS), np.abs(x) < HALF_TARGET_WIDTH * height
    np.maximum.at(fronts, bands[central], -y[central])
    return fronts
