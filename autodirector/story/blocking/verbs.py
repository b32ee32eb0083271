"""Carries out each built-in step (verb) by adding clips and moves to its role's timeline."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace

import numpy as np

from ...animation.kinematics import integrate_steps, root_steps
from ...core.limits import MAX_STORY_S
from ...maths.arrays import Array, flat, length, rotate_z, wrap_angle
from ...maths.filters import smoothstep
from ...model.story import Story
from ...model.story_verbs import PEAK
from ..cast import IDLE, StoryCast
from ..expand.steps import StoryStep
from .state import BlockingState
from .timeline import ClipStrip, RootMove, Spin, TargetSpan
from .trajectory import LAST_STEP_S
from .travel import NEAR_ENOUGH_RAD, block_translate

MIN_RATE, MAX_RATE = 0.25, 2.0  # of playback, to fit a clip to its time
AXES = {"pitch": 0, "roll": 1, "yaw": 2}
LATE_WARNING_S = 0.1
PICK_UP_M = 1.6  # a prop that is further off comes with a warning
TURN_S, TURN_S_PER_RAD = 0.7, 0.25  # the natural time for a turn on the spot
MIN_TURN_SHARE, MAX_TURN_SHARE = 0.7, 2  # of that time, on foot

End = int | None  # a frame, if the story gives one


@dataclass(frozen=True)
class StepFrames:
    first: int
    last: int  # the frame on which the next step can start
    indices: Mapping[str, int] = field(default_factory=dict)


class VerbBlocker(BlockingState):
    """`place` calls the method that is named for the step's verb, such as `_animate`."""

    def __init__(self, story: Story, cast: StoryCast, continuing: Set[StoryStep]) -> None:
        """`continuing` holds the moves that the last pass found to run into the next."""
        super().__init__(story, cast)
        self._continued, self.continuing = continuing, set[StoryStep]()
        self._last_travel: dict[str, StoryStep] = {}

    def place(self, step: StoryStep, first: int, last: End, limit: End) -> StepFrames:
        """Book a step from `first`, after waiting, skipping or interrupting if it is busy.

        `last` is the end that was written for the step, and `limit` that of the action round it.
        """
        if step.skipped or first > MAX_STORY_S * self.cast.fps:
            return StepFrames(first, first)
        channels = step.channels(step.actor in self.cast.props)
        # A gesture that is skipped when busy, such as a listener's nod, delays no other.
        gives_way = channels == ("upper",) and step.arguments["if_busy"] == "skip"
        if channels:
            timeline = self.timelines[step.actor]
            bookings = [timeline.busy.get(channel, (0, step)) for channel in channels]
            free, busy = max(bookings, key=lambda booking: booking[0])
            held = self._posture(step) and not gives_way
            if step.arguments["if_busy"] == "skip" and (free > first or held):
                return StepFrames(first, first)
            if step.arguments["if_busy"] == "interrupt":
                timeline.cut(first, channels)
            elif free > first:
                if free - first > LATE_WARNING_S * self.cast.fps and busy.action is not step.action:
                    self.warn(
                        step,
                        f"'{step.action.do}' starts {self.seconds(free - first)} late, as "
                        f"'{step.actor}' is still busy with '{busy.action.do}' ({busy.where}).",
                    )
                if last is not None and step.duration and (step.end is None or limit is None):
                    last += free - first
                first = free
        booked: StepFrames = getattr(self, f"_{step.do}")(step, first, last, limit)
        if booked.last > booked.first and not gives_way:
            for channel in channels:
                self.timelines[step.actor].busy[channel] = (booked.last, step)
        return booked

    def _posture(self, step: StoryStep) -> str | None:
        """The clip that the actor waits in, if only a certain clip leaves it, as with "seated"."""
        if performer := self.cast.performers.get(step.actor):
            waiting = self.timelines[step.actor].waiting_in
            if any(clip.follows == waiting for clip in performer.labels.values()):
                return waiting
        return None

    def _check_posture(self, step: StoryStep, frame: int, label: str | None) -> None:
        """Add a fault if the clip, or with None a walk, cannot start from the actor's posture."""
        labels = self.cast.performers[step.actor].labels
        posture, needed = self._posture(step), labels[label].follows if label else None
        if posture == needed or (label and label == posture):
            return
        start = f"{step.where}: '{step.actor}' cannot '{step.action.do}' at {self.seconds(frame)}"
        if posture:
            exit_clip = next(name for name, clip in labels.items() if clip.follows == posture)
            self.faults.append(f"{start}, while {posture}. Put '{exit_clip}' before it.")
        else:
            self.faults.append(f"{start}: it is not {needed}. Remove this, or move it.")

    def _animate(self, step: StoryStep, first: int, last: End, limit: End) -> StepFrames:
        args, timeline = step.arguments, self.timelines[step.actor]
        performer, label, rate = self.cast.performers[step.actor], args["clip"], args["speed"]
        clip, written = performer.clips[label], performer.labels[label]
        frames = max(1, round((len(clip) - 1) / rate))
        if clip.loops:
            end = first + frames if last is None else last
            frames = max(1, min(end, end if limit is None else limit) - first)
        elif last is not None:
            rate = float(np.clip((len(clip) - 1) / max(last - first, 1), MIN_RATE, MAX_RATE))
            # An action with time to spare plays as it is, and then waits.
            if step.end and step.end.index == "deadline":
                rate = max(rate, args["speed"])
            frames = max(1, round((len(clip) - 1) / rate))
        moments = {name: round(performer.moment(label, name) / rate) for name in written.indices}
        strip = ClipStrip(step, first, first + frames, label, rate, written.then or IDLE)
        if args["layer"] == "upper":
            timeline.gestures.append(strip)
        else:
            self._check_posture(step, first, label)
            if label == self._posture(step):
                strip = replace(strip, then=label)
            sudden = args["if_busy"] == "interrupt" and 0 in moments.values()
            timeline.strips.append(replace(strip, sudden=sudden))
            if not args["in_place"] and performer.travels(label):
                timeline.moves.append(self._root_motion(strip, label))
        return StepFrames(first, strip.last, {name: first + at for name, at in moments.items()})

    def _root_motion(self, strip: ClipStrip, label: str) -> RootMove:
        """The clip's root motion, moved to where its actor stands."""
        clip = self.cast.performers[strip.step.actor].clips[label]
        times = np.arange(strip.last - strip.first + 1) * strip.rate
        rows = np.arange(int(times[-1]) + 2)
        rows = rows % (len(clip) - 1) if clip.loops else rows[: len(clip)]
        root, yaws = integrate_steps(root_steps(clip)[rows])
        x, y, _, turn = (np.interp(times, np.arange(len(rows)), c) for c in (*root.T, yaws))
        start, yaw = self.timelines[strip.step.actor].at(strip.first)
        line = start + rotate_z(np.c_[x, y, 0 * x], np.array(yaw))
        return RootMove(strip.first, self.cast.floor.draped(line), yaw + turn)

    def _translate(self, step: StoryStep, first: int, last: End, _: End) -> StepFrames:
        move = block_translate(self, step, first, last, step in self._continued)
        if move is None:
            return StepFrames(first, max(first, last or 0), {PEAK: first})
        *joined, own = move.sections
        if joined:
            self.continuing.add(self._last_travel[step.actor])
        self._last_travel[step.actor] = step
        begins, heights = move.last - own.frames, move.root[-own.frames - 1 :, 2]
        if own.gait:
            self._add_steps(step, begins, move.last, own.shuffles)
        return StepFrames(first, move.last, {PEAK: begins + int(heights.argmax())})

    def _add_steps(self, step: StoryStep, first: int, last: int, keeps_stance: bool) -> None:
        self._check_posture(step, first, None)
        timeline = self.timelines[step.actor]
        then = timeline.waiting_in if keeps_stance and not self._posture(step) else IDLE
        timeline.strips.append(ClipStrip(step, first, last, None, then=then))

    def _rotate(self, step: StoryStep, first: int, last: End, _: End) -> StepFrames:
        args, timeline, cast = step.arguments, self.timelines[step.actor], self.cast
        start, yaw = timeline.at(first)
        if "by" in args:
            angle = float(np.radians(args["by"]))
        else:
            spun = timeline.spin_yaw
            wanted = self.facing(start, args["to"], first, yaw + spun) - spun
            angle = float(wrap_angle(np.array(wanted - yaw)))
        on_foot = "pose" in step.channels(step.actor in cast.props)
        if abs(angle) < (NEAR_ENOUGH_RAD / 2 if on_foot else 1e-6):
            return StepFrames(first, max(first, last or 0))
        natural = cast.frames_in(TURN_S + TURN_S_PER_RAD * abs(angle))
        frames = natural if last is None else max(1, last - first)
        begins = first
        if on_foot:
            begins += max(0, frames - MAX_TURN_SHARE * natural)
            frames = int(np.clip(frames, round(MIN_TURN_SHARE * natural), MAX_TURN_SHARE * natural))
        moving = frames - cast.frames_in(LAST_STEP_S) * on_foot
        angles = angle * _ease(np.arange(frames + 1) / max(moving, 1), args.get("easing"))
        if on_foot or "to" in args:
            root = np.tile(start, (frames + 1, 1))
            timeline.moves.append(RootMove(begins, root, yaw + angles, steps=on_foot))
        else:
            timeline.spins.append(Spin(begins, AXES[args["axis"]], angles))
        if on_foot:
            self._add_steps(step, begins, begins + frames, True)
        return StepFrames(first, begins + frames)

    def _create(self, step: StoryStep, first: int, *_: End) -> StepFrames:
        args, timeline = step.arguments, self.timelines[step.actor]
        timeline.shown[first] = True
        if "at" in args or "facing" in args:
            start, yaw = timeline.at(first)
            if "at" in args:
                start, own = self.point(args["at"], first), self.yaw(args["at"], first)
                yaw = yaw if own is None else own
            if "facing" in args:
                yaw = self.facing(start, args["facing"], first, yaw)
            timeline.cut(first, ("path", "pose"))
            timeline.strips[-1:] = [replace(strip, then=IDLE) for strip in timeline.strips[-1:]]
            timeline.busy.clear()
            move = RootMove(first, start[None], np.array([yaw]), np.zeros(1), slides=True)
            timeline.moves.append(move)
        return StepFrames(first, first)

    def _destroy(self, step: StoryStep, first: int, *_: End) -> StepFrames:
        self.timelines[step.actor].shown[first] = False
        return StepFrames(first, first)

    def _carry(self, step: StoryStep, first: int, *_: End) -> StepFrames:
        carries, limb = self.timelines[step.arguments["prop"]].carries, step.arguments["limb"]
        if carries and (held := carries[-1]).last is None:
            if (held.of, held.limb) == (step.actor, limb):
                return StepFrames(first, first)
            carries[-1] = replace(held, last=first)
        prop, here = step.arguments["prop"], self.timelines[step.actor].at(first)[0]
        if first and (gap := float(length(flat(self.point(prop, first) - here)))) > PICK_UP_M:
            self.warn(step, f"'{prop}' flies {gap:.1f} m to '{step.actor}'. Walk to it first.")
        carries.append(TargetSpan(first, None, step.actor, limb))
        return StepFrames(first, first)

    def _look(self, step: StoryStep, first: int, last: End, limit: End) -> StepFrames:
        last = limit if last is None else last
        self.timelines[step.actor].looks.append(TargetSpan(first, last, step.arguments["to"]))
        return StepFrames(first, max(first, last or 0))

    def _mark(self, step: StoryStep, first: int, last: End, limit: End) -> StepFrames:
        last = limit if last is None else last
        self.timelines[step.actor].marks.append(TargetSpan(first, last, step.arguments["property"]))
        return StepFrames(first, max(first, last or 0))

    def _wait(self, _: StoryStep, first: int, last: End, __: End) -> StepFrames:
        last = first + self.cast.frames_in(1) if last is None else last
        return StepFrames(first, max(first, last))


def _ease(shares: Array, easing: str | None) -> Array:
    t = np.clip(shares, 0, 1)
    curves = {"linear": t, "in": t * t, "out": t * (2 - t)}
    result: Array = curves.get(easing or "", smoothstep(t))
    return result
