"""Check: words the faults of any edit, from the camera evaluator's terms and the cuts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import degrees_between, length, runs
from ...model.geometry import RayCaster
from ...model.played_shot import PlayedShot
from ...model.settings import Settings
from ...model.shots import Setup
from ...spatial.occlusion import OcclusionQuery
from ..action.action_map import ActionMap
from ..events.event_tree import EventTree
from ..events.idiom_facts import Situations
from ..hiding.breaches import early_showings, late_reveals
from ..scoring.evaluator import CameraEvaluator, Obstacle
from ..scoring.term_costs import TermCosts
from ..shots.candidates import ScreenState, ShotCandidate
from ..shots.plan.constraints import PlanTargets
from ..shots.plan.notes import unmet_notes
from .checked_shot import CheckedShot, ShotView
from .continuity import judge_cut
from .missed_action import missed_runs
from .picture_faults import picture_faults

FAULT_KINDS = {
    "hidden": "Hidden subject",
    "cropped": "Cropped subject",
    "missed_action": "Missed action",
    "shown_too_soon": "Shown too soon",
    "not_revealed": "Not revealed",
    "cut_in_take": "Cut in the take",
    "dark_face": "Dark face",
    "lost_outline": "Lost outline",
    "set_edge": "Edge of the set",
    "unmet_note": "Note not met",
    "geometry": "Camera in geometry",
    "jump_cut": "Jump cut",
    "crossed_line": "Crossed line",
    "flash": "Flash shot",
    "orphan": "Orphan marker",
    "stale_crowd": "Crowd out of date",
    "stale_film": "Film out of date",
    "stale_stand_in": "Stand-in out of date",
}
# What is wrong with the picture of a subject, and how to mend it by hand.
PICTURE_WORDS = {
    "dark_face": (
        "The face of '{subject}' is in the dark in '{camera}'.",
        "Go round to the lit side",
    ),
    "lost_outline": (
        "'{subject}' melts into the background in '{camera}'.",
        "Find another background",
    ),
    "set_edge": ("'{camera}' sees past the edge of the set.", "Turn the camera toward the set"),
}
FLASH_S = 0.7  # and the same share of a 'min_shot_s' that is under a second
SAME_COLLISION_S = 0.5
SEAMLESS_M, SEAMLESS_DEG, SEAMLESS_ZOOM_LN = 0.05, 1, 0.02


@dataclass(frozen=True)
class Fault:
    """Frames are scene frames, both ends included."""

    kind: str  # one of FAULT_KINDS
    start: int
    end: int
    camera: str  # of an orphan, the marker's name; of a crowd, the group's
    words: str
    remedy: str
    fix: str  # "reshoot", "refit", "merge", "remove_marker", "populate", "refresh", or ""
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


def check_one_take(timeline: Sequence[PlayedShot]) -> Iterator[Fault]:
    """A fault for each cut, except to or from a shot that was written or changed on purpose."""
    for before, after in pairwise(timeline):
        if not any(each.planned and each.planned.written for each in (before, after)):
            name, span = after.camera.name, (after.start, after.start)
            words = f"The film is to be one take, but cuts from '{before.camera.name}' to '{name}'."
            remedy = "Unlock both shots and direct again, or turn One Take off."
            yield Fault("cut_in_take", *span, name, words, remedy, "", span)


def check_set(
    shots: Sequence[CheckedShot], solid: RayCaster, units: float, fps: float, settings: Settings
) -> list[Fault]:
    """The faults that need no actors: cameras inside or passing through the set."""
    faults: list[Fault] = []
    for shot in shots:
        scored = CameraEvaluator.score_in_set(solid, shot.camera.poses[..., 3] / units, settings)
        faults += _FaultMaker(shot, fps, settings).collides(*scored)
    return faults


def check_shots(
    shots: Sequence[CheckedShot], tree: EventTree, occlusion: OcclusionQuery, settings: Settings
) -> Work[list[Fault]]:
    """`shots` are in the timeline's order, with any replays after them."""
    views, faults = [ShotView(shot, tree, occlusion) for shot in shots], list[Fault]()
    timeline = [view for view in views if not view.shot.replay]
    cuts = [(a, b) for a, b in pairwise(timeline) if a.frames[-1] + 1 == b.frames[0]]
    situations = Situations(tree, np.array([after.frames[0] for _, after in cuts] or [0]))
    evaluator, action = CameraEvaluator(situations, occlusion, settings), ActionMap(tree)
    for number, view in enumerate(views):
        yield Progress("Checking the shots", number / len(views))
        faults += (own := list(_shot_faults(view, evaluator)))
        maker = _FaultMaker(view.shot, view.world.rate, settings)
        for rows, what in () if view.shot.replay else missed_runs(view, action):
            words = f"'{view.shot.camera.name}' misses {what}."
            missed = maker.fault("missed_action", rows, words, "Aim the camera at it")
            if not any(each.start <= missed.end and missed.start <= each.end for each in own):
                faults.append(missed)
        faults += _picture_faults(view, evaluator, maker)
        faults += _note_faults(view)
    faults += _hiding_faults(views, occlusion, settings)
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
        # Most of a long shot is worth keeping, but to shoot a part of a take again would cut it.
        if len(frames) > settings.max_shot_s * self.fps and not self.shot.passages:
            room = round(max(settings.min_shot_s, 1) * self.fps)
            first = span[0] - room if rows[0] >= 2 * room else first
            last = span[1] + room if len(frames) - rows.stop >= 2 * room else last
        remedy = f"{by_hand}, or shoot frames {first}-{last} again."
        return Fault(kind, *span, camera.name, words, remedy, "reshoot", (first, last))

    def collides(self, costs: TermCosts, name: Obstacle) -> Iterator[Fault]:
        for run in runs(costs["in_geometry"] > 0, round(SAME_COLLISION_S * self.fps)):
            words = f"'{self.shot.camera.name}' is in {_quoted(name(run.start))}."
            yield self.fault("geometry", run, words, "Move the camera clear")


