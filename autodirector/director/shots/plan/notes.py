"""Measures a finished camera against the notes of its written shot, for warnings and for Check."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....maths.arrays import UP, Array, bearing, dot, flat, length, transform, unit
from ....maths.boxes import to_box_space
from ....maths.projection import roll_of, yaw_and_pitch
from ....model.actor import Actor
from ....model.plan import DIRECTED_MOVES, EASES, Fragment, TimedShot
from ....model.scene_model import SceneModel
from ....model.settings import Settings
from ....model.shots import Shot
from ...actors.motion import ActorMotion
from ...camera.directed_moves import DirectedMove, eased
from ...camera.poses import CameraPoses
from .constraints import (
    MAX_SHOULDER_ERROR,
    PlanTargets,
    is_scripted,
    key_frame,
    shoulder_error,
    side_angle,
)

SCREEN_TOLERANCE, ROLL_TOLERANCE_DEG = 0.035, 1.5  # the first is of the frame
AMOUNT_TOLERANCE, SLACK_M, SLACK_DEG = 0.12, 0.01, 0.5  # a share of the amount, and besides that
LEAST_OF_A_PACE = 0.4  # a pace is a feeling, and this much of it will do
EASE_TOLERANCE, MIN_EASED_FRAMES = 0.07, 8  # the first is of the whole move
ON_COURSE_COSINE = 0.6  # a push is toward the subject, who need not be in the middle
EYE_TRACK_STEP = 3  # frames
EASE_WORDS = {"in_out": "eases in and out", "in": "eases in", "out": "eases out"}


class UnmetNote(NamedTuple):
    fragment: Fragment
    key: str
    words: str  # what the camera does, and what was asked

    @property
    def is_at_edge(self) -> bool:
        """Whether the frame's edge must be the cause, as the camera may follow its one subject."""
        sweeps = self.fragment.move in DIRECTED_MOVES and self.fragment.move_kind in ("pan", "tilt")
        return self.key == "screen" and len(self.fragment.cast) < 2 and not sweeps


def unmet_notes(
    timed: TimedShot, targets: PlanTargets, subject: str | None, poses: CameraPoses
) -> Iterator[UnmetNote]:
    """`poses` are on each of the shot's frames. `subject` is whom it shows, if it names nobody.

    A note holds for most of a shot. If the plan spells the movements out, it holds on the first
    frame, or on the last of a later fragment.
    """
    cast: tuple[str, ...] = (subject,) if subject else ()
    for number, (fragment, span) in enumerate(zip(timed.shot.fragments, timed.spans, strict=True)):
        cast, key = fragment.cast or cast, span[-1] if number else key_frame(timed)
        frames = np.array([key] if is_scripted(timed) else span)
        motions = [targets.actors[name] for name in cast if name in targets.actors]
        shown = _Shown(fragment, targets, motions, frames, poses[frames - timed.frames.start])
        found = {"roll": shown.roll()}
        if motions:
            row = int(np.abs(frames - key).argmin())
            found |= {"screen": shown.screen(), "over": shown.over(row), "side": shown.side(row)}
        if motions and (move := DirectedMove.of(fragment, span, motions[0].world.rate)):
            found |= shown.move(move)
        yield from (UnmetNote(fragment, name, words) for name, words in found.items() if words)


def screen_place(actor: Actor, frames: Array, poses: CameraPoses) -> Array:
    """[2]: where its eyes mostly are, from 0 to 1 from the bottom left."""
    result: Array = np.median(poses.screen(actor.eye[frames, None])[0][:, 0], axis=0) / 2 + 0.5
    return result


def with_screen_place(shot: Shot, world: SceneModel, settings: Settings) -> Shot:
    """The shot, with where its subject is, and where its path shows it."""
    subject = next((each for each in world.actors if (each.name,) == shot.subjects[:1]), None)
    if not (subject and shot.path):
        return replace(shot, screen=None, eye_track=())
    shown = np.arange(shot.start, shot.end + 1)
    poses = CameraPoses.of_path(shot.path, shown, settings.sensor_mm, world.aspect)
    x, y = screen_place(subject, shown - world.frames.start, poses).clip(0, 1).round(2).tolist()
    first = max(shot.start - settings.handle_frames, world.frames[0])
    last = min(shot.end + settings.handle_frames, world.frames[-1])
    frames = np.r_[first:last:EYE_TRACK_STEP, last]
    eyes = subject.eye[frames - world.frames.start] * world.units_per_metre
    track = np.c_[frames * world.stretch.speed, eyes].round(4).tolist()
    return replace(shot, screen=(x, y), eye_track=tuple(map(tuple, track)))


