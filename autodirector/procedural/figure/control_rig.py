"""The figure's control rig: IK targets and angles, and their solution into bone rotations.

Poses are arrays of [frame, control, 3] in the root's space, in metres and degrees. They can be
added and blended freely, and a foot whose control is still stays planted whatever the hips do.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

from ...animation.ik import solve_from_rest
from ...maths import quaternions as q
from ...maths.arrays import Array, dot, ramp
from .skeleton import ARM_SPLAY, BALL, BONES, FORWARD, HEEL, MIRROR, REST, FigureMotion, Point
from .splines import through_keys


class Control(IntEnum):
    HIPS = 0  # offset from rest
    # Bow forward, lean left, turn left. Each is against the root, not against the part below.
    PELVIS = 1
    CHEST = 2
    HEAD = 3
    # The arms move with the chest. X is outward on both sides, so one pose suits either arm.
    HAND_L, HAND_R = 4, 5  # the wrist, from the shoulder
    ELBOW_L, ELBOW_R = 6, 7  # the way that the elbow points
    WRIST_L, WRIST_R = 8, 9  # tilt away from the thumb, bend to the palm, twist palm up
    FOOT_L, FOOT_R = 10, 11  # the footprint
    ANKLE_L, ANKLE_R = 12, 13  # heel up, unused, turn left


Pose = Mapping[Control, Point]

STANDING = np.zeros((len(Control), 3))
STANDING[Control.HIPS] = (0, 0, -0.004)
STANDING[[Control.HAND_L, Control.HAND_R]] = (0.065, -0.035, -0.516)
STANDING[[Control.ELBOW_L, Control.ELBOW_R]] = (0.3, 1, -0.3)
STANDING[[Control.FOOT_L, Control.FOOT_R]] = (0.1, 0, 0), (-0.1, 0, 0)
STANDING[[Control.ANKLE_L, Control.ANKLE_R]] = (0, 0, 7), (0, 0, -7)

_LEG_M = float(REST["UpperLeg.L"][2] - REST["Foot.L"][2])
_PUSH_OFF_BEND_RAD = np.radians(32)  # the least, in a knee that pushes off
_MAX_EXTENSION = 0.998  # of the leg's length
_MAX_FOOT_LIFT_M = 0.12


def standing(frames: int) -> Array:
    return np.tile(STANDING, (frames, 1, 1))


def at_ease() -> Pose:
    """The standing pose."""
    return {control: tuple(STANDING[control]) for control in Control}


def animate(times: Array, keys: Sequence[tuple[float, Pose]]) -> Array:
    """Interpolate (seconds, pose) keys. A control that has no key at 0 starts from standing."""
    poses = standing(len(times))
    for control in Control:
        track = {0.0: STANDING[control]}
        track |= {time: np.array(pose[control]) for time, pose in keys if control in pose}
        if len(track) == 1:
            poses[:, control] = track[0.0]
        else:
            knots = sorted(track)
            poses[:, control] = through_keys(times, knots, [track[knot] for knot in knots])
    return poses


def solve(poses: Array, root: Array, yaw: Array, fps: float) -> FigureMotion:
    """Bone rotations from control poses. The root [frame, 3] and yaw [frame] pass through."""
    trunk = (Control.PELVIS, Control.CHEST, Control.HEAD)
    pelvis, chest, head = (_from_degrees(poses[:, control]) for control in trunk)
    turns = {
        "Hips": pelvis,
        "Spine": q.slerp(pelvis, chest, 0.5),
        "Chest": chest,
        "Neck": q.slerp(chest, head, 0.45),
        "Head": head,
    }
    hips = _reachable_hips(poses, pelvis)
    for side in "LR":
        turns |= {name: q.multiply(chest, turn) for name, turn in _solve_arm(poses, side).items()}
        turns |= _solve_leg(poses, side, hips, pelvis)
    local = [
        q.relative(turns[bone.parent], turns[bone.name]) if bone.parent else pelvis
        for bone in BONES
    ]
    return FigureMotion(fps, root, yaw, hips, q.continuous(np.stack(local, axis=1)))


def with_soft_knees(poses: Array) -> Array:
    """Lift a trailing foot a little early, so that its knee does not snap straight."""
    poses, pelvis = poses.copy(), _from_degrees(poses[:, Control.PELVIS])
    for side in "LR":
        behind = poses[:, Control[f"FOOT_{side}"], 1] - poses[:, Control.HIPS, 1]
        pitch = poses[:, Control[f"ANKLE_{side}"], 0]
        pitch += ramp(behind, 0.15, 0.45) * np.maximum(40 - pitch, 0)
    hips = _reachable_hips(poses, pelvis)
    for side in "LR":
        reach = _hip_to_ankle(poses, side, hips, pelvis)
        heel_up = ramp(poses[:, Control[f"ANKLE_{side}"], 0], 25, 45)
        lifted = ramp(poses[:, Control[f"FOOT_{side}"], 2], 0, 0.02)
        pushing = ramp(reach[:, 1], 0.1, 0.25) * np.maximum(heel_up, lifted)
        excess = _overreach(reach, _LEG_M * np.cos(_PUSH_OFF_BEND_RAD / 2))
        poses[:, Control[f"FOOT_{side}"], 2] += pushing * np.clip(excess, 0, _MAX_FOOT_LIFT_M)
    return poses


def _from_degrees(degrees: Array) -> Array:
    return q.from_euler(np.radians(degrees))


def _solve_arm(poses: Array, side: str) -> dict[str, Array]:
    """Rotations relative to the chest. Both arms are solved as the left, and the right mirrored."""
    hand, elbow, wrist = (poses[:, Control[f"{n}_{side}"]] for n in ("HAND", "ELBOW", "WRIST"))
    rest = np.array([REST[name] for name in ("UpperArm.L", "LowerArm.L", "Hand.L")])
    upper, lower = solve_from_rest(rest, hand, elbow, -FORWARD)
    splay = q.from_axis_angle(FORWARD, ARM_SPLAY)

    def past_the_elbow(degrees: Array) -> Array:
        bent = q.multiply(splay, q.multiply(_from_degrees(degrees), q.inverse(splay)))
        return q.multiply(lower, bent)

    turns = {
        "Shoulder": q.from_axis_angle(FORWARD, 0.35 * ramp(hand[:, 2], -0.15, 0.5)),
        "UpperArm": upper,
        # The forearm takes half of the twist, or the skin would collapse at the wrist.
        "LowerArm": past_the_elbow(wrist * (0, 0, 0.5)),
        "Hand": past_the_elbow(wrist),
    }
    flip = np.ones(4) if side == "L" else np.r_[1, -MIRROR]
    return {f"{name}.{side}": turn * flip for name, turn in turns.items()}


def _hip_to_ankle(poses: Array, side: str, hips: Array, pelvis: Array) -> Array:
    """[frame, 3]: from the hip joint to the ankle, as the foot rolls over its heel or its ball."""
    angles = poses[:, Control[f"ANKLE_{side}"]]
    pivot = np.where(angles[:, :1] > 0, BALL + REST["Toe.L"] * (0, 0, 1), HEEL)
    rolled = pivot + q.rotate(_from_degrees(angles * (1, 0, 0)), REST["Foot.L"] * (0, 0, 1) - pivot)
    ankle = poses[:, Control[f"FOOT_{side}"]] + q.rotate(_from_degrees(angles * (0, 0, 1)), rolled)
    socket = REST["Hips"] + hips + q.rotate(pelvis, REST[f"UpperLeg.{side}"] - REST["Hips"])
    result: Array = ankle - socket
    return result


def _overreach(reach: Array, leg_m: float) -> Array:
    """[frame]: how far an ankle at `reach` from its hip is below where a leg that long ends."""
    drop = np.sqrt(np.maximum(leg_m**2 - dot(reach[:, :2], reach[:, :2]), 0))
    result: Array = -reach[:, 2] - drop
    return result


def _reachable_hips(poses: Array, pelvis: Array) -> Array:
    """The hips, lowered as far as it takes for the legs to reach their planted feet."""
    hips = poses[:, Control.HIPS].copy()
    for side in "LR":
        excess = _overreach(_hip_to_ankle(poses, side, hips, pelvis), _MAX_EXTENSION * _LEG_M)
        airborne = 2 * poses[:, Control[f"FOOT_{side}"], 2]
        hips[:, 2] -= np.maximum(excess - airborne, 0)
    return hips


def _solve_leg(poses: Array, side: str, hips: Array, pelvis: Array) -> dict[str, Array]:
    """Rotations of thigh, shin, foot and toe, in the root's space."""
    angles = poses[:, Control[f"ANKLE_{side}"]]
    reach = _hip_to_ankle(poses, side, hips, pelvis)
    knee_turn = q.slerp(pelvis, _from_degrees(angles * (0, 0, 1)), 0.7)
    across = q.rotate(knee_turn, np.array((1.0, 0, 0)))
    chain = (f"UpperLeg.{side}", f"LowerLeg.{side}", f"Foot.{side}")
    rest = np.array([REST[name] for name in chain])
    upper, lower = solve_from_rest(rest, reach, np.cross(reach, across), FORWARD)
    # The toes lie flat until the foot has left the ground.
    toes = angles.copy()
    lifted = ramp(poses[:, Control[f"FOOT_{side}"], 2], 0.0, 0.1)
    toes[:, 0] *= np.where(angles[:, 0] > 0, lifted, 1.0)
    turns = (upper, lower, _from_degrees(angles), _from_degrees(toes))
    return dict(zip((*chain, f"Toe.{side}"), turns, strict=True))
