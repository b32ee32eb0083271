"""Shoots a travelling shot: plans its path, keys it, and reviews every frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.progress import Work, scale_progress
from ...maths.arrays import Array, bearing, length, runs, wrap_angle
from ...maths.filters import derivative, smooth
from ...maths.keyframes import BezierKeys, fit_keys
from ...maths.projection import half_view
from ...maths.random_streams import random_stream
from ...model.shots import HANDOVER_S, CameraPath, Passage, Setup, Shot
from ..camera.bake import FOCUS_ERROR, MIN_FOCUS_M, clip_end_m, shake_radians
from ..camera.poses import CameraPoses
from ..camera.rails import ActionRail
from ..camera.shot_sizes import measured_size
from ..camera.stepping import step_with
from ..hiding.exposure import exposure
from ..scoring.camera_collisions import find_collisions
from ..scoring.evaluator import CameraEvaluator
from ..scoring.story_terms import MOMENT_REACH_S
from ..scoring.term_costs import as_scores
from ..scoring.visibility import LENIENT, SightLines
from ..shots.candidates import ScreenState, ShotCandidate
from ..shots.reasons import main_events, reason, tree_as_text
from .attention import Attention, Stint
from .leads import NOBODY
from .polish import Polisher
from .route import find_route
from .scorer import TakeScorer

SETUP = Setup("one_take", "full", moves=("track",))
LENS_SENSORS, FSTOP = 0.8, 5.6  # a wide lens, as it shakes least and can stay close
ATTEMPTS = 3  # routes, for as long as each runs into something
LOCATION_ERROR_REACHES, MAX_LOCATION_ERROR_M, AIM_ERROR = (
    0.002,
    0.01,
    0.004,
)  # the last in half frames
KEY_CHUNK_S, FOCUS_PULL_S = 8.0, 0.3
MAX_TOLD, MAX_NAMED, MIN_MOMENT_SHARE = 4, 5, 0.5


@dataclass(frozen=True, eq=False)
class Take:
    """A finished travelling shot, which the edit uses whole."""

    shot: Shot
    candidate: ShotCandidate
    warnings: list[str]
    exposed: int  # the number of frames on which it shows a hidden actor


def fill_with_takes(
    evaluator: CameraEvaluator, fixed: Sequence[ShotCandidate], warnings: list[str]
) -> Work[dict[ShotCandidate, Take]]:
    """One take for each stretch that the `fixed` shots leave. Warns of each that breaks it."""
    cut_frames, shown = evaluator.situations.cut_frames, evaluator.situations.world.frames
    free, takes = np.ones(len(cut_frames) - 1, bool), {}
    for each in fixed:
        free[each.first : each.last] = False
    for each in fixed:
        if each.kept and each.last - each.first < len(free):
            warnings.append(
                f"The film is not one take, as '{each.kept.name}' is kept on frames "
                f"{each.kept.frames[0]}-{each.kept.frames[-1]}. Unlock it, or remove its marker."
            )
    if written := sorted({(each.first, each.last) for each in fixed if each.written}):
        spans = (f"{shown[cut_frames[a]]}-{shown[cut_frames[b] - 1]}" for a, b in written)
        warnings.append(
            f"The film is not one take, as the plan has shots on frames {', '.join(spans)}."
        )
    for run in runs(free):
        frames = range(cut_frames[run.start], cut_frames[run.stop])
        shooting = shoot_take(evaluator, frames)
        take = yield from scale_progress(
            shooting, frames.start / len(shown), frames.stop / len(shown)
        )
        takes[take.candidate] = take
    return takes


def shoot_take(evaluator: CameraEvaluator, frames: range, number: int = 1) -> Work[Take]:
    """One continuous shot of these frames. Each `number` gives another."""
    settings, world = evaluator.settings, evaluator.situations.world
    wanted = LENS_SENSORS * settings.sensor_mm
    lens_mm = float(min(settings.lenses_mm, key=lambda lens: abs(np.log(lens / wanted))))
    attention = Attention(evaluator, frames, half_view(lens_mm, settings.sensor_mm, world.aspect))
    scorer, tried = TakeScorer(evaluator, attention), list[_Operator]()
    while len(tried) < ATTEMPTS and (not tried or tried[-1].faults().any()):
        random = random_stream(settings.seed, "one take", number, len(tried))
        done = 1 - 0.1 ** len(tried)
        ends = done + (1 - done) * np.array((0, 0.4, 0.85, 0.9))
        route = yield from scale_progress(find_route(scorer, random), ends[0], ends[1])
        polisher = Polisher(scorer, route, random)
        yield from scale_progress(polisher.polish(), ends[1], ends[2])
        tried.append(operator := _Operator(scorer, polisher, lens_mm))
        yield from scale_progress(polisher.mend(operator.faults), ends[2], ends[3])
    return min(tried, key=lambda each: (each.collisions().sum(), each.faults().sum())).take()


class _Operator:
    """Keys and reviews a polisher's path."""

    def __init__(self, scorer: TakeScorer, polisher: Polisher, lens_mm: float) -> None:
        self._scorer, self._polisher, self._lens_mm = scorer, polisher, lens_mm
        self._attention, self._world = scorer.attention, scorer.world
        evaluator, self._frames = scorer.evaluator, np.array(scorer.attention.frames)
        self._settings, self._occlusion = evaluator.settings, evaluator.occlusion
        self._situations, self._tree = evaluator.situations, evaluator.situations.tree
        self._stints = [each for each in self._attention.stints if each.lead != NOBODY]

    def collisions(self, positions: Array | None = None) -> Array:
        """[row]"""
        positions = self._polisher.path[:, :3] if positions is None else positions
        gaps, room = partial(self._occlusion.clearance, self._frames), self._settings.clearance_m
        return find_collisions(self._world.solid, gaps, positions, room, lenient=False)

    def faults(self) -> Array:
        """[row]: whether it touches something, or shows a hidden actor."""
        path, view = self._polisher.path, self._attention.view
        poses = CameraPoses.aimed(
            path[:, :3], self._polisher.angles(path, self._polisher.rows), view
        )
        result: Array = self.collisions() | (exposure(self._occlusion, poses, self._frames) > 0)
        return result

    def take(self) -> Take:
        world, frames, path = self._world, self._frames, self._keyed()
        shown = frames + world.frames.start
        angles = path.aim.at(shown)
        poses = CameraPoses.aimed(path.location.at(shown), angles, self._attention.view)
        cast = self._cast(poses)
        rail = ActionRail(frames, poses.positions, angles, self._lens_mm, "track", follows=True)
        candidate = ShotCandidate(SETUP, cast, idiom=SETUP.name, written=True, rail=rail)
        shot = Shot(int(shown[0]), int(shown[-1]), (), "long", "The set, with nobody in it")
        shot = replace(shot, idiom=SETUP.name, setup=SETUP.name, move="track", path=path)
        shot = replace(shot, lens_mm=self._lens_mm, scores=self._scores())
        shot = replace(shot, passages=tuple(map(self._passage, self._attention.stints)))
        cut_frames, lead = (
            self._situations.cut_frames,
            self._tree.motions[cast[0]] if cast else None,
        )
        first, last = cut_frames.searchsorted((frames[0], frames[-1] + 1)).tolist()
        rows = (cut_frames[first : last + 1] - frames[0]).clip(0, len(frames) - 1)
        screen = ScreenState.of(poses[rows], lead, frames[rows])
        candidate = replace(candidate, first=first, screen=screen, costs=np.zeros(last - first))
        if lead:
            middle, span = len(frames) // 2, (int(frames[0]), int(frames[-1]) + 1)
            toward = poses.positions[middle] - lead.actor.core[frames[middle]]
            swing = wrap_angle(bearing(toward) - lead.actor.facing[frames[middle]])
            direction, angle = np.degrees([swing, -angles[middle, 1]]).round(1).tolist()
            own = np.concatenate([self._rows(s) for s in self._stints if s.lead == lead.index])
            shot = replace(
                shot,
                subjects=tuple(self._tree.names[each] for each in cast),
                size=measured_size([lead], frames[own], poses[own]),
                reason=self._reason(shot.passages),
                tree=tree_as_text(self._tree, cast, main_events(self._tree, cast, *span), *span),
                direction_deg=direction,
                angle_deg=angle,
                path=step_with(path, lead.actor, world),
                action=not any(stint.is_figure for stint in self._stints),
            )
        exposed = int(np.count_nonzero(exposure(self._occlusion, poses, frames)))
        return Take(shot, candidate, self._warnings(poses), exposed)

    def _rows(self, stint: Stint) -> Array:
        rows: Array = np.array(stint.turn.frames) - self._attention.frames.start
        return rows

    def _keyed(self) -> CameraPath:
        polisher, attention, world = self._polisher, self._attention, self._world
        positions, angles = polisher.path[:, :3], polisher.angles(polisher.path, polisher.rows)
        on = attention.anchors.copy()
        for stint in self._stints:
            frames = np.array(stint.turn.frames)
            eyes, targets = world.actors[stint.lead].eye, stint.targets[frames - stint.span.start]
            on[self._rows(stint)] = eyes[frames] if stint.is_figure else targets
        depths = np.maximum(length(on - positions), MIN_FOCUS_M)
        ahead = CameraPoses.aimed(positions, angles, attention.view).screen(on[:, None])[1][:, 0]
        depths = smooth(np.maximum(ahead, depths / 2)[:, None], FOCUS_PULL_S * world.rate)
        error = min(LOCATION_ERROR_REACHES * attention.reaches.min(), MAX_LOCATION_ERROR_M)
        return CameraPath(
            self._keys(positions, error),
            self._keys(angles, AIM_ERROR * attention.view.min()),
            self._keys(depths, FOCUS_ERROR * float(depths.min())),
            self._lens_mm,
            FSTOP,
            shake_radians(self._settings.handheld, attention.view),
            clip_end_m(world, depths.max()),
        )

    def _keys(self, values: Array, tolerance: float) -> BezierKeys:
        """`fit_keys`, a few seconds at a time, since its work grows faster than the length."""
        first, handle = self._world.frames[self._frames[0]], self._settings.handle_frames
        chunk, slopes = self._world.count(KEY_CHUNK_S), derivative(values, 1)
        rows = {0, len(values) - 1}
        for start in range(0, len(values) - 1, chunk):
            part = values[start : start + chunk + 1]
            rows.update(
                (start + fit_keys(0, part, tolerance, 1).frames.clip(0, len(part) - 1)).tolist()
            )
        keyed = np.array([0, *sorted(rows), len(values) - 1])
        beyond = np.r_[-handle, np.zeros(len(rows), int), handle]  # it carries straight on
        places = values[keyed] + beyond[:, None] * slopes[keyed]
        return BezierKeys(first + keyed + beyond, places, slopes[keyed])

    def _lines(self, actor: int, poses: CameraPoses, rows: Array) -> SightLines:
        motion = self._tree.motions[actor]
        return SightLines(self._occlusion, motion, self._frames[rows], poses[rows], LENIENT)

    def _cast(self, poses: CameraPoses) -> tuple[int, ...]:
        """Those it follows. The first is the one that is most in sight."""
        leads, rows = dict.fromkeys(each.lead for each in self._stints), self._polisher.samples
        return tuple(sorted(leads, key=lambda a: -self._lines(a, poses, rows).visible().sum()))[
            :MAX_NAMED
        ]

    def _passage(self, stint: Stint) -> Passage:
        tree, frames, shown = self._tree, stint.turn.frames, self._world.frames
        if stint.lead == NOBODY:
            return Passage(shown[frames[0]], shown[frames[-1]], "", "The set")
        events = main_events(tree, (stint.lead,), frames.start, frames.stop)
        words = reason(tree, (stint.lead,), events, frames.start, frames.stop)
        name = "" if self._world.actors[stint.lead].extra else tree.names[stint.lead]
        return Passage(shown[frames[0]], shown[frames[-1]], name, words)

    def _reason(self, passages: tuple[Passage, ...]) -> str:
        told = list(dict.fromkeys(each.reason for each in passages))
        return f"In one take: {'; '.join(told[:MAX_TOLD])}" + "; and more" * (len(told) > MAX_TOLD)

    def _scores(self) -> dict[str, float]:
        polisher, sums = self._polisher, dict[str, Array]()
        paths, rows, samples = polisher.path[None], polisher.rows, polisher.samples
        angles = polisher.angles(paths, rows)
        for some, costs in self._scorer.places(
            paths[:, samples, :3], angles[:, samples], samples, True
        ):
            for name, each in costs.items():
                sums[name] = sums.get(name, 0) + each.mean() * len(some) / len(samples)
        moving = polisher.motion(paths, angles, rows)
        return as_scores((*sums.items(), *((name, each.mean()) for name, each in moving.items())))

    def _warnings(self, poses: CameraPoses) -> list[str]:
        """Where it touches something, loses a figure, or is not there for a key moment."""
        world, frames, found = self._world, self._frames, list[tuple[Array, str]]()
        for run in runs(self.collisions(poses.positions), world.count(1)):
            place = poses.positions[run.start]
            name = self._occlusion.blocker(int(frames[run.start]), place, place, NOBODY)
            found.append((np.array(run), f"the take finds no way clear of '{name}'"))
        for stint in (each for each in self._stints if each.is_figure):
            rows, pan = self._rows(stint), world.count(HANDOVER_S)
            first, last = (
                rows[0] + pan * (rows[0] > 0),
                rows[-1] - pan * (rows[-1] < len(frames) - 1),
            )
            if last < first:
                continue
            lines = self._lines(stint.lead, poses, rows := np.arange(first, last + 1))
            for run in lines.lost_runs(~lines.visible() & lines.motion.actor.present[lines.frames]):
                cause = self._cause(lines, run[len(run) // 2])
                found.append(
                    (rows[run], f"the take loses '{self._tree.names[stint.lead]}'; {cause}")
                )
        for event in (
            m.event for m in self._tree.moments if m.event.peak in self._attention.frames
        ):
            rows = np.flatnonzero(np.abs(frames - event.peak) < MOMENT_REACH_S * world.rate)
            lines, words = (
                self._lines(event.actors[0], poses, rows),
                event.describe(self._tree.names),
            )
            seen = lines.visible() if lines.motion.actor.head else lines.in_frame.any(axis=1)
            if seen.mean() < MIN_MOMENT_SHARE and lines.motion.actor.weight_at(event.peak) > 0:
                cause = self._cause(lines, len(rows) // 2)
                found.append((rows, f"the take misses the moment when {words}; {cause}"))
        shown = frames + world.frames.start
        found.sort(key=lambda each: each[0][0])
        return [f"Frames {shown[rows[0]]}-{shown[rows[-1]]}: {words}." for rows, words in found]

    def _cause(self, lines: SightLines, row: int) -> str:
        if lines.in_frame[row, 0] and (blocker := lines[np.array([row])].occluder(0)):
            return f"'{blocker}' is in the way"
        return "one camera cannot get there in time"
