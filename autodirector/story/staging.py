"""Runs the stages that turn expanded steps into every role's motion: block, then perform."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..animation.foot_lock import lock_clip
from ..animation.kinematics import world_pose
from ..core.errors import UserError, raise_faults
from ..core.limits import MAX_POSES, MAX_STORY_S
from ..core.progress import Progress, Work, scale_progress
from ..maths import quaternions
from ..maths.arrays import UP, Array, length
from ..maths.filters import smoothstep
from ..model.clips import Clip
from ..model.story import Deed, ScheduledAction, Story, Target
from ..model.story_verbs import CONTACT
from . import contact_ik
from .blocking.schedule import StepSchedule
from .blocking.timeline import ClipStrip
from .blocking.verbs import VerbBlocker
from .cast import IDLE, StoryCast
from .deeds import list_deeds
from .expand.steps import StoryStep, leaves_of
from .perform import pose_layers
from .perform.sequencing import sequence_clips

MAX_PASSES = 6
TAIL_S = 0.5  # after the last action
PICK_UP_S = 0.3  # for a prop to reach the hand, or to leave it for its own route
MISS_WARNING_M = 0.08
MIN_SEAT_M = 0.15  # on anything lower, the sitting clip plays as it is


@dataclass(frozen=True, eq=False)
class StoryMotion:
    """Everything that is to be keyed, with frames counted from 0."""

    count: int  # of frames
    clips: Mapping[str, Clip]  # for each actor
    props: Mapping[str, tuple[Array, Array]]  # each one's centre [frame, 3] and turn [frame, 4]
    present: Mapping[str, Array]  # [frame]
    marks: Mapping[str, Mapping[str, Array]]  # by role and property: [frame]
    playing: Mapping[str, Array]  # for each actor, [frame]: the label that it plays or waits in
    actions: tuple[ScheduledAction, ...]
    deeds: tuple[Deed, ...]
    warnings: tuple[str, ...]


def needed_labels(story: Story, actions: list[StoryStep], actor: str) -> list[str]:
    """The clip labels that an actor plays or waits in, so that only those are loaded."""
    labels, known = [IDLE], story.clips_of(actor)
    for step in leaves_of(actions):
        if step.actor == actor and not step.skipped:
            labels += [step.arguments[key] for key in ("clip", "gait") if key in step.arguments]
    waits = (known[label].then or IDLE for label in labels)
    return [label for label in dict.fromkeys([*labels, *waits]) if label in known]


def stage_actions(
    story: Story, actions: list[StoryStep], cast: StoryCast, first: int
) -> Work[StoryMotion]:
    """Block and animate the actions. `first` is the scene's frame at the story's start."""
    schedule = yield from scale_progress(_block_until_stable(story, actions, cast), 0, 0.4)
    state, count = schedule.state, _frame_count(story, schedule)
    clips = yield from scale_progress(_PosePipeline(schedule, count).run(), 0.4, 1)
    marks: dict[str, dict[str, Array]] = {name: {} for name in state.timelines}
    playing = {name: np.full(count, IDLE, object) for name in clips}
    for name, timeline in state.timelines.items():
        for span in timeline.marks:
            marks[name].setdefault(str(span.of), np.zeros(count))[span.first : span.last] = 1
        for strip in timeline.strips:
            playing[name][strip.first :] = strip.then
            playing[name][strip.first : strip.last] = strip.label or strip.then
    scheduled = tuple(_scheduled_actions(schedule, first))
    ids = {action: each.id for action, each in zip(schedule.actions, scheduled, strict=True)}
    return StoryMotion(
        count,
        clips,
        {name: _prop_motion(state, name, clips, count) for name in cast.props},
        {name: timeline.present(np.arange(count)) for name, timeline in state.timelines.items()},
        marks,
        playing,
        scheduled,
        list_deeds(schedule, ids, first, count),
        tuple(dict.fromkeys(state.warnings)),
    )


def _block_until_stable(
    story: Story, actions: list[StoryStep], cast: StoryCast
) -> Work[StepSchedule]:
    """Schedule and block to a fixed point, since `sync` and joined moves depend on later steps."""
    leads: dict[StoryStep, int] = {}
    continuing: set[StoryStep] = set()
    for number in range(MAX_PASSES):
        state = VerbBlocker(story, cast, continuing)
        schedule = StepSchedule(actions, state, leads)
        for done in schedule.fill():
            yield Progress("Blocking the story", 1 - (1 - done / 2) / 2**number)
        if any(step not in schedule.slots for step in leaves_of(actions)):
            break
        if (measured := (schedule.measured_leads(), state.continuing)) == (leads, continuing):
            break
        leads, continuing = measured
    raise_faults(state.faults)
    return schedule


def _frame_count(story: Story, schedule: StepSchedule) -> int:
    state, cast = schedule.state, schedule.state.cast
    ends = {action: schedule.frame(action, "end") for action in schedule.actions}
    last = max(ends.values(), default=cast.frames_in(1)) + cast.frames_in(TAIL_S)
    if story.duration is not None:
        last = cast.frames_in(story.duration)
        for action in (action for action, end in ends.items() if end > last):
            state.warn(action, f"'{action.do}' is not over when the story ends. Raise 'duration'.")
    if last > (MAX_STORY_S + TAIL_S) * cast.fps or last * len(cast.performers) > MAX_POSES:
        raise UserError(
            f"{story.where()}: {state.seconds(last)} with {len(cast.performers)} actors is too "
            f"much to stage: the most is {MAX_STORY_S:g} s, and {MAX_POSES} poses. Split the story."
        )
    return last + (story.duration is None)


def _scheduled_actions(schedule: StepSchedule, first: int) -> Iterator[ScheduledAction]:
    """Each action's frames in the scene, under its name or else an id such as "talk_2"."""
    counts, names = Counter[str](), {action.name for action in schedule.actions}
    for action in schedule.actions:
        counts[action.do] += 1
        numbered = f"{action.do}_{counts[action.do]}"
        while numbered in names:
            numbered += "_"
        indices = action.indices if action.steps else schedule.slots[action].indices
        yield ScheduledAction(
            action.name or numbered,
            action.do,
            tuple(dict.fromkeys(filter(schedule.state.is_role, action.arguments.values()))),
            first + schedule.began(action),
            first + schedule.frame(action, "end"),
            {index: first + schedule.frame(action, index) for index in indices},
            action.where,
        )


