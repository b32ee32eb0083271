"""Books each step on its actor's track, as the schedule comes to it."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

import numpy as np

from ...animation.kinematics import integrate_steps, root_steps
from ...core.limits import MAX_STORY_S
from ...maths.arrays import Array, flat, length, rotate_z, wrap_angle
from ...maths.filters import smoothstep
from ...model.story import Story
from ...model.story_verbs import PEAK
from ..cast import IDLE, StoryCast
from ..expand.steps import StoryStep
from .schedule import StepFrames
from .state import BlockingState
from .timeline import ClipStrip, RootMove, Spin, TargetSpan
from .travel import NEAR_ENOUGH_RADIANS, block_translate

FASTEST, SLOWEST = 2.0, 0.25  # the rates at which a clip is played to fit its time
AXES = {"pitch": 0, "roll": 1, "yaw": 2}
UNNOTICED_S = 0.1
HANDY_M = 1.6  # how far off a prop can be picked up


class VerbBlocker(BlockingState):
    def __init__(self, story: Story, company: StoryCast, flowing: Set[StoryStep]) -> None:
        """`flowing` holds the journeys that run on into the next, as found last time."""
        super().__init__(story, company)
        self._flowed, self.flowing = flowing, set[StoryStep]()
        self._last_trips: dict[str, StoryStep] = {}

    def place(self, step: StoryStep, first: int, last: int | None, limit: int | None) -> StepFrames:
        if step.idle or first > MAX_STORY_S * self.company.fps:
            return StepFrames(first, first)
        channels = step.channels(step.actor in self.company.things)
        # A gesture that would give way to another, such as a listener's nod, holds up none.
        gives_way = channels == ("upper",) and step.arguments["if_busy"] == "skip"
        if channels:
            track = self.tracks[step.actor]
            free, busy = max((track.busy.get(c, (0, step)) for c in channels), key=lambda b: b[0])
            held = self._posture(step) and not gives_way
            if step.arguments["if_busy"] == "skip" and (free > first or held):
                return StepFrames(first, first)
            if step.arguments["if_busy"] == "interrupt":
                track.cut(first, channels)
            elif free > first:
                if free - first > UNNOTICED_S * self.company.fps and busy.action is not step.action:
                    self.warn(
                        step,
                        f"'{step.action.do}' starts {self.seconds(free - first)} late, as "
                        f"'{step.actor}' is still busy with '{busy.action.do}' ({busy.where}).",
                    )
                if last is not None and step.duration and (step.end is None or limit is None):
                    last += free - first
                first = free
        slot: StepFrames = getattr(self, f"_{step.do}")(step, first, last, limit)
        if slot.last > slot.first and not gives_way:
            for channel in channels:
                self.tracks[step.actor].busy[channel] = (slot.last, step)
        return slot

    def _posture(self, step: StoryStep) -> str | None:
        """The clip that its actor waits in, if it takes a certain clip to leave that."""
        if player := self.company.players.get(step.actor):
            waiting = self.tracks[step.actor].waiting_in
            if any(clip.follows == waiting for clip in player.labels.values()):
                return waiting
        return None

    def _check_posture(self, step: StoryStep, frame: int, label: str | None) -> None:
        labels = self.company.players[step.actor].labels
        posture, needed = self._posture(step), labels[label].follows if label else None
        if posture == needed or (label and label == posture):
            return
        start = f"{step.where}: '{step.actor}' cannot '{step.action.do}' at {self.seconds(frame)}"
        if posture:
            way = next(name for name, clip in labels.items() if clip.follows == posture)
            self.faults.append(f"{start}, while {posture}. Put '{way}' before it.")
        else:
            self.faults.append(f"{start}: it is not {needed}. Remove this, or move it.")

    def _animate(
        self, step: StoryStep, first: int, last: int | None, limit: int | None
    ) -> StepFrames:
        given, track = step.arguments, self.tracks[step.actor]
        player, label, rate = self.company.players[step.actor], given["clip"], given["speed"]
        clip, meaning = player.clips[label], player.labels[label]
        frames = max(1, round((len(clip) - 1) / rate))
        if clip.loops:
            end = first + frames if last is None else last
            frames = max(1, min(end, end if limit is None else limit) - first)
        elif last is not None:
            rate = float(np.clip((len(clip) - 1) / max(last - first, 1), SLOWEST, FASTEST))
            # An action with time to spare plays as it is, and then waits.
            if step.end and step.end.index == "deadline":
                rate = max(rate, given["speed"])
            frames = max(1, round((len(clip) - 1) / rate))
        moments = {name: round(player.moment(label, name) / rate) for name in meaning.indices}
        stint = ClipStrip(step, first, first + frames, label, rate, meaning.then or IDLE)
        if given["layer"] == "upper":
            track.gestures.append(stint)
        else:
            self._check_posture(step, first, label)
            if label == self._posture(step):
                stint = replace(stint, then=label)
            sudden = given["if_busy"] == "interrupt" and 0 in moments.values()
            track.stints.append(replace(stint, sudden=sudden))
            if not given["in_place"] and player.travels(label):
                track.moves.append(self._carried_by(stint, label))
        return StepFrames(first, stint.last, {name: first + at for name, at in moments.items()})

    def _carried_by(self, stint: ClipStrip, label: str) -> RootMove:
        """The clip's own travel, from where its actor is."""
        clip = self.company.players[stint.step.actor].clips[label]
        times = np.arange(stint.last - stint.first + 1) * stint.rate
        rows = np.arange(int(times[-1]) + 2)
        rows = rows % (len(clip) - 1) if clip.loops else rows[: len(clip)]
        root, yaws = integrate_steps(root_steps(clip)[rows])
        x, y, _, turn = (np.interp(times, np.arange(len(rows)), c) for c in (*root.T, yaws))
        start, yaw = self.tracks[stint.step.actor].at(stint.first)
        line = start + rotate_z(np.c_[x, y, 0 * x], np.array(yaw))
        return RootMove(stint.first, self.company.floor.draped(line), yaw + turn)

    def _translate(
        self, step: StoryStep, first: int, last: int | None, _: int | None
    ) -> StepFrames:
        trip = block_translate(self, step, first, last, step in self._flowed)
        if trip is None:
            return StepFrames(first, max(first, last or 0), {PEAK: first})
        if trip.joins:
            self.flowing.add(self._last_trips[step.actor])
        self._last_trips[step.actor] = step
        if trip.gait:
            self._on_foot(step, trip.first, trip.last, trip.shuffles)
        heights = self.tracks[step.actor].path(np.arange(trip.first, trip.last + 1))[0][:, 2]
        return StepFrames(first, trip.last, {PEAK: trip.first + int(heights.argmax())})

    def _on_foot(self, step: StoryStep, first: int, last: int, keeps_stance: bool) -> None:
        self._check_posture(step, first, None)
        track = self.tracks[step.actor]
        then = track.waiting_in if keeps_stance and not self._posture(step) else IDLE
        track.stints.append(ClipStrip(step, first, last, None, then=then))

    def _rotate(self, step: StoryStep, first: int, last: int | None, _: int | None) -> StepFrames:
        given, track, company = step.arguments, self.tracks[step.actor], self.company
        start, yaw = track.at(first)
        if "by" in given:
            angle = float(np.radians(given["by"]))
        else:
            wanted = self.facing(start, given["to"], first, yaw + track.spun) - track.spun
            angle = float(wrap_angle(np.array(wanted - yaw)))
        on_foot = "pose" in step.channels(step.actor in company.things)
        if abs(angle) < (NEAR_ENOUGH_RADIANS / 2 if on_foot else 1e-6):
            return StepFrames(first, max(first, last or 0))
        natural = company.count(0.7 + 0.25 * abs(angle))
        frames = natural if last is None else max(1, last - first)
        begins = first
        if on_foot:
            begins += max(0, frames - 2 * natural)
            frames = int(np.clip(frames, round(0.7 * natural), 2 * natural))
        moving = frames - company.count(0.2) * on_foot
        angles = angle * _eased(np.arange(frames + 1) / max(moving, 1), given.get("easing"))
        if on_foot or "to" in given:
            root = np.tile(start, (frames + 1, 1))
            track.moves.append(RootMove(begins, root, yaw + angles, steps=on_foot))
        else:
            track.spins.append(Spin(begins, AXES[given["axis"]], angles))
        if on_foot:
            self._on_foot(step, begins, begins + frames, True)
        return StepFrames(first, begins + frames)

    def _create(self, step: StoryStep, first: int, *_: int | None) -> StepFrames:
        given, track = step.arguments, self.tracks[step.actor]
        track.shown[first] = True
        if "at" in given or "facing" in given:
            start, yaw = track.at(first)
            if "at" in given:
                start, own = self.point(given["at"], first), self.yaw(given["at"], first)
                yaw = yaw if own is None else own
            if "facing" in given:
                yaw = self.facing(start, given["facing"], first, yaw)
            track.cut(first, ("path", "pose"))
            track.stints[-1:] = [replace(stint, then=IDLE) for stint in track.stints[-1:]]
            track.busy.clear()
            track.moves.append(
                RootMove(first, start[None], np.array([yaw]), np.zeros(1), slides=True)
            )
        return StepFrames(first, first)

    def _destroy(self, step: StoryStep, first: int, *_: int | None) -> StepFrames:
        self.tracks[step.actor].shown[first] = False
        return StepFrames(first, first)

    def _carry(self, step: StoryStep, first: int, *_: int | None) -> StepFrames:
        carries, limb = self.tracks[step.arguments["prop"]].carries, step.arguments["limb"]
        if carries and (held := carries[-1]).last is None:
            if (held.of, held.limb) == (step.actor, limb):
                return StepFrames(first, first)
            carries[-1] = replace(held, last=first)
        prop, here = step.arguments["prop"], self.tracks[step.actor].at(first)[0]
        if first and (gap := float(length(flat(self.point(prop, first) - here)))) > HANDY_M:
            self.warn(step, f"'{prop}' flies {gap:.1f} m to '{step.actor}'. Walk to it first.")
        carries.append(TargetSpan(first, None, step.actor, limb))
        return StepFrames(first, first)

    def _look(self, step: StoryStep, first: int, last: int | None, limit: int | None) -> StepFrames:
        last = limit if last is None else last
        self.tracks[step.actor].looks.append(TargetSpan(first, last, step.arguments["to"]))
        return StepFrames(first, max(first, last or 0))

    def _mark(self, step: StoryStep, first: int, last: int | None, limit: int | None) -> StepFrames:
        last = limit if last is None else last
        self.tracks[step.actor].marks.append(TargetSpan(first, last, step.arguments["property"]))
        return StepFrames(first, max(first, last or 0))

    def _wait(self, _: StoryStep, first: int, last: int | None, __: int | None) -> StepFrames:
        return StepFrames(
            first, first + self.company.count(1) if last is None else max(first, last)
        )


def _eased(shares: Array, easing: str | None) -> Array:
    t = np.clip(shares, 0, 1)
    curves = {"linear": t, "in": t * t, "out": t * (2 - t)}
    result: Array = curves.get(easing or "", smoothstep(t))
    return result
