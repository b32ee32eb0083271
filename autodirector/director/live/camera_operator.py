"""Moves, aims and focuses a live camera one key at a time, with damped springs."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, flat, length, wrap_angle
from ...maths.keyframes import BezierKeys
from ...maths.projection import half_view, project, view_axes
from ...model.settings import Settings
from ...model.shots import CameraPath
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.aim import dead_zone
from ..camera.bake import MIN_FOCUS_M, clip_end_m, shake_radians
from ..camera.framing import AimRange, Framing
from ..camera.shot_sizes import fstop_of
from ..camera.subject_tracks import SmoothedTrack
from ..scoring.view_terms import MIN_DISTANCE_M
from ..shots.candidates import ShotCandidate

AHEAD_S = 0.5  # how far an operator anticipates
HEAD_STIFFNESS, BODY_STIFFNESS = 2.6, 1.6  # radians a second, of critically damped springs
# Frame widths / s^2: as a rule, to save a subject who is leaving the frame, and to save a prop.
GENTLE, HURRIED, WHIP = 1.0, 7.0, 18.0
BODY_SHARE, BRAKING_FACTOR = 0.7, 3  # on GENTLE, for the camera's body
REST_SPEED, OPENING_SPEED, FOLLOW_SPEED = 0.012, 0.1, 0.15  # half frames a second
MIN_ZONE, ZONE_PER_SPARE, EDGE_MARGIN = 0.08, 0.3, 0.05  # half frames
EDGE_CHECKS = (0.5, 0.15)  # shares of AHEAD_S, at which the subject must still be in the frame
FOCUS_SLACK, TRACK_SLACK, BODY_REST_SPEED = 0.03, 0.05, 0.004  # of the subject's distance
FOCUS_PER_S = 3
LOOK_FROM_S, LOOK_TO_S, HALT_CLEARANCES = 0.1, 0.35, 0.9  # for obstacles ahead of the camera


class LiveChannel:
    """Append-only keys of one property, with constant acceleration between them."""

    def __init__(self, frame: int, value: Array, speed: Array, fps: float) -> None:
        self.fps, self.frames, self.values, self.speeds = fps, [frame], [value], [speed]

    @property
    def value(self) -> Array:
        return self.values[-1]

    @property
    def speed(self) -> Array:
        return self.speeds[-1]

    def advance(self, frames: int, speed: Array) -> None:
        self.values.append(self.value + (self.speed + speed) / 2 * frames / self.fps)
        self.frames.append(self.frames[-1] + frames)
        self.speeds.append(speed)

    def keys(self, handle: int) -> BezierKeys:
        """With handles, and without the keys inside a hold or a steady move."""
        frames = np.array([self.frames[0] - handle, *self.frames, self.frames[-1] + handle])
        slopes = np.array([self.speeds[0], *self.speeds, self.speeds[-1]]) / self.fps
        before, after = self.values[0] - handle * slopes[0], self.value + handle * slopes[-1]
        values = np.array([before, *self.values, after])
        changes = (np.diff(slopes, axis=0) != 0).any(axis=1)
        needed = np.r_[True, changes[:-1] | changes[1:], True]
        return BezierKeys(frames[needed], values[needed], slopes[needed])


class LiveOperator:
    """`body` is the camera's position, and `head` its yaw and pitch."""

    def __init__(
        self, candidate: ShotCandidate, motions: list[ActorMotion], now: int, settings: Settings
    ) -> None:
        """`motions` are those that the candidate was found on, in which `now` is the present."""
        assert candidate.mount
        world = motions[0].world
        self.candidate, self.settings, self.move = candidate, settings, candidate.move
        self.cast = [world.actors[actor].name for actor in candidate.cast]
        self.view = half_view(candidate.lens_mm, settings.sensor_mm, world.aspect)
        self.hurried = WHIP if world.actors[candidate.cast[0]].is_prop else HURRIED
        self.shake = shake_radians(settings.handheld, self.view)
        self.track, self.start = SmoothedTrack(motions[candidate.cast[0]]), world.frames[now]
        self.clock = now - self.start  # turns a scene frame into one of the track's
        frames = now + np.array((0, world.count(AHEAD_S)))
        seconds = (frames[1] - frames[0]) / world.rate
        places = candidate.mount.positions(self.track, frames)[0]
        framing = Framing(motions, candidate.setup, candidate.cast, frames)
        aim = framing.aim(places, self.view)
        turning = np.diff(aim.ideal, axis=0)[0] / seconds
        turning *= np.abs(turning) > OPENING_SPEED * np.arctan(self.view)
        angles = np.clip(aim.ideal[0], aim.least[0], aim.most[0])
        self.offset = places[0] - framing.subject.place[now]
        velocity = (places[1] - places[0]) / seconds
        self.body = LiveChannel(self.start, places[0], velocity, world.rate)
        self.head = LiveChannel(self.start, angles, turning, world.rate)
        self.focus = LiveChannel(self.start, self._depth(framing), np.zeros(1), world.rate)
        self.halted, self.far = False, clip_end_m(world, float(self.focus.value[0]))

    def framing(self, motions: list[ActorMotion], frames: Array) -> Framing | None:
        """None if the subject, or the shoulder that it looks over, is no longer monitored."""
        numbers = {motion.actor.name: motion.index for motion in motions}
        needed = 2 if self.candidate.setup.cast == "over_shoulder" else 1
        if any(name not in numbers for name in self.cast[:needed]):
            return None
        cast = tuple(numbers[name] for name in self.cast if name in numbers)
        return Framing(motions, self.candidate.setup, cast, frames)

    def step(self, framing: Framing, occlusion: OcclusionQuery, frames: int) -> None:
        """Add a key `frames` later. `framing` is predicted, for that key and a little past it."""
        world = occlusion.world
        seconds, ahead = frames / world.rate, float(np.diff(framing.frames)[0]) / world.rate
        distance = max(float(length(framing.anchor[0] - self.body.value)), MIN_DISTANCE_M)
        self.body.advance(frames, self._body_velocity(framing, occlusion, frames, distance))
        places = self.body.value + np.outer((0, ahead), self.body.speed)
        aim = framing.aim(places, self.view)
        self.head.advance(frames, self._head_velocity(aim, seconds, ahead))
        behind = self._depth(framing) - self.focus.value - self.focus.speed * seconds / 2
        self.focus.advance(frames, FOCUS_PER_S * behind * (np.abs(behind) > FOCUS_SLACK * distance))

    def _depth(self, framing: Framing) -> Array:
        eye = framing.subject.actor.eye[framing.frames[:1], None]
        axes = view_axes(*self.head.value[:, None])
        result: Array = np.maximum(project(self.body.value[None], axes, eye)[1][0], MIN_FOCUS_M)
        return result

    def _body_velocity(
        self, framing: Framing, occlusion: OcclusionQuery, frames: int, distance: float
    ) -> Array:
        """The body's velocity at the next key. It brakes for good before an obstacle."""
        world, body, subject = occlusion.world, self.body, framing.subject
        seconds, then = frames / world.rate, int(framing.frames[0])
        limit = BODY_SHARE * GENTLE * 2 * self.view.max() * distance * seconds
        wanted = body.speed
        if self.move == "track":
            going = flat(subject.velocity[then]) * subject.moving[then]
            behind = subject.place[then] + self.offset - body.value - body.speed * seconds
            behind *= np.abs(behind) > TRACK_SLACK * distance
            pull = BODY_STIFFNESS**2 * behind + 2 * BODY_STIFFNESS * (going - body.speed)
            wanted = body.speed + pull * seconds
        elif self.move == "orbit":
            assert self.candidate.mount
            soon = body.frames[-1] + frames + self.clock + np.array((0, 1))
            orbit = self.candidate.mount.positions(self.track, soon)[0]
            wanted = np.diff(orbit, axis=0)[0] * world.rate
        braking_s = float(length(wanted)) / limit * seconds
        self.halted |= self._obstructed(occlusion, then, wanted, braking_s)
        if self.halted or length(wanted) < BODY_REST_SPEED * distance:
            wanted, limit = 0 * wanted, limit * (BRAKING_FACTOR if self.halted else 1)
        change = wanted - body.speed
        result: Array = body.speed + change * min(1, limit / max(float(length(change)), 1e-12))
        return result

    def _obstructed(
        self, occlusion: OcclusionQuery, frame: int, speed: Array, braking_s: float
    ) -> bool:
        if not speed.any():
            return False
        here, clearance = self.body.value, self.settings.clearance_m
        way = here + np.outer(np.linspace(LOOK_FROM_S, LOOK_TO_S + braking_s / 6, 4), speed)
        room = occlusion.clearance(np.full(len(way), frame), way, clearance)
        through = occlusion.world.solid.cast(here[None], way[-1:]).blocked[0]
        return bool(through or room.min() < HALT_CLEARANCES * clearance)

    def _head_velocity(self, aim: AimRange, seconds: float, ahead: float) -> Array:
        """The head's angular velocity at the next key."""
        head, scale = self.head, np.arctan(self.view)
        coasting = head.value + head.speed * seconds
        ideal, least, most = (
            coasting + wrap_angle(angles - coasting) for angles in (aim.ideal, aim.least, aim.most)
        )
        zones = np.minimum(dead_zone(self.move), MIN_ZONE + ZONE_PER_SPARE * aim.spare[0]) * scale
        off, going = ideal[0] - coasting, (ideal[1] - ideal[0]) / ahead
        # It lets the subject wander, and goes with one that would soon be out of the zone.
        following = (np.abs(off + going * ahead) > zones) | (np.abs(going) > FOLLOW_SPEED * scale)
        off -= np.clip(off, -zones / 2, zones / 2)
        pull = HEAD_STIFFNESS**2 * off + 2 * HEAD_STIFFNESS * going
        pull = following * pull - 2 * HEAD_STIFFNESS * head.speed
        widths = 2 * self.view.max()
        pull *= min(1, GENTLE * widths / max(float(length(pull)), 1e-12))
        middle, margin = (least + most) / 2, self.shake + EDGE_MARGIN * scale
        least, most = np.minimum(least + margin, middle), np.maximum(most - margin, middle)
        for share in EDGE_CHECKS:  # the nearer danger has the last word
            later = share * ahead
            low, high = (each[0] + share * (each[1] - each[0]) for each in (least, most))
            reached = coasting + head.speed * later + pull * (seconds + later) ** 2 / 2
            pull += 2 * (np.clip(reached, low, high) - reached) / (seconds + later) ** 2
        pull *= min(1, self.hurried * widths / max(float(length(pull)), 1e-12))
        speed = head.speed + pull * seconds
        result: Array = speed * (following | (np.abs(speed) > REST_SPEED * scale))
        return result

    def path(self) -> CameraPath:
        handle = self.settings.handle_frames
        keys = self.body.keys(handle), self.head.keys(handle), self.focus.keys(handle)
        fstop = fstop_of(self.candidate.setup)
        return CameraPath(*keys, self.candidate.lens_mm, fstop, self.shake, self.far)
