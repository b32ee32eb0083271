"""Finds the faults of any edit, by the measures that the director holds itself to."""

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
from ..shots.candidates import ShotCandidate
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
GLIMPSE_S = 0.3  # a subject may be lost for less than this
FLASH_S = 0.7  # and the same share of a 'min_shot_s' that is under a second
TOUCHING_M = 0.08
AROUND = np.r_[np.eye(3), -np.eye(3)]


@dataclass(frozen=True)
class Fault:
    """Frames are scene frames, both ends included."""

    kind: str  # one of KINDS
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
    """`seconds` is one of its frames on the screen."""
    if len(frames) < round(FLASH_S * min(settings.min_shot_s, 1) / seconds):
        span = frames[0], frames[-1]
        words = f"'{camera}' is on for only {len(frames) * seconds:.2f} s."
        yield Fault("flash", *span, camera, words, "Merge it into its neighbour.", "merge", span)


def check_set(
    points: Sequence[CheckedShot], solid: RayCaster, units: float, fps: float, settings: Settings
) -> list[Fault]:
    """The faults that a scene with no actors can have."""
    reach, faults = min(TOUCHING_M, 0.8 * settings.clearance_m), list[Fault]()
    for point in points:
        positions = point.camera.poses[..., 3] / units
        touching = solid.gaps(positions, reach) < reach
        struck, name = touching | _through(solid, positions), partial(_piece, solid, positions)
        faults += _Finder(point, fps, settings).struck(struck, name)
    return faults


def check_shots(
    points: Sequence[CheckedShot], tree: EventTree, sight: OcclusionQuery, settings: Settings
) -> Work[list[Fault]]:
    """`points` are in the timeline's order, with any replays after them."""
    looks, faults = [ShotView(point, tree, sight) for point in points], list[Fault]()
    for number, look in enumerate(looks):
        yield Progress("Checking the shots", number / len(looks))
        faults += _in_shot(look, settings)
    timeline = [look for look in looks if not look.point.replay]
    cuts = [(a, b) for a, b in pairwise(timeline) if a.frames[-1] + 1 == b.frames[0]]
    if cuts:
        beats = np.array([after.frames[0] for _, after in cuts])
        situations = Situations(tree, beats)
        for beat, (before, after) in enumerate(cuts):
            faults += _at_cut(before, after, situations, beat, settings)
    return faults


@dataclass(frozen=True)
class _Finder:
    """Makes the faults of one shot that shooting it again would mend."""

    point: CheckedShot
    fps: float
    settings: Settings

    def fault(self, kind: str, rows: range, words: str, by_hand: str) -> Fault:
        camera, settings = self.point.camera, self.settings
        frames = camera.frames
        span = frames[rows[0]], frames[rows[-1]]
        if self.point.replay:
            remedy = f"{by_hand}, or direct again with another seed."
            return Fault(kind, *span, camera.name, words, remedy, "", span)
        first, last = frames[0], frames[-1]
        if len(frames) > settings.max_shot_s * self.fps:  # most of a long take is worth keeping
            room = round(max(settings.min_shot_s, 1) * self.fps)
            first = span[0] - room if rows[0] >= 2 * room else first
            last = span[1] + room if len(frames) - rows.stop >= 2 * room else last
        remedy = f"{by_hand}, or shoot frames {first}-{last} again."
        return Fault(kind, *span, camera.name, words, remedy, "reshoot", (first, last))

    def struck(self, flags: Array, name: Callable[[int], str]) -> Iterator[Fault]:
        for run in runs(flags, round(0.5 * self.fps)):
            words = f"'{self.point.camera.name}' is in {_called(name(run.start))}."
            yield self.fault("geometry", run, words, "Move the camera clear")


def _called(name: str) -> str:
    return name if name in ("the set", "the crowd") else f"'{name}'"


def _piece(solid: RayCaster, positions: Array, row: int) -> str:
    return solid.owner(positions[row], positions[max(row - 1, 0)]) or "the set"


def _through(solid: RayCaster, positions: Array) -> Array:
    """[frame]: it has just passed through a surface. A camera that cuts by leaping has not."""
    steps = length(np.diff(positions, axis=0))
    travels = steps < 0.5 + 3 * np.maximum(np.r_[0, steps][:-1], np.r_[steps, 0][1:])
    result: Array = np.r_[False, travels & np.isfinite(solid.hits(positions[:-1], positions[1:]))]
    return result


