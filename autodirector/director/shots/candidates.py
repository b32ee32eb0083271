"""Shot candidates: cameras that the cut search may choose from, and how one is shot."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Array, dot, flat, ramp, unit
from ...model.scene_model import SceneModel
from ...model.shots import CameraPath, KeptCamera, Setup, Shot
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.bake import bake_camera
from ..camera.framing import Framing
from ..camera.moves import CameraMounts
from ..camera.poses import CameraPoses
from ..camera.rails import ActionRail
from ..camera.shot_sizes import fstop_of, measured_size
from ..camera.stepping import step_with
from ..camera.subject_tracks import SmoothedTrack
from ..events.event_tree import EventTree
from ..scoring.evaluator import CameraEvaluator
from ..scoring.review import Footage, review_shot
from ..scoring.term_costs import as_scores
from ..scoring.visibility import SightLines
from .reasons import explain_shot

DRIFT_GAIT = (0.08, 0.2)  # over which a subject comes to have a screen direction
MIN_VISIBLE_SHARE, MAX_SUBJECTS = 0.5, 2  # the first is of the shot's samples


class ScreenState(NamedTuple):
    """What continuity compares across a cut. Each array is [..., sample]."""

    positions: Array  # [..., 3]
    forwards: Array  # [..., 3]: the direction of view, as long as the lens's magnification
    extents: Array  # of the subject, in frames
    drifts: Array  # from -1 to 1: how squarely the subject travels to screen right

    @staticmethod
    def of(
        poses: CameraPoses, subject: ActorMotion | None, frames: Array, extents: Array | None = None
    ) -> ScreenState:
        drifts = np.zeros(len(frames))
        if subject:
            moving = ramp(subject.gait[frames], *DRIFT_GAIT)[:, None]
            drifts = dot(unit(flat(subject.velocity[frames])) * moving, poses.axes[..., 0, :])
        if extents is None:
            extents = poses.extent(subject.actor, frames) if subject else np.ones(len(frames))
        forwards = poses.axes[..., 2, :] / poses.half_views.max(axis=-1, keepdims=True)
        return ScreenState(poses.positions, forwards, extents, drifts)


NONE = np.zeros(0)
UNSAMPLED = ScreenState(NONE, NONE, NONE, NONE)


@dataclass(eq=False)
class ShotCandidate:
    """A camera for a setup, sampled on the cut points from `first` to `last`."""

    setup: Setup
    cast: tuple[int, ...]  # empty only for a fixed camera that shows no actor
    mount: CameraMounts | None = None
    idiom: str = ""
    first: int = 0
    screen: ScreenState = UNSAMPLED
    costs: Array = field(default_factory=NONE.copy)  # [step]: per second, up to the next cut point
    elsewhere: Array | float = 0.0  # the part of `costs` that is for others' key moments
    term_names: tuple[str, ...] = ()
    term_costs: Array = field(default_factory=NONE.copy)  # [term, sample], only to be shown
    kept: KeptCamera | None = None
    written: bool = False  # a take of a plan's shot
    rail: ActionRail | None = None  # in place of a mount, in a shot of the action

    @property
    def last(self) -> int:
        return self.first + len(self.costs)

    @property
    def fixed(self) -> bool:
        """It is used whole, and in place of all that are not."""
        return self.written or self.kept is not None

    @property
    def move(self) -> str:
        return str(self.mount.moves[0]) if self.mount else self.rail.move if self.rail else "hold"

    @property
    def lens_mm(self) -> float:
        if fitted := self.kept or self.rail:
            return fitted.lens_mm
        assert self.mount is not None
        return float(self.mount.lenses_mm[0])

    def scores(self, first: int, last: int) -> dict[str, float]:
        """The mean cost of each term between two cut points."""
        used = self.term_costs[:, first - self.first : last - self.first + 1]
        return as_scores(zip(self.term_names, used.mean(axis=1, dtype=float), strict=True))

    def as_shot(self, world: SceneModel, frames: range, path: CameraPath | None = None) -> Shot:
        """A shot on these frames of the scene model, which has yet to be explained and reviewed."""
        setup, first, last = self.setup, world.frames[frames[0]], world.frames[frames[-1]]
        names = () if setup.cast == "set" else tuple(world.actors[a].name for a in self.cast)
        shot = Shot(first, last, names, setup.size, "", idiom=self.idiom, setup=setup.name)
        shot = replace(shot, angle=setup.angle, silhouette=setup.silhouette)
        return replace(shot, move=self.move, lens_mm=self.lens_mm, path=path)


def lower_to_costs(best: Array, candidates: list[ShotCandidate]) -> None:
    """Lower `best` [step] to the cost of each candidate on its steps. A fixed one costs nothing."""
    for each in candidates:
        steps = best[each.first : each.last]
        np.minimum(steps, each.costs * (not each.fixed), out=steps)


def kept_candidate(
    camera: KeptCamera, cut_frames: Array, tree: EventTree, occlusion: OcclusionQuery
) -> tuple[ShotCandidate, Shot]:
    """Its subjects are taken to be the most interesting actors that it mostly shows."""
    world = tree.world
    start = camera.frames.start - world.frames.start
    first, last = np.searchsorted(cut_frames, (start, start + len(camera.frames))).tolist()
    rows = np.minimum(cut_frames[first : last + 1] - start, len(camera.frames) - 1)
    frames, poses = start + rows, CameraPoses.of_kept(camera, world.units_per_metre)[rows]
    lines = [SightLines(occlusion, motion, frames, poses) for motion in tree.motions]
    shares = np.array([each.visible().mean() for each in lines])
    scores = (shares > MIN_VISIBLE_SHARE) * shares * tree.interest[frames].mean(axis=0)
    ranked = np.argsort(-scores, kind="stable")[:MAX_SUBJECTS].tolist()
    cast = tuple(actor for actor in ranked if scores[actor] > 0)
    subject = tree.motions[cast[0]] if cast else None
    size = measured_size([subject], frames, poses) if subject else "long"
    sampled = first, ScreenState.of(poses, subject, frames), np.zeros(last - first)
    candidate = ShotCandidate(Setup(camera.name, size), cast, None, "", *sampled, kept=camera)
    travels, turns = np.ptp(camera.poses, axis=0)[:, 3].any(), np.ptp(camera.poses, axis=0).any()
    move = "track" if travels else "pan" if turns else "hold"
    names = tuple(world.actors[actor].name for actor in cast)
    shot = Shot(camera.frames[0], camera.frames[-1], names, size, camera.why, camera.name)
    return candidate, replace(shot, move=move, lens_mm=camera.lens_mm, kept=True)


def shoot_framing(
    evaluator: CameraEvaluator,
    candidate: ShotCandidate,
    framing: Framing,
    track: SmoothedTrack,
    real: Framing,
) -> Footage:
    """Bake the camera for `framing`, and review it against where the actors really are."""
    assert candidate.mount
    situations, settings = evaluator.situations, evaluator.settings
    frames = range(framing.frames[0], framing.frames[-1] + 1)
    path = bake_camera(framing, candidate.mount, track, fstop_of(candidate.setup), settings)
    baked = candidate.as_shot(situations.world, frames, path)
    shot = explain_shot(baked, situations, framing, frames)
    footage = review_shot(shot, real, evaluator.occlusion, settings, situations.tree.moments)
    stepped = step_with(path, real.subject.actor, situations.world)
    return replace(footage, shot=replace(footage.shot, path=stepped))
