"""The evaluator's costs for places along a travelling shot, and for the motion between them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import UP, Array, degrees_between, flat, from_bearing, length, ramp, unit
from ...maths.filters import derivative
from ...model.actor import Actor
from ..action.action_map import ActionPoints
from ..camera.poses import CameraPoses
from ..hiding.exposure import exposure, missed_reveals
from ..scoring import action_terms, picture_terms
from ..scoring.action_views import ActionViews
from ..scoring.evaluator import CameraEvaluator
from ..scoring.picture import Picture
from ..scoring.story_terms import DISTANT_MOMENT, MOMENT_REACH_S, PARTNERLESS_MOMENT
from ..scoring.term_costs import TermCosts
from ..scoring.terms import Costs, cost
from ..scoring.view_terms import FOREGROUND, GRID, SCENERY_SIZES
from .attention import Attention, Stint
from .leads import NOBODY

CHUNK = 64  # samples that are scored at a time
BODY_PROBES, PROBE_INSET, ACTION_RAYS, GRID_STEP = 8, 0.85, 6, 3
# With no cut to escape by, a lost subject has to be weighed against a lurch.
LOST_SHARE, THING_HIDDEN_SHARE = 0.3, 0.15
HEAD_EDGE, HIDDEN_SHARES = (0.88, 1.15), (0.2, 0.5)  # in half frames; and of the body in frame
MOMENT_EXTENTS = (0.55, 0.1)  # frames spanned, over which a moment comes to be far off
THING_FOCUS, CLOSENESS_FOCUS = 0.7, 2.0
ROOMY_REACHES, ROOMY_CLEARANCES, MAX_ROOMY_M, SAFE_CLEARANCES = 0.22, 1.6, 1.0, 1.1
CHEST_SIZES, DOWN_EYE_SIZES = 0.06, 0.65  # how far below the eyes it rides; but not below this
CRUISE_REACHES_PER_S = 0.2  # against its subject, with 'movement' at its middle
EXPOSED_SHARE, REVEAL_S = 0.6, (0.6, 1.5)  # a move takes a moment to reveal
LOOMING_SHARE = 0.6  # of the way to the subject: anyone nearer is in front of it
GAZE_SHARE = 0.5  # of where a figure faces; the rest is its body's


class TakeScorer:
    """Costs are per second. Cameras are [camera, sample, ...], on rows of the attention."""

    def __init__(self, evaluator: CameraEvaluator, attention: Attention) -> None:
        self.evaluator, self.attention, self.world = evaluator, attention, attention.world
        self._occlusion, self._situations = evaluator.occlusion, evaluator.situations
        self._starts = np.array([stint.turn.frames.start for stint in attention.stints])
        self._actions: dict[bytes, ActionPoints] = {}
        self.drift = derivative(attention.anchors, self.world.rate)  # [row, 3]
        self._moments = sorted(self._situations.tree.moments, key=lambda each: each.event.peak)
        self._peaks = np.array([moment.event.peak for moment in self._moments])

    def poses(self, positions: Array, angles: Array) -> CameraPoses:
        return CameraPoses.aimed(
            positions, angles, np.tile(self.attention.view, (len(angles), 1, 1))
        )

    def places(
        self, positions: Array, angles: Array, rows: Array, looks: bool = False
    ) -> Iterator[tuple[Array, TermCosts]]:
        """The costs of each run of samples. With `looks`, also of light and the set's edge."""
        frames = rows + self.attention.frames.start
        numbers = self._starts.searchsorted(frames, "right") - 1
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(numbers)) + 1):
            stint = self.attention.stints[numbers[run[0]]]
            for some in np.array_split(run, len(run) // CHUNK + 1):
                poses, on = self.poses(positions[:, some], angles[:, some]), frames[some]
                costs = TermCosts().add(self._room(poses, on), self._foreground(stint, poses, on))
                if stint.lead == NOBODY:
                    costs.add(self._of_nobody(stint, poses, on))
                elif stint.is_figure:
                    costs.add(self._of_figure(stint, poses, on))
                else:
                    costs.add(self._of_thing(stint, poses, on))
                costs.add(self._key_moments(poses, on), self._hiding(poses, on))
                if looks and stint.lead != NOBODY and self.evaluator.look.shading:
                    picture = Picture(self.evaluator.look, poses, on, stint.lead)
                    costs.add(picture_terms.light(picture, False))
                    costs.add(picture_terms.edge_of_set(picture) if picture.actor.head else ())
                yield some, costs

    def totals(self, positions: Array, angles: Array, rows: Array, looks: bool = False) -> Array:
        """[camera, sample]: the sum of `places`."""
        totals = np.zeros(positions.shape[:2])
        for some, costs in self.places(positions, angles, rows, looks):
            totals[:, some] = costs.total()
        return totals

    def motion(self, changes: list[Array], rows: Array) -> Costs:
        """`changes` are the first and second derivatives of the position, and then of the aim."""
        velocities, pushes, pans, swings = changes
        reaches, widths = self.attention.reaches[rows], 1 / (2 * self.attention.view.max())
        yield cost("lurch", length(pushes / reaches[:, None]) ** 2)
        yield cost("swing", length(swings * widths) ** 2)
        yield cost("whip", (length(swings) + length(pushes) / reaches) * widths)
        yield cost("fast_pan", length(pans) * widths)
        against = length(velocities - self.drift[rows]) / reaches
        over_the_ground = length(velocities) / reaches
        yield cost("hurried", np.minimum(against, over_the_ground) ** 2)
        yield cost("bobbing", ((velocities - self.drift[rows])[..., 2] / reaches) ** 2)
        cruise = 2 * self.evaluator.settings.movement * CRUISE_REACHES_PER_S
        yield cost(
            "parked",
            np.maximum(1 - length(flat(velocities)) / reaches / (cruise + 1e-9), 0) ** 2,
            cruise > 0,
        )

    def _room(self, poses: CameraPoses, frames: Array) -> Costs:
        clearance_m = self.evaluator.settings.clearance_m
        roomy = ROOMY_REACHES * self.attention.reaches[frames - self.attention.frames.start]
        roomy = np.maximum(np.minimum(roomy, MAX_ROOMY_M), ROOMY_CLEARANCES * clearance_m)
        on, points = np.tile(frames, len(poses.positions)), poses.positions.reshape(-1, 3)
        room = self._occlusion.clearance(on, points, float(roomy.max())).reshape(-1, len(frames))
        safe = SAFE_CLEARANCES * clearance_m
        # It goes on rising, so that a camera that is too near finds its way out.
        yield cost("in_geometry", (room < safe) * (2 - room / safe))
        yield cost("brushing", np.clip((roomy - room) / (roomy - safe), 0, 1) ** 2)

    def _foreground(self, stint: Stint, poses: CameraPoses, frames: Array) -> Costs:
        """Scenery between the lens and its subject, from a few rays."""
        own, grid = frames - stint.span.start, GRID[::GRID_STEP] * self.attention.view
        distances = length(stint.targets[own] - poses.positions)[..., None]
        rays = unit(np.c_[grid, np.ones(len(grid))] @ poses.axes)
        starts = np.broadcast_to(poses.positions[:, :, None], rays.shape)
        ends = starts + rays * FOREGROUND[0] * distances[..., None]
        depths = self.world.opaque.cast(starts.reshape(-1, 3), ends.reshape(-1, 3)).distances
        depths = np.minimum(depths.reshape(rays.shape[:3]), distances)
        near = ramp(depths / distances, *FOREGROUND)
        if stint.lead != NOBODY:  # the ground is not in the way
            actor = self.world.actors[stint.lead]
            ground = actor.low[frames, 2, None] + SCENERY_SIZES * actor.size
            near *= starts[..., 2] + rays[..., 2] * depths > ground
        yield cost("foreground", near.mean(axis=2), 2)
        if stint.is_figure:
            on = np.broadcast_to(frames[:, None], depths.shape).ravel()
            ends = (starts + rays * LOOMING_SHARE * distances[..., None]).reshape(-1, 3)
            looms = self._occlusion.blocked_by_bodies(
                on, starts.reshape(-1, 3), ends, (stint.lead,)
            )
            yield cost("people_in_front", looms.reshape(depths.shape).mean(axis=2))

    def _distance(self, stint: Stint, poses: CameraPoses, frames: Array) -> Costs:
        """On its way from one subject to the next, it is bound to be further off."""
        own, anchors = frames - stint.span.start, self.attention.anchors
        distances, reaches = length(stint.targets[own] - poses.positions), stint.reaches[own]
        way = length(anchors[frames - self.attention.frames.start] - stint.targets[own])
        yield cost("hanging_back", np.log(distances / (reaches + way) + 1e-9))
        if stint.is_figure or stint.lead == NOBODY:  # the action's own terms say it of a thing
            yield cost("too_large", np.log(reaches / (distances + 1e-9)))

    def _of_nobody(self, stint: Stint, poses: CameraPoses, frames: Array) -> Costs:
        yield from self._distance(stint, poses, frames)
        targets = np.broadcast_to(stint.targets[frames - stint.span.start], poses.positions.shape)
        hits = self.world.opaque.cast(poses.positions.reshape(-1, 3), targets.reshape(-1, 3))
        yield cost("hidden", hits.blocked.reshape(targets.shape[:2]), LOST_SHARE)
        yield cost("off_angle", np.degrees(np.abs(np.arcsin(poses.axes[..., 2, 2]))))

    def _of_figure(self, stint: Stint, poses: CameraPoses, frames: Array) -> Costs:
        actor, own = self.world.actors[stint.lead], frames - stint.span.start
        yield from self._distance(stint, poses, frames)
        cropped, hidden, covered = self._sight(stint.lead, poses, frames)
        yield cost("cropped", cropped, LOST_SHARE)
        yield cost("hidden", hidden, LOST_SHARE)
        yield cost("partly_hidden", covered, 2)
        standing = actor.low[frames, 2] + DOWN_EYE_SIZES * actor.size
        level = np.maximum(actor.eye[frames, 2] - CHEST_SIZES * actor.size, standing)
        yield cost("off_level", np.abs(poses.positions[..., 2] - level) / actor.size)
        tops = poses.positions.reshape(-1, 3)
        drops = self.world.solid.cast(tops, tops - UP * actor.size).distances
        floors = poses.positions[..., 2] - np.minimum(drops, actor.size).reshape(-1, len(frames))
        yield cost("no_footing", (floors - actor.low[frames, 2]) / actor.size)
        toward = flat(poses.positions - actor.eye[frames])
        faces = GAZE_SHARE * from_bearing(actor.gaze[frames])
        off = degrees_between(toward, faces + (1 - GAZE_SHARE) * from_bearing(actor.facing[frames]))
        cuts = self._situations.frames.searchsorted(frames, "right") - 1
        talks = self._situations.facts["dialogue.on"][cuts, stint.lead]
        yield cost("face_turned", off)
        yield cost("eyes_lost", off, talks)
        yield cost("back_to_us", off, talks)
        yield cost("into_lens", off, talks)
        screen, depths = poses.screen(actor.eye[frames, None])
        for index, shares in stint.company.items():
            if (share := shares[own]).any():
                other = self.world.actors[index]
                cropped, hidden, _ = self._sight(index, poses, frames)
                yield cost("company_lost", np.maximum(cropped, hidden), share)
                beside, deep = poses.screen(other.eye[frames, None])
                gaps = np.abs(beside - screen)[..., 0, 0] * self.attention.view[0]
                yield cost("stacked", gaps * np.abs(depths[..., 0]) / actor.size, share)
                yield cost("shoulder_looms", (deep / np.maximum(depths, 1e-3))[..., 0], 2 * share)

    def _of_thing(self, stint: Stint, poses: CameraPoses, frames: Array) -> Costs:
        if (key := frames.tobytes()) not in self._actions:
            self._actions[key] = self.attention.points(stint.turn.subject, frames)
        focus = THING_FOCUS + CLOSENESS_FOCUS * (self.evaluator.settings.closeness - 0.5)
        focuses = np.full(len(frames), np.clip(focus, -1, 1))
        views = ActionViews(poses, self._actions[key], focuses, self._occlusion, True)
        hidden = views.hidden_shares(ACTION_RAYS)
        yield from self._distance(stint, poses, frames)
        yield from action_terms.coverage(views)
        yield from action_terms.legibility(views)
        yield cost("action_hidden", hidden)
        yield cost("action_lost", hidden + views.mean(1 - views.inside))
        yield cost("under_the_ground", views.under_the_ground())
        if views.action.members[stint.turn.subject] == (stint.lead,):
            cropped, blocked, covered = self._sight(stint.lead, poses, frames)
            yield cost("cropped", cropped, LOST_SHARE)
            yield cost("hidden", blocked, THING_HIDDEN_SHARE)
            yield cost("partly_hidden", covered)

    def _hiding(self, poses: CameraPoses, frames: Array) -> Costs:
        """It rises toward the middle of the picture, so that a camera finds its way out."""
        if self.world.hiding:
            depths = exposure(self._occlusion, poses, frames)
            yield cost("shown_too_soon", (depths > 0) + depths, EXPOSED_SHARE)
            yield cost("not_revealed", missed_reveals(self._occlusion, poses, frames, REVEAL_S))

    def _key_moments(self, poses: CameraPoses, frames: Array) -> Costs:
        reach = MOMENT_REACH_S * self.world.rate
        first, last = self._peaks.searchsorted((frames[0] - reach, frames[-1] + reach + 1))
        for moment in self._moments[first:last]:
            near = np.flatnonzero(np.abs(frames - moment.event.peak) <= reach)
            if len(near):
                some = CameraPoses(poses.positions[:, near], poses.axes[:, near], poses.half_views)
                lost = np.zeros(poses.positions.shape[:2])
                for actor, part in zip(moment.event.actors, (1, PARTNERLESS_MOMENT), strict=False):
                    share = part * ~self.world.hidden(self.world.actors[actor], frames[near])
                    cropped, hidden, covered = self._sight(actor, some, frames[near])
                    extents = some.extent(self.world.actors[actor], frames[near], BODY_PROBES)
                    distant = DISTANT_MOMENT * ramp(extents, *MOMENT_EXTENTS)
                    lost[:, near] += share * (np.max([cropped, hidden, covered], axis=0) + distant)
                yield cost("moment_unclear", lost, moment.score)

    def _sight(self, index: int, poses: CameraPoses, frames: Array) -> tuple[Array, Array, Array]:
        """From 0 to 1 [camera, sample]: how far an actor's head or middle is out of the frame,
        whether it is hidden, and the share of its body in the frame that is covered."""
        actor = self.world.actors[index]
        points, vital = _probes(actor, frames)
        edges = np.abs(poses.screen(points)[0]).max(axis=3)
        framed = edges < 1
        framed[..., :vital] = True
        cameras, samples, columns = np.nonzero(framed)
        blocked = np.zeros(framed.shape)
        blocked[framed] = ~self._occlusion.line_of_sight(
            frames[samples], poses.positions[cameras, samples], points[samples, columns], (index,)
        )
        covered, there = blocked.sum(axis=2) / framed.sum(axis=2), actor.present[frames]
        hidden = np.maximum(blocked[..., :vital].mean(axis=2), ramp(covered, *HIDDEN_SHARES))
        return (
            ramp(edges[..., :vital].max(axis=2), *HEAD_EDGE) * there,
            hidden * there,
            covered * there,
        )


def _probes(actor: Actor, frames: Array) -> tuple[Array, int]:
    """Points [frame, point, 3] to cast rays to, and how many of the first have to be seen."""
    core = actor.core[frames, None]
    body = core + PROBE_INSET * (actor.hull.points(frames, BODY_PROBES) - core)
    if not actor.head:
        return np.concatenate([core, body], axis=1), 1
    crown = actor.head.centre[frames, None] + UP * actor.head.radius * PROBE_INSET
    neck = actor.head.base[frames, None]
    return np.concatenate([crown, neck, (neck + core) / 2, core, body], axis=1), 2
