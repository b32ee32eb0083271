"""From a story's steps to everyone's motion on every frame."""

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
from ..model.story import ScheduledAction, Story, Target
from ..model.story_verbs import CONTACT
from . import contact_ik
from .block.schedule import StepSchedule
from .block.timeline import ClipStrip
from .block.verbs import VerbBlocker
from .cast import IDLE, StoryCast
from .expand.steps import StoryStep
from .perform import pose_layers
from .perform.sequencing import sequence_clips

PASSES = 6
TAIL_S = 0.5  # after the last action
PICK_UP_S = 0.3
NOTICED_M = 0.08


@dataclass(frozen=True, eq=False)
class StoryMotion:
    count: int  # of frames
    clips: Mapping[str, Clip]  # for each actor
    props: Mapping[str, tuple[Array, Array]]  # each one's middle [frame, 3] and turn [frame, 4]
    present: Mapping[str, Array]  # [frame]
    marks: Mapping[str, Mapping[str, Array]]  # by role and property: [frame]
    playing: Mapping[str, Array]  # for each actor, [frame]: the label that it plays or waits in
    actions: tuple[ScheduledAction, ...]
    warnings: tuple[str, ...]


def needed_labels(story: Story, actions: list[StoryStep], actor: str) -> list[str]:
    labels, known = [IDLE], story.clips_of(actor)
    for step in (step for action in actions for step in action.leaves() if not step.idle):
        if step.actor == actor:
            labels += [step.arguments[key] for key in ("clip", "gait") if key in step.arguments]
    waits = (known[label].then or IDLE for label in labels)
    return [label for label in dict.fromkeys([*labels, *waits]) if label in known]


def stage_actions(
    story: Story, actions: list[StoryStep], company: StoryCast, first: int
) -> Work[StoryMotion]:
    """`first` is the scene's frame at the story's start."""
    schedule, plot = yield from scale_progress(_block(story, actions, company), 0, 0.4)
    count = _frame_count(story, schedule, plot)
    frames = np.arange(count)
    clips = yield from scale_progress(_Rehearsal(plot, schedule, count).run(), 0.4, 1)
    marks: dict[str, dict[str, Array]] = {name: {} for name in plot.tracks}
    playing = {name: np.full(count, IDLE, object) for name in clips}
    for name, track in plot.tracks.items():
        for span in track.marks:
            marks[name].setdefault(str(span.of), np.zeros(count))[span.first : span.last] = 1
        for stint in track.stints:
            playing[name][stint.first :] = stint.then
            playing[name][stint.first : stint.last] = stint.label or stint.then
    return StoryMotion(
        count,
        clips,
        {name: _prop_motion(plot, name, clips, count) for name in company.things},
        {name: track.present(frames) for name, track in plot.tracks.items()},
        marks,
        playing,
        tuple(_scheduled(schedule, plot, *each, first) for each in _with_ids(actions)),
        tuple(dict.fromkeys(plot.warnings)),
    )


def _block(
    story: Story, actions: list[StoryStep], company: StoryCast
) -> Work[tuple[StepSchedule, VerbBlocker]]:
    """Again until it holds, as some steps must know of later ones to be timed."""
    leads: dict[StoryStep, int] = {}
    flowing: set[StoryStep] = set()
    for number in range(PASSES):
        schedule, plot = (
            StepSchedule(actions, company.fps, leads),
            VerbBlocker(story, company, flowing),
        )
        for done in schedule.fill(plot):
            yield Progress("Blocking the story", 1 - (1 - done / 2) / 2**number)
        if any(step not in schedule.slots for action in actions for step in action.leaves()):
            break
        if (found := (schedule.measured_leads(), plot.flowing)) == (leads, flowing):
            break
        leads, flowing = found
    raise_faults(plot.faults)
    return schedule, plot