def _shifted(rows: range, by: int) -> range:
    return range(rows.start + by, rows.stop + by)


def _quoted(name: str) -> str:
    return name if name in ("the set", "the crowd") else f"'{name}'"


def _shot_faults(view: ShotView, evaluator: CameraEvaluator) -> Iterator[Fault]:
    maker, name = _FaultMaker(view.shot, view.world.rate, evaluator.settings), view.shot.camera.name
    cast = [view.sight_lines(index) for index in view.cast]
    costs, obstacle = evaluator.score_frames(view.frames, view.poses.positions, cast)
    if not cast or view.shot.about_the_action or view.shot.passages:
        yield from maker.collides(costs, obstacle)
        for part in view.passages():
            for each in (e for e in _shot_faults(part, evaluator) if e.kind != "geometry"):
                rows = _shifted(range(each.start, each.end + 1), -view.shot.camera.frames.start)
                yield maker.fault(each.kind, rows, each.words, "Move the camera's keys")
        return
    lines, actor, cropped = cast[0], cast[0].motion.actor, costs["cropped"] > 0
    for run, _, occluder in lines.hidden_runs(costs["hidden"] > 0, costs["in_geometry"] > 0):
        words = f"'{actor.name}' is hidden from '{name}' by {_quoted(occluder)}."
        yield maker.fault("hidden", run, words, "Move the camera to see past it")
    yield from maker.collides(costs, obstacle)
    for run in lines.lost_runs(cropped):
        out = cropped[run] & ~lines.in_frame[run].any(axis=1)
        if out.any() and not view.known and (run.start == 0 or run.stop == len(cropped)):
            continue  # an entrance or an exit
        what = "has the head cut off" if actor.head else "is mostly cut off"
        words = f"'{actor.name}' {'is out of the frame' if out.mean() > 0.5 else what} in '{name}'."
        yield maker.fault("cropped", run, words, "Aim the camera or widen its lens")


def _picture_faults(
    view: ShotView, evaluator: CameraEvaluator, maker: _FaultMaker
) -> Iterator[Fault]:
    for part in view.passages() if view.shot.passages else (view,):
        for kind, rows in picture_faults(part, evaluator.look):
            words, by_hand = PICTURE_WORDS[kind]
            subject, shift = view.world.actors[part.cast[0]].name, part.frames[0] - view.frames[0]
            words = words.format(subject=subject, camera=view.shot.camera.name)
            yield maker.fault(kind, _shifted(rows, int(shift)), words, by_hand)


def _hiding_faults(
    views: Sequence[ShotView], occlusion: OcclusionQuery, settings: Settings
) -> Iterator[Fault]:
    fps, timeline = occlusion.world.rate, [view for view in views if not view.shot.replay]
    for view in views:
        for name, rows in early_showings(occlusion, (view.frames, view.poses)):
            words = f"'{name}' is to be hidden, but '{view.shot.camera.name}' shows it."
            maker = _FaultMaker(view.shot, fps, settings)
            yield maker.fault("shown_too_soon", rows, words, "Turn the camera away")
    for name, number, rows in late_reveals(occlusion, [(v.frames, v.poses) for v in timeline]):
        maker = _FaultMaker(timeline[number].shot, fps, settings)
        words = f"'{name}' is no longer hidden, but '{maker.shot.camera.name}' does not reveal it."
        yield maker.fault("not_revealed", rows, words, "Aim the camera at it")


def _note_faults(view: ShotView) -> Iterator[Fault]:
    if not (timed := view.shot.written):
        return
    camera, targets = view.shot.camera, PlanTargets(view.tree.motions, {})
    span, fix = (camera.frames[0], camera.frames[-1]), "" if view.shot.replay else "refit"
    for note in unmet_notes(timed, targets, next(iter(view.shot.subjects), None), view.poses):
        words = f"'{camera.name}' does not meet its note: {note.words}."
        remedy = f"Solve the shot again, or change its '{note.key}'."
        yield Fault("unmet_note", *span, camera.name, words, remedy, fix, span)


def _cut_faults(
    before: ShotView, after: ShotView, situations: Situations, cut: int, settings: Settings
) -> Iterator[Fault]:
    if not (before.cast and after.cast):
        return
    world, candidates = after.world, []
    for view, row in ((before, np.array([-1])), (after, np.array([0]))):
        if view.sight_lines(view.cast[0])[row].states()[0] in ("out", "gone"):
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
