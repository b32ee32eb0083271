"""The camera evaluator, which scores cameras term by term for every mode of the director."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...maths.arrays import Array
from ...model.geometry import RayCaster
from ...model.settings import Settings
from ...model.shots import Setup
from ...spatial.occlusion import OcclusionQuery
from ..action.brief import ActionBrief
from ..camera.moves import CameraMounts
from ..events.idiom_facts import Situations
from . import action_terms, picture_terms, story_terms, view_terms
from .action_views import ActionViews
from .camera_collisions import find_collisions, is_inside, touched_actor, touched_object
from .camera_views import CameraViews
from .picture import Picture, SceneLook
from .review import Footage
from .term_costs import TermCosts, interpolated, sparse_rows, spread_rows
from .terms import cost
from .visibility import MIN_PROBE_SHARE, SightLines, probe_visibility

MAX_SCORED_ACTORS = 4
HOPELESS_COST = 5  # above this a sample gets no visibility rays, and counts as hidden
FINISHED_SAMPLES, MAX_PICTURE_COST = 4, 6  # for a written take, which is scored as a whole
# Of a lost outline that no camera of a setup mends, so much is forgiven. Or a pale figure in a pale
# room would get no close shots.
UNMENDED_SHARE = 0.6
MIN_ASKED = 0.05  # a smaller share of the action is not worth scoring shots of actors on

Obstacle = Callable[[int], str]  # the name of what a camera is in, on a row of its frames


@dataclass(frozen=True, eq=False)
class CameraEvaluator:
    situations: Situations
    occlusion: OcclusionQuery
    settings: Settings
    brief: ActionBrief | None = None  # live, the action as a whole is not known

    @cached_property
    def look(self) -> SceneLook:
        return SceneLook(self.occlusion)

    def score_picture(self, views: CameraViews, rows: Array, quick: bool = False) -> TermCosts:
        """Costs [camera, row] of how the render will look. If `quick`, only the larger ones."""
        framing = views.framing
        picture = Picture(
            self.look, views.at_samples(rows), framing.frames[rows], framing.subject.index
        )
        costs = TermCosts(picture_terms.edge_of_set(picture))
        if framing.setup.cast != "set":
            costs.add(picture_terms.light(picture, framing.setup.silhouette))
            others = [motion.actor for motion in framing.framed[1:]]
            costs.add(() if quick else picture_terms.distractions(picture, others))
        return costs

    def score_candidates(
        self, views: CameraViews, mounts: CameraMounts, cuts: Array, jitter: Array, weights: Array
    ) -> TermCosts:
        """Costs [camera, sample], for views sampled on the consecutive cut points `cuts`.

        `jitter` is [camera], and `weights` [sample] say how well the shot suits its idiom.
        """
        framing, occlusion, settings = views.framing, self.occlusion, self.settings
        costs = TermCosts().add(
            view_terms.composition(views),
            view_terms.lens_and_move(framing, mounts, settings),
            [cost("jitter", jitter[:, None])],
            view_terms.camera_motion(
                views, views.angles, framing.anchor, framing.frames, occlusion.world.rate
            ),
            view_terms.clearance(views.positions, framing.frames, occlusion, settings.clearance_m),
            view_terms.hiding(views, framing.frames, occlusion),
        )
        shown = [] if framing.setup.cast == "set" else framing.framed[:MAX_SCORED_ACTORS]
        visible: dict[int, Array] = {}
        for number, motion in enumerate(shown):
            if number < 2:  # so a hidden subject spares the rays to all the others
                hopeful = costs.total() < HOPELESS_COST
            clear_share = probe_visibility(occlusion, views, motion, hopeful)
            visible[motion.index] = clear_share >= MIN_PROBE_SHARE
            costs.add(view_terms.visibility(framing, motion, clear_share))
        rows = sparse_rows(len(cuts))
        if self.brief and (asked := self.brief.asked[cuts]).max() > MIN_ASKED:
            whole = ActionViews(
                views, self.brief.action.on(framing.frames), self.brief.focus[cuts], occlusion
            )
            costs.add((name, asked * each) for name, each in action_terms.coverage(whole))
            costs.add([cost("piecemeal", asked)])
        picture = self.score_picture(views, rows)
        if (merges := picture.get("merges")) is not None:
            picture["merges"] = merges - UNMENDED_SHARE * merges.min(axis=0)
        return costs.add(
            interpolated(view_terms.surroundings(views, occlusion, rows), rows),
            interpolated(picture.items(), rows),
            [cost("off_idiom", 1 - weights)],
            story_terms.attention(views, self.situations, cuts, shown),
            story_terms.dialogue(views, self.situations, cuts),
            story_terms.key_moments(views, self.situations.tree, visible),
            view_terms.closeness(views, settings),
        )

    def least_costs(self, setup: Setup, cast: tuple[int, ...], weights: Array) -> Array:
        """[cut point]: the part of `score_candidates` that is known before any camera is placed."""
        count = {"set": 0, "over_shoulder": 1}.get(setup.cast, MAX_SCORED_ACTORS)
        costs = TermCosts([cost("off_idiom", 1 - weights)])
        costs.add([cost("piecemeal", self.brief.asked)] if self.brief else [])
        return costs.total() + story_terms.least_costs(self.situations, cast[:count])

    def score_finished(self, views: CameraViews, samples: int, footage: Footage) -> TermCosts:
        """One cost per term for a baked camera: its first `samples`, and its faults."""
        rows = spread_rows(samples, FINISHED_SAMPLES)
        picture = TermCosts({name: each[:, rows] for name, each in view_terms.composition(views)})
        picture.add(
            view_terms.surroundings(views, self.occlusion, rows),
            self.score_picture(views, rows).items(),
        )
        cap = MAX_PICTURE_COST / np.maximum(picture.total(), MAX_PICTURE_COST)
        costs = TermCosts({name: cap * each for name, each in picture.items()})
        costs.add(footage.spoiling_terms())
        costs.add(footage.fault_terms(), [cost("any_fault", float(footage.fault_costs().any()))])
        return TermCosts({name: each.mean() for name, each in costs.items()})

    def score_frames(
        self, frames: Array, positions: Array, cast: Sequence[SightLines]
    ) -> tuple[TermCosts, Obstacle]:
        """Costs [frame] of anyone's camera, leniently, for Check. Any of `cast` would do to show,
        and the first is the subject. Also returns what names the obstacle where one begins."""
        world, clearance_m = self.occlusion.world, self.settings.clearance_m
        gaps = partial(self.occlusion.clearance, frames)
        collides = find_collisions(world.solid, gaps, positions, clearance_m, lenient=True)
        states = cast[0].states() if cast else np.full(len(frames), "seen")
        for other in cast[1:]:
            if len(lost := np.flatnonzero(states != "seen")):
                states[lost[other[lost].states() == "seen"]] = "seen"
        hidden, cropped, around = states == "hidden", np.isin(states, ("cropped", "out")), {}
        for run, row, occluder in cast[0].hidden_runs(hidden, collides) if cast else ():
            if is_inside(world, positions[row], occluder):
                collides[run.start : run.stop], around[run.start] = True, occluder

        def obstacle(row: int) -> str:
            in_set, set_object = self.score_in_set(world.solid, positions, self.settings)
            if row in around or in_set["in_geometry"][row]:
                return around.get(row) or set_object(row)
            return touched_actor(world, frames[row, None], positions[row, None], clearance_m)

        costs = cost("in_geometry", collides), cost("hidden", hidden), cost("cropped", cropped)
        return TermCosts(costs), obstacle

    @staticmethod
    def score_in_set(
        solid: RayCaster, positions: Array, settings: Settings
    ) -> tuple[TermCosts, Obstacle]:
        """The part of `score_frames` that needs no actors."""
        collides = find_collisions(solid, solid.gaps, positions, settings.clearance_m, lenient=True)
        return TermCosts([cost("in_geometry", collides)]), partial(touched_object, solid, positions)