def _frame_count(story: Story, schedule: StepSchedule, plot: VerbBlocker) -> int:
    company = plot.company
    ends = {action: schedule.frame(action, "end") for action in schedule.actions}
    last = max(ends.values(), default=company.count(1)) + company.count(TAIL_S)
    if story.duration is not None:
        last = company.count(story.duration)
        for action in (action for action, end in ends.items() if end > last):
            plot.warn(action, f"'{action.do}' is not over when the story ends. Raise 'duration'.")
    if last > (MAX_STORY_S + TAIL_S) * company.fps or last * len(company.players) > MAX_POSES:
        raise UserError(
            f"{story.where()}: {plot.seconds(last)} with {len(company.players)} actors is too much "
            f"to stage: the most is {MAX_STORY_S:g} s, and {MAX_POSES} poses. Split the story."
        )
    return last + (story.duration is None)


def _with_ids(actions: list[StoryStep]) -> Iterator[tuple[StoryStep, str]]:
    counts, names = Counter[str](), {action.name for action in actions}
    for action in actions:
        counts[action.do] += 1
        numbered = f"{action.do}_{counts[action.do]}"
        while numbered in names:
            numbered += "_"
        yield action, action.name or numbered


def _scheduled(
    schedule: StepSchedule, plot: VerbBlocker, action: StoryStep, known_as: str, first: int
) -> ScheduledAction:
    names = action.indices if action.steps else schedule.slots[action].indices
    roles = [value for value in action.arguments.values() if plot.is_role(value)]
    return ScheduledAction(
        known_as,
        action.do,
        tuple(dict.fromkeys(roles)),
        first + schedule.began(action),
        first + schedule.frame(action, "end"),
        {name: first + schedule.frame(action, name) for name in names},
        action.where,
    )


class _Rehearsal:
    """Each stage is done for all before the next, since one's pose is another's target."""

    def __init__(self, plot: VerbBlocker, schedule: StepSchedule, count: int) -> None:
        self.plot, self.schedule, self.count = plot, schedule, count
        self.players, self.clips = plot.company.players, dict[str, Clip]()
        self._parts: dict[tuple[str, str], tuple[Array, float]] = {}

    def run(self) -> Work[dict[str, Clip]]:
        stages = (self._perform, self._look, self._lean, self._lock, self._reach)
        for number, work in enumerate(stages):
            self._parts.clear()
            for row, name in enumerate(self.players):
                yield Progress(
                    f"Animating {name}", (number + row / len(self.players)) / len(stages)
                )
                self.clips[name] = work(name)
        return self.clips

    def _perform(self, name: str) -> Clip:
        player, track = self.players[name], self.plot.tracks[name]
        clip = sequence_clips(name, player, track, self.count, self.plot.company.fps)
        for stint, limb, frame in self._contacts(name):
            top = self._top(stint.step.arguments["aim"], frame)
            if limb == "hips" and top > clip.root[frame, 2] + 0.15:
                later = track.stints[track.stints.index(stint) + 1 :]
                stop = next((s.last + 1 for s in later if s.then != stint.then), self.count)
                clip = pose_layers.on_seat(player, clip, range(stint.first, stop), frame, top)
        clip = pose_layers.with_gestures(player, track, pose_layers.with_landing_give(track, clip))
        return pose_layers.with_spins(track, clip)

    def _look(self, name: str) -> Clip:
        track, clip = self.plot.tracks[name], self.clips[name]
        if not track.looks:
            return clip
        eyes = self._part(name, "head")[0]

        def sight_of(target: Target) -> Array:
            points = self._part(target, "head")[0].copy()
            if not self.plot.is_role(target) and not _has_height(target):
                points[:, 2] = eyes[:, 2]
            return points

        return pose_layers.with_looks(self.players[name], track, clip, eyes, sight_of)

    def _lean(self, name: str) -> Clip:
        clip = self.clips[name]
        for _, blow in self._blows(name):
            clip = contact_ik.lean_to_contact(self.players[name], clip, blow)
        return clip

    def _lock(self, name: str) -> Clip:
        floor = self.plot.company.floor
        skeleton = self.players[name].skeleton
        return lock_clip(skeleton, self.clips[name], lambda points, _: floor.under(points))

    def _reach(self, name: str) -> Clip:
        player, clip = self.players[name], self.clips[name]
        for step, blow in self._blows(name):
            clip = contact_ik.reach_to_contact(player, clip, blow)
            if (gap := float(length(contact_ik.contact_error(player, clip, blow)))) > NOTICED_M:
                fix = "Keep the target still, or aim at a 'part' in reach."
                self.plot.warn(step, f"'{name}' misses by {gap:.2f} m. {fix}")
        return clip

    def _contacts(self, name: str) -> Iterator[tuple[ClipStrip, str, int]]:
        for stint in self.plot.tracks[name].stints:
            if stint.label and "aim" in stint.step.arguments:
                frame = self.schedule.slots[stint.step].indices[CONTACT]
                if frame <= min(stint.last, self.count - 1):
                    yield stint, self.players[name].limb(stint.label), frame

    def _blows(self, name: str) -> Iterator[tuple[StoryStep, contact_ik.BlowTarget]]:
        for stint, limb, frame in self._contacts(name):
            if limb != "hips" and self.players[name].skeleton.roles:
                given = stint.step.arguments
                middle, radius = self._part(given["aim"], given["part"])
                yield stint.step, contact_ik.BlowTarget(frame, limb, middle[frame], radius)

    def _part(self, target: Target, part: str) -> tuple[Array, float]:
        """The middle [frame, 3] and radius of a part of an actor, or of anything else."""
        if isinstance(target, str) and (player := self.players.get(target)):
            if (target, part) not in self._parts:
                posed = world_pose(player.skeleton, self.clips[target])
                self._parts[target, part] = player.part(part, *posed)
            return self._parts[target, part]
        if isinstance(target, str) and (thing := self.plot.company.things.get(target)):
            middle = _prop_motion(self.plot, target, self.clips, self.count)[0]
            return middle, float(thing.size[:2].min()) / 2
        return np.tile(self.plot.marks.point(target), (self.count, 1)), 0.0

    def _top(self, seat: Target, frame: int) -> float:
        thing = self.plot.company.things.get(seat) if isinstance(seat, str) else None
        return float(self.plot.point(seat, frame)[2] + (thing.size[2] if thing else 0))


