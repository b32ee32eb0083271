"""For Check: any camera's poses, and whom its shot is about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...maths.arrays import Array, dot, flat, from_bearing, ramp, unit
from ...model.plan import TimedShot
from ...model.shots import HANDOVER_S, KeptCamera, Passage
from ...spatial.occlusion import OcclusionQuery
from ..camera.poses import CameraPoses
from ..events.event_tree import EventTree
from ..scoring.term_costs import spread_rows
from ..scoring.visibility import LENIENT, SightLines

# Guessing a subject. Each actor's claim is averaged over a few frames.
CLAIM_FRAMES, RIVAL_SHARE = 24, 0.6  # with this share of the best claim, another would do too
SPECK_EXTENT, MIN_INTEREST = (0.01, 0.04), 0.01
FACING_SHARE, VISIBLE_SHARE, ENOUGH_VISIBLE = 0.15, 0.6, 0.3  # the first two are of a claim


@dataclass(frozen=True, eq=False)
class CheckedShot:
    """One shot of the edit that is being checked."""

    camera: KeptCamera
    subjects: tuple[str, ...] = ()  # if it is known whom it is about
    about_the_set: bool = False
    about_the_action: bool = False  # its subjects may come and go
    shared: bool = False  # any of its subjects will do, as in a plan's shot of several fragments
    shift: tuple[float, float] = (0, 0)  # of the lens, in widths of the picture's longer side
    clip_start: float = 0  # scene units
    replay: bool = False
    silhouette: bool = False  # its face was meant to be dark
    passages: tuple[Passage, ...] = ()  # whom it follows when, if it was planned as one take
    written: TimedShot | None = None  # what was asked of it, if that has notes to verify


class ShotView:
    """Rows index the frames of the shot."""

    def __init__(self, shot: CheckedShot, tree: EventTree, occlusion: OcclusionQuery) -> None:
        self.shot, self.tree, self.occlusion, self.world = shot, tree, occlusion, occlusion.world
        self.frames = np.array(shot.camera.frames) - self.world.frames.start
        self.poses = CameraPoses.of_kept(shot.camera, self.world.units_per_metre)
        # A shifted lens is a shear of the axes.
        shear = 2 * self.poses.half_views.max(axis=1, keepdims=True) * shot.shift
        self.poses.axes[:, :2] -= shear[..., None] * self.poses.axes[:, 2:]

    def sight_lines(self, index: int) -> SightLines:
        """The lenient visibility test, of one actor."""
        motion, near_m = self.tree.motions[index], self.shot.clip_start / self.world.units_per_metre
        return SightLines(self.occlusion, motion, self.frames, self.poses, LENIENT, near_m)

    def passages(self) -> Iterator[ShotView]:
        """Each part of a take that follows someone, less its handovers, as a shot."""
        camera, figures = self.shot.camera, {a.name for a in self.world.actors if a.traits.upright}
        for each in (each for each in self.shot.passages if each.subject):
            first, pan = camera.frames.start, self.world.count(HANDOVER_S)
            start = each.start + pan * (each is not self.shot.passages[0])
            stop = each.end + 1 - pan * (each is not self.shot.passages[-1])
            rows = slice(max(start - first, 0), max(stop - first, 0))
            if frames := camera.frames[rows]:
                part = replace(
                    camera,
                    frames=frames,
                    poses=camera.poses[rows],
                    half_views=camera.half_views[rows],
                )
                shot = replace(
                    self.shot, camera=part, subjects=(each.subject,), passages=(), shared=False
                )
                shot = replace(shot, about_the_action=each.subject not in figures)
                yield ShotView(shot, self.tree, self.occlusion)

    @cached_property
    def known(self) -> list[int]:
        """The subjects that it was made for, unless it has been turned on someone else."""
        actors = self.world.actors
        names = {n: index for index, a in enumerate(actors) for n in (*a.parts, a.name)}
        known = [names[name] for name in self.shot.subjects if name in names]
        turned = known and not self._claims[known].any() and self._claims.any()
        return [] if turned else known

    @cached_property
    def cast(self) -> list[int]:
        """Its subject, and then any others whom it would do to show."""
        if self.known:
            return self.known if self.shot.shared else self.known[:1]
        if self.shot.about_the_set:
            return []
        order = np.argsort(-self._claims, kind="stable").tolist()
        return [index for index in order if self._claims[index] > RIVAL_SHARE * self._claims.max()]

    @cached_property
    def _claims(self) -> Array:
        """[actor]: how likely each is the subject: central, large, interesting, and facing the
        camera. Being visible counts for less, since a hidden subject is what is looked for."""
        rows, claims = spread_rows(len(self.frames), CLAIM_FRAMES), np.zeros(len(self.world.actors))
        for index, actor in enumerate(self.world.actors):
            lines = self.sight_lines(index)[rows]
            frames, poses = lines.frames, lines.poses
            inside = lines.in_frame & actor.present[frames, None]
            if actor.weight == 0 or not inside.any():
                continue
            screen, extent = poses.screen(lines.points)[0], poses.extent(actor, frames)
            middle = (screen * inside[..., None]).sum(axis=1) / inside.sum(axis=1).clip(1)[:, None]
            claim = inside.any(axis=1) * np.exp(-2 * middle[:, 0] ** 2 - middle[:, 1] ** 2)
            claim *= np.sqrt(np.minimum(extent, 1)) * ramp(extent, *SPECK_EXTENT)
            claim *= np.sqrt(self.tree.interest[frames, index].clip(MIN_INTEREST, 1))
            if actor.head:  # the back of a head is what a shot looks past
                toward = unit(flat(poses.positions - actor.core[frames]))
                claim *= 1 - FACING_SHARE * (1 - dot(from_bearing(actor.facing[frames]), toward))
            eyes = np.broadcast_to(np.arange(inside.shape[1]) == 0, inside.shape)
            visible = ramp(lines.clear(eyes)[:, 0].mean(), 0, ENOUGH_VISIBLE)
            claims[index] = claim.mean() * (1 - VISIBLE_SHARE * (1 - visible))
        return claims