@dataclass(frozen=True, eq=False)
class _Shown:
    """Each method words how the camera misses one note, or gives "" if it does not."""

    fragment: Fragment
    targets: PlanTargets
    cast: list[ActorMotion]
    frames: Array
    poses: CameraPoses

    def roll(self) -> str:
        wanted, got = self.fragment.roll, float(np.degrees(np.median(roll_of(self.poses.axes))))
        if wanted is None or abs(got - wanted) <= ROLL_TOLERANCE_DEG:
            return ""
        return f"the roll is {round(got)} degrees and not {wanted:g}"

    def screen(self) -> str:
        if (wanted := self.fragment.screen) is None:
            return ""
        actor = self.cast[0].actor
        name, got = actor.name, screen_place(actor, self.frames, self.poses)
        if np.abs(got - wanted).max() <= SCREEN_TOLERANCE:
            return ""
        seen = (got >= 0).all() and (got <= 1).all()
        at = f"at [{got[0]:.2f}, {got[1]:.2f}] on" if seen else "off"
        return f"'{name}' is {at} the screen and not at [{wanted[0]:g}, {wanted[1]:g}]"

    def over(self, row: int) -> str:
        if not (over := self.targets.actors.get(self.fragment.over or "")):
            return ""
        eyes = np.stack([each.actor.eye[self.frames] for each in (over, self.cast[0])], axis=1)
        screen, depths = (each[row] for each in self.poses.screen(eyes))
        if depths[0] >= depths[1]:
            return f"'{over.actor.name}' is not between the camera and its subject"
        is_out = shoulder_error(screen[0]) > MAX_SHOULDER_ERROR
        return "the shoulder is out of the frame" * bool(is_out)

    def side(self, row: int) -> str:
        fragment, actors = self.fragment, self.targets.actors
        named = fragment.over or fragment.direction_of
        if not fragment.side or (named and named not in actors):
            return ""
        place, frame = self.poses.positions[row], int(self.frames[row])
        if side_angle(fragment, self.targets, self.cast[0], place, frame) > 0:
            return ""
        name, other = named or self.cast[0].actor.name, {"left": "right", "right": "left"}
        where = "over the {} shoulder" if fragment.over else "on the {}"
        return f"the camera is {where.format(other[fragment.side])} of '{name}'"

    def move(self, move: DirectedMove) -> dict[str, str]:
        done, name = move.sign * self._travel(move), str(self.fragment.move).replace("_", " ")
        middle = len(self.frames) // 2
        distance = length(self._centre() - self.poses.positions[middle])
        wanted = float(move.extent(distance, self.poses.half_views[middle]))
        scale, units = (180 / np.pi, "degrees") if move.in_degrees else (1, "m")
        slack = SLACK_DEG / scale if move.in_degrees else SLACK_M
        if done[-1] <= min(slack, wanted / 2):
            return {"move": f"the camera does not {name}"}
        went = f"the {name} is {done[-1] * scale:.{0 if move.in_degrees else 2}f} {units}"
        if isinstance(move.amount, str):
            if done[-1] < LEAST_OF_A_PACE * wanted:
                return {"amount": f"{went}, which is too little to be {move.amount}"}
        elif abs(done[-1] - wanted) > AMOUNT_TOLERANCE * wanted + slack:
            return {"amount": f"{went} and not {move.amount:g}"}
        if not move.ease or len(done) < MIN_EASED_FRAMES:
            return {}
        time = np.linspace(0, 1, len(done))
        off = {ease: np.abs(done - done[-1] * eased(time, ease)).max() for ease in EASES}
        if off[move.ease] <= EASE_TOLERANCE * done[-1] + slack:
            return {}
        got = EASE_WORDS.get(min(off, key=lambda ease: off[ease]), "is linear")
        return {"ease": f"the {name} {got}, and its ease should be '{move.ease}'"}

    def _centre(self) -> Array:
        middle = self.frames[len(self.frames) // 2]
        result: Array = np.mean([each.actor.eye[middle] for each in self.cast], axis=0)
        return result

    def _travel(self, move: DirectedMove) -> Array:
        """[frame]: metres or radians since the first frame, inward, upward or to the right."""
        places, axes, middle = self.poses.positions, self.poses.axes, len(self.frames) // 2
        yaw, pitch = yaw_and_pitch(axes[:, 2])
        carrier = self.cast[0].actor.carrier
        if carrier is not None and not self.fragment.action:  # the ride is no move of its own
            deck = carrier[self.frames]
            places = transform(deck[middle], to_box_space(deck, places))
        if move.in_degrees:
            orbit = yaw if self.fragment.action else bearing(places - self._centre())
            angles = np.unwrap({"pan": -yaw, "tilt": pitch, "orbit": orbit}[move.kind])
            return np.asarray(angles - angles[0])
        forward = axes[middle, 2]
        way = {"dolly": forward, "track": np.cross(unit(flat(forward)), UP), "crane": UP}[move.kind]
        course = unit(places[-1] - places[0])
        if abs(along := float(dot(course, way))) > ON_COURSE_COSINE:
            way = course * np.sign(along)
        return dot(places - places[0], way)