def _in_shot(look: ShotView, settings: Settings) -> Iterator[Fault]:
    take, positions, rows = look.take, look.positions, np.arange(len(look.frames))
    finder, name = _Finder(look.point, take.rate, settings), look.point.camera.name
    reach = min(TOUCHING_M, 0.8 * settings.clearance_m)
    in_set = (take.solid.gaps(positions, reach) < reach) | _through(take.solid, positions)
    struck = in_set | (look.sight.room(look.frames, positions, reach) < reach)
    glimpse, states = min(take.count(GLIMPSE_S), len(rows)), _states(look, rows)
    subject = look.cast[0] if look.cast else -1
    who, around = take.actors[subject].name, dict[int, str]()
    for run in runs((states == "hidden") & ~struck, glimpse // 2, glimpse):
        hidden = [row for row in run if states[row] == "hidden"]
        blocker = look.blocker(row := hidden[len(hidden) // 2], subject)
        if _is_inside(take.solid, positions[row], blocker, take.reach):
            struck[run.start : run.stop], around[run.start] = True, blocker
        else:
            words = f"'{who}' is hidden from '{name}' by {_called(blocker)}."
            yield finder.fault("hidden", run, words, "Move the camera to see past it")

    def obstacle(row: int) -> str:
        if row in around or in_set[row]:
            return around.get(row) or _piece(take.solid, positions, row)
        frame, place = look.frames[row, None], positions[row, None]
        touched = (a for a in take.actors if distance_to_actor(a, frame, place, reach)[0] < reach)
        return next((actor.name for actor in touched if actor.present[frame[0]]), "the crowd")

    yield from finder.struck(struck, obstacle)
    for run in runs((states == "cropped") | (states == "out"), glimpse // 2, glimpse):
        out = states[run.start : run.stop] == "out"
        if out.any() and not look.known and (run.start == 0 or run.stop == len(rows)):
            continue  # an entrance or an exit
        what = "has the head cut off" if take.actors[subject].head else "is mostly cut off"
        words = f"'{who}' {'is out of the frame' if out.mean() > 0.5 else what} in '{name}'."
        yield finder.fault("cropped", run, words, "Aim the camera or widen its lens")


def _states(look: ShotView, rows: Array) -> Array:
    """[row]: how the subject shows, or 'seen' while the shot shows another who would do."""
    if not look.cast:
        return np.full(len(rows), "seen")
    states = look.states(look.cast[0], rows)
    for other in look.cast[1:]:
        if len(lost := rows[states != "seen"]):
            states[lost[look.states(other, lost) == "seen"]] = "seen"
    return states


def _is_inside(solid: RayCaster, place: Array, name: str, reach: float) -> bool:
    ends = place + 2 * reach * AROUND
    if not np.isfinite(solid.hits(np.tile(place, (len(ends), 1)), ends)).all():
        return False
    return sum(solid.owner(place, end) == name for end in ends) >= len(ends) - 1  # bar the floor


def _at_cut(
    before: ShotView, after: ShotView, situations: Situations, beat: int, settings: Settings
) -> Iterator[Fault]:
    if not (before.cast and after.cast):
        return
    take, rushes = after.take, []
    for look, row in ((before, np.array([-1])), (after, np.array([0]))):
        if look.states(look.cast[0], row)[0] in ("out", "gone"):
            return
        sights = look.axes[row, 2] / look.view[row].max()
        sizes, none = look.size(take.actors[look.cast[0]], row), np.zeros(1)
        cast = (look.cast[0],)
        rush = ShotCandidate(
            Setup(""), cast, beat, look.positions[row], sights, sizes, none, none[:0]
        )
        rush.kept = look.point.camera
        rushes.append(rush)
    _, jumps, crosses = judge_cut(rushes[0], rushes[1], beat, situations)
    finder, cut = _Finder(after.point, take.rate, settings), range(1)
    words = f"The cut from '{before.point.camera.name}' to '{after.point.camera.name}'"
    first, second = (take.actors[look.cast[0]].name for look in (before, after))
    if jumps and not _seamless(*rushes):
        words += f" shows '{first}' from much the same angle, at much the same size."
        yield finder.fault("jump_cut", cut, words, "Go 30 degrees round, or change the size")
    elif crosses:
        if first == second:
            second = take.actors[situations.across[beat, before.cast[0]]].name
        words += f" crosses the line between '{first}' and '{second}'."
        yield finder.fault("crossed_line", cut, words, "Move the camera to their other side")


def _seamless(before: ShotCandidate, after: ShotCandidate) -> bool:
    """One camera takes over where the other left off, so nobody sees a cut."""
    return bool(
        length(after.positions - before.positions)[0] < 0.05
        and degrees_between(before.sights, after.sights)[0] < 1
        and abs(np.log(length(after.sights) / length(before.sights))[0]) < 0.02
    )