class _PosePipeline:
    """Poses the actors. Each stage runs on all of them before the next: they aim at each other."""

    def __init__(self, schedule: StepSchedule, count: int) -> None:
        self.state, self.schedule, self.count = schedule.state, schedule, count
        self.performers, self.clips = self.state.cast.performers, dict[str, Clip]()
        self._parts: dict[tuple[str, str], tuple[Array, float]] = {}

    def run(self) -> Work[dict[str, Clip]]:
        stages = (self._base_pose, self._look, self._lean, self._lock_feet, self._reach)
        for number, work in enumerate(stages):
            self._parts.clear()
            for row, name in enumerate(self.performers):
                done = (number + row / len(self.performers)) / len(stages)
                yield Progress(f"Animating {name}", done)
                self.clips[name] = work(name)
        return self.clips

    def _base_pose(self, name: str) -> Clip:
        performer, timeline = self.performers[name], self.state.timelines[name]
        clip = sequence_clips(name, performer, timeline, self.count, self.state.cast.fps)
        for strip, limb, frame in self._contacts(name):
            seat = strip.step.arguments["aim"]
            shape = self.state.cast.props.get(seat)
            top = float(self.state.point(seat, frame)[2] + (shape.size[2] if shape else 0))
            if limb == "hips" and top > clip.root[frame, 2] + MIN_SEAT_M:
                later = timeline.strips[timeline.strips.index(strip) + 1 :]
                stop = next((s.last + 1 for s in later if s.then != strip.then), self.count)
                clip = pose_layers.on_seat(performer, clip, range(strip.first, stop), frame, top)
        clip = pose_layers.with_landing_give(timeline, clip)
        clip = pose_layers.with_gestures(performer, timeline, clip)
        return pose_layers.with_spins(timeline, clip)

    def _look(self, name: str) -> Clip:
        timeline, clip = self.state.timelines[name], self.clips[name]
        if not timeline.looks:
            return clip
        eyes = self._part(name, "head")[0]

        def target_of(target: Target) -> Array:
            points = self._part(target, "head")[0].copy()
            has_height = not isinstance(target, str) and len(target) == 3
            if not (has_height or self.state.is_role(target)):
                points[:, 2] = eyes[:, 2]
            return points

        return pose_layers.with_looks(self.performers[name], timeline.looks, clip, eyes, target_of)

    def _lean(self, name: str) -> Clip:
        clip = self.clips[name]
        for _, blow in self._blows(name):
            clip = contact_ik.lean_to_contact(self.performers[name], clip, blow)
        return clip

    def _lock_feet(self, name: str) -> Clip:
        floor = self.state.cast.floor
        skeleton = self.performers[name].skeleton
        return lock_clip(skeleton, self.clips[name], lambda points, _: floor.under(points))

    def _reach(self, name: str) -> Clip:
        performer, clip = self.performers[name], self.clips[name]
        for step, blow in self._blows(name):
            clip = contact_ik.reach_to_contact(performer, clip, blow)
            gap = float(length(contact_ik.contact_error(performer, clip, blow)))
            if gap > MISS_WARNING_M:
                fix = "Keep the target still, or aim at a 'part' in reach."
                self.state.warn(step, f"'{name}' misses by {gap:.2f} m. {fix}")
        return clip

    def _contacts(self, name: str) -> Iterator[tuple[ClipStrip, str, int]]:
        """The strip, limb and contact frame of each clip that has an `aim`."""
        for strip in self.state.timelines[name].strips:
            if strip.label and "aim" in strip.step.arguments:
                frame = self.schedule.slots[strip.step].indices[CONTACT]
                if frame <= min(strip.last, self.count - 1):
                    yield strip, self.performers[name].limb(strip.label), frame

    def _blows(self, name: str) -> Iterator[tuple[StoryStep, contact_ik.BlowTarget]]:
        for strip, limb, frame in self._contacts(name):
            if limb != "hips" and self.performers[name].skeleton.roles:
                args = strip.step.arguments
                centre, radius = self._part(args["aim"], args["part"])
                yield strip.step, contact_ik.BlowTarget(frame, limb, centre[frame], radius)

    def _part(self, target: Target, part: str) -> tuple[Array, float]:
        """The centre [frame, 3] and radius of a part of an actor, or of anything else."""
        if isinstance(target, str) and (performer := self.performers.get(target)):
            if (target, part) not in self._parts:
                posed = world_pose(performer.skeleton, self.clips[target])
                self._parts[target, part] = performer.part(part, *posed)
            return self._parts[target, part]
        if isinstance(target, str) and (shape := self.state.cast.props.get(target)):
            centre = _prop_motion(self.state, target, self.clips, self.count)[0]
            return centre, float(shape.size[:2].min()) / 2
        return np.tile(self.state.starts.point(target), (self.count, 1)), 0.0


