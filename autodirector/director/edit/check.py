"""Check: finds the faults of any edit, with the director's visibility and continuity tests."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array, degrees_between, length, runs
from ...model.geometry import RayCaster
from ...model.settings import Settings
from ...model.shots import Setup
from ...spatial.occlusion import OcclusionQuery, distance_to_actor
from ..events.event_tree import EventTree
from ..events.situations import Situations
from ..scoring.review import COLLISION_CLEARANCES
from ..shots.candidates import ScreenState, ShotCandidate
from .continuity import judge_cut
from .shot_view import CheckedShot, ShotView

FAULT_KINDS = {
    "hidden": "Hidden subject",
    "cropped": "Cropped subject",
    "geometry": "Camera in geometry",
    "jump_cut": "Jump cut",
    "crossed_line": "Crossed line",
    "flash": "Flash shot",
    "orphan": "Orphan marker",
    "stale_crowd": "Crowd out of date",
    "stale_film": "Film out of date",
}
MIN_LOST_S = 0.3  # a subject may be lost for less than this
FLASH_S = 0.7  # and the same share of a 'min_shot_s' that is under a second
TOUCHING_M, SAME_COLLISION_S = 0.08, 0.5
LEAP_M, LEAP_STEPS = 0.5, 3  # a step longer than this plus so many of its neighbours is a cut
SEAMLESS_M, SEAMLESS_DEG, SEAMLESS_ZOOM_LN = 0.05, 1, 0.02
AROUND = np.r_[np.eye(3), -np.eye(3)]


@dataclass(frozen=True)
class Fault:
    """Frames are scene frames, both ends included."""

    kind: str  # one of FAULT_KINDS
    start: int
    end: int
    camera: str  # of an orphan, the marker's name; of a crowd, the group's
    words: str
    remedy: str
    fix: str  # "reshoot", "merge", "remove_marker", "populate", or "" if there is none
    fix_frames: tuple[int, int]

    @property
    def frames(self) -> str:
        return f"{self.start}" + f"-{self.end}" * (self.end != self.start)


def check_flash(camera: str, frames: range, seconds: float, settings: Settings) -> Iterator[Fault]:
    """A fault if the shot is too short to read. `seconds` is the screen time of one frame."""
    if len(frames) < round(FLASH_S * min(settings.min_shot_s, 1) / seconds):
        span = frames[0], frames[-1]
        words = f"'{camera}' is on for only {len(frames) * seconds:.2f} s."
        yield Fault("flash", *span, camera, words, "Merge it into its neighbour.", "merge", span)


def check_set(
    shots: Sequence[CheckedShot], solid: RayCaster, units: float, fps: float, settings: Settings
) -> list[Fault]:
    """The faults that need no actors: cameras inside or passing through the set."""
    reach, faults = _touching_m(settings), list[Fault]()
    for shot in shots:
        positions = shot.camera.poses[..., 3] / units
        touching = solid.gaps(positions, reach) < reach
        collides = touching | _passes_through(solid, positions)
        name = partial(_set_object, solid, positions)
        faults += _FaultMaker(shot, fps, settings).collides(collides, name)
    return faults


def check_shots(
    shots: Sequence[CheckedShot], tree: EventTree, occlusion: OcclusionQuery, settings: Settings
) -> Work[list[Fault]]:
    """`shots` are in the timeline's order, with any replays after them."""
    views, faults = [ShotView(shot, tree, occlusion) for shot in shots], list[Fault]()
    for number, view in enumerate(views):
        yield Progress("Checking the shots", number / len(views))
        faults += _shot_faults(view, settings)
    timeline = [view for view in views if not view.shot.replay]
    cuts = [(a, b) for a, b in pairwise(timeline) if a.frames[-1] + 1 == b.frames[0]]
    if cuts:
        situations = Situations(tree, np.array([after.frames[0] for _, after in cuts]))
        for cut, (before, after) in enumerate(cuts):
            faults += _cut_faults(before, after, situations, cut, settings)
    return faults


@dataclass(frozen=True)
class _FaultMaker:
    """Makes the faults of one shot, with the frames that would have to be shot again."""

    shot: CheckedShot
    fps: float
    settings: Settings

    def fault(self, kind: str, rows: range, words: str, by_hand: str) -> Fault:
        camera, settings = self.shot.camera, self.settings
        frames = camera.frames
        span = frames[rows[0]], frames[rows[-1]]
        if self.shot.replay:
            remedy = f"{by_hand}, or direct again with another seed."
            return Fault(kind, *span, camera.name, words, remedy, "", span)
        first, last = frames[0], frames[-1]
        if len(frames) > settings.max_shot_s * self.fps:  # most of a long shot is worth keeping
            room = round(max(settings.min_shot_s, 1) * self.fps)
            first = span[0] - room if rows[0] >= 2 * room else first
            last = span[1] + room if len(frames) - rows.stop >= 2 * room else last
        remedy = f"{by_hand}, or shoot frames {first}-{last} again."
        return Fault(kind, *span, camera.name, words, remedy, "reshoot", (first, last))

    def collides(self, flags: Array, name: Callable[[int], str]) -> Iterator[Fault]:
        for run in runs(flags, round(SAME_COLLISION_S * self.fps)):
            words = f"'{self.shot.camera.name}' is in {_quoted(name(run.start))}."
            yield self.fault("geometry", run, words, "Move the camera clear")


def _touching_m(settings: Settings) -> float:
    return min(TOUCHING_M, COLLISION_CLEARANCES * settings.clearance_m)


def _quoted(name: str) -> str:
    return name if name in ("the set", "the crowd") else f"'{name}'"


