"""The evaluator's costs for cameras that were fitted to the action as a whole."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, wrap_angle
from ...model.shots import ANGLES, STILL_MOVES, Setup
from ..camera.rails import RailChoices, Rails
from . import action_terms, picture_terms, view_terms
from .action_views import ActionViews
from .evaluator import CameraEvaluator
from .picture import Picture
from .story_terms import LOOSE_MOMENT
from .term_costs import TermCosts, interpolated, sparse_rows, spread_rows
from .terms import Costs, cost

ACTION_RAYS, QUICK_ACTION_RAYS, QUICK_GRID_STEP = 20, 8, 3
CONTEXT_RAYS, QUICK_CONTEXT_RAYS, QUICK_LOOKS = 8, 4, 3
FACE_LOOK, THING_LOOK = 1.5, 0.3  # factors on the costs of light, colour and the set's edge
HORIZON_SHARE = 0.45  # to lose the horizon, a camera would have to look down on the action
VEHICLE_LOST = 1.5  # so much more: a ball may drop into a box, but a vehicle has no such excuse
AMONG_PEOPLE = 0.5  # with more than this unasked, to lose them is the same fault as in any shot


@dataclass(frozen=True, eq=False)
class RailScorer:
    """Costs are [camera, sample], or broadcast to that."""

    evaluator: CameraEvaluator
    setup: Setup
    usual_mm: float
    side: tuple[float, float] | None  # the yaw and pitch of the film's master

    def framing(self, views: ActionViews, choices: RailChoices) -> TermCosts:
        """Those that need no rays."""
        return TermCosts().add(
            action_terms.coverage(views), action_terms.legibility(views), self._preferences(choices)
        )

    def motion(self, views: ActionViews, rails: Rails) -> TermCosts:
        poses, action, fps = views.poses, views.action, views.world.rate
        return TermCosts().add(
            view_terms.camera_motion(poses, rails.angles, rails.centres, action.frames, fps),
            action_terms.restlessness(poses, rails.centres, action.frames / fps, action.climbs),
            action_terms.on_the_spot(views),
            view_terms.hiding(poses, action.frames, views.occlusion),  # one sample would spoil it
        )

    def sight(self, views: ActionViews, quick: bool = False) -> TermCosts:
        """Those that need rays. If `quick`, with few, and the samples need not be consecutive."""
        evaluator, frames = self.evaluator, views.action.frames
        hidden = views.hidden_shares(QUICK_ACTION_RAYS if quick else ACTION_RAYS)
        behind = views.hidden_context(QUICK_CONTEXT_RAYS if quick else CONTEXT_RAYS)
        lost = hidden + views.mean(1 - views.inside)
        drives = [views.world.actors[owner].traits.drives for owner in views.action.owners]
        clearance_m, rows = evaluator.settings.clearance_m, sparse_rows(len(frames))
        some, step = views.at_samples(rows), QUICK_GRID_STEP if quick else 1
        looks = spread_rows(len(frames), QUICK_LOOKS) if quick else rows
        return TermCosts().add(
            [cost("action_hidden", hidden), cost("context_hidden", behind)],
            [cost("action_lost", lost, 1 + VEHICLE_LOST * views.mean(np.array(drives)))],
            action_terms.key_moments(views, evaluator.situations.tree),
            action_terms.impacts(views, evaluator.situations.tree),
            view_terms.clearance(
                views.poses.positions, frames, views.occlusion, clearance_m, not quick
            ),
            interpolated(action_terms.backdrop(some, evaluator.look.surfaces, step), rows),
            interpolated(self._look(views.at_samples(looks)), looks),
        )

    def in_full(
        self, views: ActionViews, rails: Rails, choices: RailChoices, asked: Array
    ) -> TermCosts:
        """On consecutive cut points, where the idioms want the share `asked` filmed whole."""
        unasked, sight = 1 - asked, self.sight(views)
        moments = action_terms.moments_by_sample(
            self.evaluator.situations.tree, views.action.frames
        )
        return self.framing(views, choices).add(
            sight.items(),
            self.motion(views, rails).items(),
            [cost("hidden", (sight["action_lost"] > 0) & (unasked > AMONG_PEOPLE))],
            [cost("moment_unclear", near * unasked, LOOSE_MOMENT * m.score) for m, near in moments],
            [cost("not_asked", unasked)],
        )

    def _look(self, views: ActionViews) -> Costs:
        """Light, colour and the set's edge, for the action's lead."""
        action = views.action
        lead = int(np.bincount(action.owners, views.masses.sum(axis=0)).argmax())
        picture = Picture(self.evaluator.look, views.poses, action.frames, lead)
        head = picture.actor.head
        edges = picture_terms.edge_of_set(picture, HORIZON_SHARE if head else 0)
        found = TermCosts(edges if head or views.grounded else ()).add(
            picture_terms.light(picture, self.setup.silhouette),
            picture_terms.distractions(picture, ()),
        )
        return ((name, each * (FACE_LOOK if head else THING_LOOK)) for name, each in found.items())

    def _preferences(self, choices: RailChoices) -> Costs:
        """Lenses, angles and moves that the user likes less, and straying from the film's side."""
        lenses, moves = choices.lenses_mm[:, None], choices.moves[:, None]
        settings = self.evaluator.settings
        yield cost("odd_lens", np.abs(np.log(lenses / self.usual_mm)))
        yield cost("wide_lens", lenses / settings.sensor_mm)
        yield cost("moving_camera", moves != "hold")
        yield cost("movement", ~np.isin(moves, STILL_MOVES), 0.5 - settings.movement)
        if self.setup.angle != "eye":
            down, (least, most) = -np.degrees(choices.pitches[:, None]), ANGLES[self.setup.angle]
            yield cost("wrong_angle", np.maximum(least - down, down - most))
        if self.side is not None:
            off = np.hypot(wrap_angle(choices.yaws - self.side[0]), choices.pitches - self.side[1])
            yield cost("off_side", np.degrees(off)[:, None])
