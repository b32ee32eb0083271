"""A live operator, who sets the camera's next key from what has been seen up to this one."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, flat, length, wrap_angle
from ...maths.keyframes import BezierKeys
from ...maths.projection import half_view, project, view_axes
from ...model.settings import Settings
from ...model.shots import CameraPath
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.aim import DEAD_ZONES, MOVING_DEAD_ZONE
from ..camera.framing import AimRange, Framing
from ..camera.moves import SmoothedTrack
from ..camera.shot_sizes import FSTOP
from ..shots.candidates import ShotCandidate
from ..shots.footage import WOBBLE, far

AHEAD_S = 0.5  # how far an operator anticipates
HEAD_STIFFNESS, BODY_STIFFNESS = 2.6, 1.6  # radians a second, critically damped
# Frame widths a second squared: as a rule, and to save a subject who is leaving the frame.
GENTLE, HURRIED = 1.0, 7.0
WHIP = 18.0  # in place of HURRIED for a prop, which can be knocked off its course in one frame
AT_REST = 0.012  # half frames a second


class LiveChannel:
    """Keys that are only ever added to. Between two, the acceleration is constant."""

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
    def __init__(
        self, rush: ShotCandidate, motions: list[ActorMotion], now: int, settings: Settings
    ) -> None:
        """`motions` are those that the rush was scouted on, in which `now` is the present."""
        assert rush.mount
        take = motions[0].take
        self.rush, self.settings, self.move = rush, settings, str(rush.mount.moves[0])
        self.cast = [take.actors[actor].name for actor in rush.cast]
        self.view = half_view(rush.lens_mm, settings.sensor_mm, take.aspect)
        self.hurried = WHIP if take.actors[rush.cast[0]].is_prop else HURRIED
        self.wobble = WOBBLE * settings.handheld * float(np.arctan(self.view.min()))
        self.route, self.start = SmoothedTrack(motions[rush.cast[0]]), take.frames[now]
        self.clock = now - self.start  # turns a scene frame into one of the route's
        frames = now + np.array((0, take.count(AHEAD_S)))
        seconds = (frames[1] - frames[0]) / take.rate
        places = rush.mount.positions(self.route, frames)[0]
        framing = Framing(motions, rush.setup, rush.cast, frames)
        aim = framing.aim(places, self.view)
        turning = np.diff(aim.ideal, axis=0)[0] / seconds
        turning *= np.abs(turning) > 0.1 * np.arctan(self.view)
        angles = np.minimum(np.maximum(aim.ideal[0], aim.least[0]), aim.most[0])
        self.offset = places[0] - framing.subject.place[now]
        self.body = LiveChannel(self.start, places[0], (places[1] - places[0]) / seconds, take.rate)
        self.head = LiveChannel(self.start, angles, turning, take.rate)
        self.focus = LiveChannel(self.start, self._depth(framing), np.zeros(1), take.rate)
        self.halted, self.far = False, far(take, float(self.focus.value[0]))

    def framing(self, motions: list[ActorMotion], frames: Array) -> Framing | None:
        """None if the subject, or the shoulder that it looks over, is no longer monitored."""
        numbers = {motion.actor.name: motion.index for motion in motions}
        if any(
            name not in numbers
            for name in self.cast[: 1 + (self.rush.setup.cast == "over_shoulder")]
        ):
            return None
        cast = tuple(numbers[name] for name in self.cast if name in numbers)
        return Framing(motions, self.rush.setup, cast, frames)

    def step(self, framing: Framing, sight: OcclusionQuery, frames: int) -> None:
        """The framing is on the predicted take: at the next key, and a little past it."""
        take = sight.take
        seconds, ahead = frames / take.rate, float(np.diff(framing.frames)[0]) / take.rate
        distance = max(float(length(framing.anchor[0] - self.body.value)), 0.1)
        self.body.advance(frames, self._travel(framing, sight, frames, distance))
        places = self.body.value + np.outer((0, ahead), self.body.speed)
        self.head.advance(frames, self._turn(framing.aim(places, self.view), seconds, ahead))
        behind = self._depth(framing) - self.focus.value - self.focus.speed * seconds / 2
        self.focus.advance(frames, 3 * behind * (np.abs(behind) > 0.03 * distance))

    def _depth(self, framing: Framing) -> Array:
        eye = framing.subject.actor.eye[framing.frames[:1], None]
        axes = view_axes(*self.head.value[:, None])
        result: Array = np.maximum(project(self.body.value[None], axes, eye)[1][0], 0.05)
        return result

    def _travel(
        self, framing: Framing, sight: OcclusionQuery, frames: int, distance: float
    ) -> Array:
        take, body, subject = sight.take, self.body, framing.subject
        seconds, then = frames / take.rate, int(framing.frames[0])
        limit = 0.7 * GENTLE * 2 * self.view.max() * distance * seconds
        wanted = body.speed
        if self.move == "track":
            going = flat(subject.velocity[then]) * subject.moving[then]
            behind = subject.place[then] + self.offset - body.value - body.speed * seconds
            behind *= np.abs(behind) > 0.05 * distance
            pull = BODY_STIFFNESS**2 * behind + 2 * BODY_STIFFNESS * (going - body.speed)
            wanted = body.speed + pull * seconds
        elif self.move == "orbit":
            assert self.rush.mount
            soon = body.frames[-1] + frames + self.clock + np.array((0, 1))
            wanted = np.diff(self.rush.mount.positions(self.route, soon)[0], axis=0)[0] * take.rate
        self.halted |= self._obstructed(
            sight, then, wanted, float(length(wanted)) / limit * seconds
        )
        if self.halted or length(wanted) < 0.004 * distance:
            wanted, limit = 0 * wanted, limit * (1 + 2 * self.halted)
        change = wanted - body.speed
        result: Array = body.speed + change * min(1, limit / max(float(length(change)), 1e-12))
        return result

    def _obstructed(
        self, sight: OcclusionQuery, frame: int, speed: Array, braking_s: float
    ) -> bool:
        if not speed.any():
            return False
        here, clearance = self.body.value, self.settings.clearance_m
        way = here + np.outer(np.linspace(0.1, 0.35 + braking_s / 6, 4), speed)
        room = sight.room(np.full(len(way), frame), way, clearance)
        through = np.isfinite(sight.take.solid.hits(here[None], way[-1:])[0])
        return bool(through or room.min() < 0.9 * clearance)

    def _turn(self, aim: AimRange, seconds: float, ahead: float) -> Array:
        head, scale = self.head, np.arctan(self.view)
        coasting = head.value + head.speed * seconds
        ideal, least, most = (
            coasting + wrap_angle(angles - coasting) for angles in (aim.ideal, aim.least, aim.most)
        )
        zones = np.array(DEAD_ZONES.get(self.move, MOVING_DEAD_ZONE))
        zones = np.minimum(zones, 0.08 + 0.3 * aim.spare[0]) * scale
        off, going = ideal[0] - coasting, (ideal[1] - ideal[0]) / ahead
        # It lets the subject wander, and goes with one that would soon be out of the zone.
        following = (np.abs(off + going * ahead) > zones) | (np.abs(going) > 0.15 * scale)
        off -= np.clip(off, -0.5 * zones, 0.5 * zones)
        pull = HEAD_STIFFNESS**2 * off + 2 * HEAD_STIFFNESS * going
        pull = following * pull - 2 * HEAD_STIFFNESS * head.speed
        widths = 2 * self.view.max()
        pull *= min(1, GENTLE * widths / max(float(length(pull)), 1e-12))
        middle, margin = (least + most) / 2, self.wobble + 0.05 * scale
        least, most = np.minimum(least + margin, middle), np.maximum(most - margin, middle)
        for share in (0.5, 0.15):  # the nearer danger has the last word
            later = share * ahead
            low, high = (each[0] + share * (each[1] - each[0]) for each in (least, most))
            reached = coasting + head.speed * later + pull * (seconds + later) ** 2 / 2
            pull += 2 * (np.clip(reached, low, high) - reached) / (seconds + later) ** 2
        pull *= min(1, self.hurried * widths / max(float(length(pull)), 1e-12))
        speed = head.speed + pull * seconds
        result: Array = speed * (following | (np.abs(speed) > AT_REST * scale))
        return result

    def path(self) -> CameraPath:
        setup, handle = self.rush.setup, self.settings.handle_frames
        keys = self.body.keys(handle), self.head.keys(handle), self.focus.keys(handle)
        fstop = setup.fstop or FSTOP[setup.size]
        return CameraPath(*keys, self.rush.lens_mm, fstop, self.wobble, self.far)