def _has_height(target: Target) -> bool:
    return not isinstance(target, str) and len(target) == 3


def _prop_motion(
    plot: VerbBlocker, name: str, clips: Mapping[str, Clip], count: int
) -> tuple[Array, Array]:
    company, track, frames = plot.company, plot.tracks[name], np.arange(count)
    root, yaw, pitch = track.path(frames)
    turn = quaternions.from_euler(np.c_[pitch, 0 * pitch, yaw])
    middle = root + quaternions.rotate(turn, UP * company.things[name].size[2] / 2)
    free, present = middle.copy(), track.present(frames)
    for carry in (carry for carry in track.carries if carry.first < count):
        player, clip = company.players[str(carry.of)], clips[str(carry.of)]
        hand = player.tip(carry.limb, *world_pose(player.skeleton, clip))
        last = min(count - 1 if carry.last is None else carry.last, count - 1)
        share = smoothstep((frames - carry.first) / (PICK_UP_S * company.fps))
        if carry.first == 0 or not present[carry.first - 1]:
            share = np.ones(count)
        held = slice(carry.first, last + 1)
        middle[held] += (hand - middle)[held] * share[held, None]
        # The throw was planned from a guess at the hand.
        left = 1 - smoothstep((frames[last + 1 :] - last) / (PICK_UP_S * company.fps))
        passed_on = any(other.first == last for other in track.carries if other is not carry)
        gap = middle[last] - free[last]
        middle[last + 1 :] = free[last + 1 :] + np.outer(np.maximum(left, passed_on), gap)
    return middle, quaternions.multiply(turn, pose_layers.spin_rotations(track.spins, count))