def _set_object(solid: RayCaster, positions: Array, row: int) -> str:
    return solid.owner(positions[row], positions[max(row - 1, 0)]) or "the set"


def _passes_through(solid: RayCaster, positions: Array) -> Array:
    """[frame]: whether the camera has just moved through a surface. A leap does not count."""
    steps = length(np.diff(positions, axis=0))
    travels = steps < LEAP_M + LEAP_STEPS * np.maximum(np.r_[0, steps][:-1], np.r_[steps, 0][1:])
    result: Array = np.r_[False, travels & solid.cast(positions[:-1], positions[1:]).blocked]
    return result


def _shot_faults(view: ShotView, settings: Settings) -> Iterator[Fault]:
    world, positions, rows = view.world, view.poses.positions, np.arange(len(view.frames))
    maker, name = _FaultMaker(view.shot, world.rate, settings), view.shot.camera.name
    reach = _touching_m(settings)
    in_set = (world.solid.gaps(positions, reach) < reach) | _passes_through(world.solid, positions)
    collides = in_set | (view.occlusion.clearance(view.frames, positions, reach) < reach)
    min_lost, states = min(world.count(MIN_LOST_S), len(rows)), _states(view, rows)
    subject = view.cast[0] if view.cast else -1
    who, around = world.actors[subject].name, dict[int, str]()
    for run in runs((states == "hidden") & ~collides, min_lost // 2, min_lost):
        hidden = [row for row in run if states[row] == "hidden"]
        blocker = view.sight_lines(subject, rows[row := hidden[len(hidden) // 2], None]).occluder(0)
        if _is_inside(world.solid, positions[row], blocker, world.reach):
            collides[run.start : run.stop], around[run.start] = True, blocker
        else:
            words = f"'{who}' is hidden from '{name}' by {_quoted(blocker)}."
            yield maker.fault("hidden", run, words, "Move the camera to see past it")

    def obstacle(row: int) -> str:
        if row in around or in_set[row]:
            return around.get(row) or _set_object(world.solid, positions, row)
        frame, place = view.frames[row, None], positions[row, None]
        touched = (a for a in world.actors if distance_to_actor(a, frame, place, reach)[0] < reach)
        return next((actor.name for actor in touched if actor.present[frame[0]]), "the crowd")

    yield from maker.collides(collides, obstacle)
    for run in runs((states == "cropped") | (states == "out"), min_lost // 2, min_lost):
        out = states[run.start : run.stop] == "out"
        if out.any() and not view.known and (run.start == 0 or run.stop == len(rows)):
            continue  # an entrance or an exit
        what = "has the head cut off" if world.actors[subject].head else "is mostly cut off"
        words = f"'{who}' {'is out of the frame' if out.mean() > 0.5 else what} in '{name}'."
        yield maker.fault("cropped", run, words, "Aim the camera or widen its lens")


def _states(view: ShotView, rows: Array) -> Array:
    """[row]: how the subject shows, or 'seen' while the shot shows another who would do."""
    if not view.cast:
        return np.full(len(rows), "seen")
    states = view.states(view.cast[0], rows)
    for other in view.cast[1:]:
        if len(lost := rows[states != "seen"]):
            states[lost[view.states(other, lost) == "seen"]] = "seen"
    return states


def _is_inside(solid: RayCaster, place: Array, name: str, reach: float) -> bool:
    """Whether a point is enclosed by the named object, by rays along the six axes."""
    ends = place + 2 * reach * AROUND
    if not solid.cast(np.tile(place, (len(ends), 1)), ends).blocked.all():
        return False
    return sum(solid.owner(place, end) == name for end in ends) >= len(ends) - 1  # bar the floor


def _cut_faults(
    before: ShotView, after: ShotView, situations: Situations, cut: int, settings: Settings
) -> Iterator[Fault]:
    if not (before.cast and after.cast):
        return
    world, candidates = after.world, []
    for view, row in ((before, np.array([-1])), (after, np.array([0]))):
        if view.states(view.cast[0], row)[0] in ("out", "gone"):
            return
        screen = ScreenState.of(view.poses[row], view.tree.motions[view.cast[0]], view.frames[row])
        cast, camera = (view.cast[0],), view.shot.camera
        candidates.append(ShotCandidate(Setup(""), cast, first=cut, screen=screen, kept=camera))
    _, jumps, crosses = judge_cut(candidates[0], candidates[1], cut, situations)
    maker, opening = _FaultMaker(after.shot, world.rate, settings), range(1)
    words = f"The cut from '{before.shot.camera.name}' to '{after.shot.camera.name}'"
    first, second = (world.actors[view.cast[0]].name for view in (before, after))
    if jumps and not _seamless(candidates[0].screen, candidates[1].screen):
        words += f" shows '{first}' from much the same angle, at much the same size."
        yield maker.fault("jump_cut", opening, words, "Go 30 degrees round, or change the size")
    elif crosses:
        if first == second:
            second = world.actors[situations.across[cut, before.cast[0]]].name
        words += f" crosses the line between '{first}' and '{second}'."
        yield maker.fault("crossed_line", opening, words, "Move the camera to their other side")


def _seamless(before: ScreenState, after: ScreenState) -> bool:
    """Whether one camera takes over where the other left off, so that no cut shows."""
    return bool(
        length(after.positions - before.positions)[0] < SEAMLESS_M
        and degrees_between(before.forwards, after.forwards)[0] < SEAMLESS_DEG
        and abs(np.log(length(after.forwards) / length(before.forwards))[0]) < SEAMLESS_ZOOM_LN
    )