def _prop_motion(
    state: VerbBlocker, name: str, clips: Mapping[str, Clip], count: int
) -> tuple[Array, Array]:
    """A prop's centre [frame, 3] and rotation [frame, 4], following a hand while carried."""
    cast, timeline, frames = state.cast, state.timelines[name], np.arange(count)
    root, yaw, pitch = timeline.track(frames)
    turn = quaternions.from_euler(np.c_[pitch, 0 * pitch, yaw])
    centre = root + quaternions.rotate(turn, UP * cast.props[name].size[2] / 2)
    free, present = centre.copy(), timeline.present(frames)
    for carry in (carry for carry in timeline.carries if carry.first < count):
        performer, clip = cast.performers[str(carry.of)], clips[str(carry.of)]
        hand = performer.tip(carry.limb, *world_pose(performer.skeleton, clip))
        last = min(count - 1 if carry.last is None else carry.last, count - 1)
        share = smoothstep((frames - carry.first) / (PICK_UP_S * cast.fps))
        if carry.first == 0 or not present[carry.first - 1]:
            share = np.ones(count)
        held = slice(carry.first, last + 1)
        centre[held] += (hand - centre)[held] * share[held, None]
        # The flight was planned from an estimate of the hand's position: fade out the error.
        left = 1 - smoothstep((frames[last + 1 :] - last) / (PICK_UP_S * cast.fps))
        passed_on = any(other.first == last for other in timeline.carries if other is not carry)
        gap = centre[last] - free[last]
        centre[last + 1 :] = free[last + 1 :] + np.outer(np.maximum(left, passed_on), gap)
    return centre, quaternions.multiply(turn, pose_layers.spin_rotations(timeline.spins, count))
