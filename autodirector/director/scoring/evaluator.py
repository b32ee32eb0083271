"""The camera evaluator, which scores cameras term by term for every mode of the director."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...maths.arrays import Array, wrap_angle
from ...model.geometry import RayCaster
from ...model.settings import Settings
from ...model.shots import ANGLES, STILL_MOVES, Setup
from ...spatial.occlusion import OcclusionQuery
from ..action.action_map import ActionPoints
from ..action.brief import ActionBrief
from ..camera.moves import CameraMounts
from ..camera.poses import CameraPoses
from ..camera.rails import RailChoices, Rails
from ..events.idiom_facts import Situations
from . import action_terms, picture_terms, terms
from .action_views import ActionViews
from .camera_collisions import find_collisions, is_inside, touched_actor, touched_object
from .camera_views import CameraViews
from .picture import Picture, SceneLook
from .review import Footage
from .terms import HIDDEN_COST, LOOSE_MOMENT, Costs, cost
from .visibility import MIN_PROBE_SHARE, SightLines, probe_visibility

MAX_SCORED_ACTORS = 3
HOPELESS_COST = 5  # above this a sample gets no visibility rays, and counts as hidden
SURROUNDINGS_STEP = 5  # samples; the grid of rays is cast on these, and interpolated between
FINISHED_SAMPLES, MAX_PICTURE_COST = 4, 6  # for a written take, which is scored as a whole
ACTION_RAYS, QUICK_ACTION_RAYS, QUICK_GRID_STEP = 20, 8, 3
CONTEXT_RAYS, QUICK_CONTEXT_RAYS = 8, 4
MOSTLY, THING_LOOK_SHARE, HORIZON_SHARE = 0.5, 0.25, 0.4
MIN_ASKED = 0.05  # a smaller share of the action is not worth scoring shots of actors on

Obstacle = Callable[[int], str]  # the name of what a camera is in, on a row of its frames


class TermCosts(dict[str, Array]):
    """Costs by the name of their term."""

    def add(self, *groups: Iterable[tuple[str, Array]]) -> TermCosts:
        for name, costs in (each for group in groups for each in group):
            self[name] = self[name] + costs if name in self else costs
        return self

    def total(self) -> Array:
        result: Array = sum(self.values(), np.zeros(()))
        return result

    def table(self, cameras: int, samples: int) -> Array:
        """[camera, term, sample], in half precision, only to be shown."""
        table = np.empty((cameras, len(self), samples), np.float16)
        for number, each in enumerate(self.values()):
            table[:, number] = each
        return table


def per_step(costs: Array) -> Array:
    """Costs at cut points as costs between them. A fault at either end spoils the whole step."""
    worse = np.maximum(costs[:, :-1], costs[:, 1:])
    return np.where(worse >= HIDDEN_COST, worse, (costs[:, :-1] + costs[:, 1:]) / 2)


def as_scores(costs: Iterable[tuple[str, Array]]) -> dict[str, float]:
    """One cost for each term, as `Shot.scores` holds them: rounded, the largest first, no zeros."""
    rounded = [(name, round(float(each), 2)) for name, each in costs]
    return {name: each for name, each in sorted(rounded, key=lambda row: -row[1]) if each}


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
        nothing = np.zeros((len(views.positions), len(rows)))  # an unlit scene may have no terms
        costs = TermCosts([cost("ground_ends", nothing)]).add(picture_terms.edge_of_set(picture))
        if framing.setup.cast != "set":
            costs.add(picture_terms.light(picture, framing.setup.silhouette))
            others = [motion.actor for motion in framing.framed[1:]]
            costs.add(() if quick else picture_terms.distractions(picture, others))
        return costs

    def _score_action_look(self, views: ActionViews, silhouette: bool) -> Costs:
        """Those of the picture, for the action's lead. They count for less than showing it."""
        action = views.action
        lead = int(np.bincount(action.owners, views.masses.sum(axis=0)).argmax())
        picture = Picture(self.look, views.poses, action.frames, lead)
        share = 1 if picture.actor.head else THING_LOOK_SHARE
        # To lose the horizon, a camera would look down on the action, or up from under the floor.
        edges = picture_terms.edge_of_set(picture, HORIZON_SHARE if picture.actor.head else 0)
        found = TermCosts(edges if picture.actor.head or views.grounded else ())
        found.add(picture_terms.light(picture, silhouette), picture_terms.distractions(picture, ()))
        return ((name, share * each) for name, each in found.items())

    def score_candidates(
        self, views: CameraViews, mounts: CameraMounts, cuts: Array, jitter: Array, weights: Array
    ) -> TermCosts:
        """Costs [camera, sample], for views sampled on the consecutive cut points `cuts`.

        `jitter` is [camera], and `weights` [sample] say how well the shot suits its idiom.
        """
        framing, occlusion, settings = views.framing, self.occlusion, self.settings
        costs = TermCosts().add(
            terms.composition(views),
            terms.lens_and_move(framing, mounts, settings),
            [cost("jitter", jitter[:, None])],
            terms.camera_motion(
                views, views.angles, framing.anchor, framing.frames, occlusion.world.rate
            ),
            terms.clearance(views.positions, framing.frames, occlusion, settings.clearance_m),
        )
        shown = [] if framing.setup.cast == "set" else framing.framed[:MAX_SCORED_ACTORS]
        visible: dict[int, Array] = {}
        for number, motion in enumerate(shown):
            if number < 2:  # so a hidden subject spares the rays to all the others
                hopeful = costs.total() < HOPELESS_COST
            clear_share = probe_visibility(occlusion, views, motion, hopeful)
            visible[motion.index] = clear_share >= MIN_PROBE_SHARE
            costs.add(terms.visibility(framing, motion, clear_share))
        rows = spread_rows(len(cuts), len(cuts) // SURROUNDINGS_STEP + 2)
        if self.brief and (asked := self.brief.asked[cuts]).max() > MIN_ASKED:
            whole = ActionViews(
                views, self.brief.action.on(framing.frames), self.brief.focus[cuts], occlusion
            )
            costs.add((name, asked * each) for name, each in action_terms.coverage(whole))
        return costs.add(
            _interpolated(terms.surroundings(views, occlusion, rows), rows),
            _interpolated(iter(self.score_picture(views, rows).items()), rows),
            [cost("off_idiom", 1 - weights)],
            terms.attention(views, self.situations, cuts, shown),
            terms.key_moments(views, self.situations.tree, visible),
            terms.closeness(views, settings),
        )

    def score_action_picture(self, views: ActionViews) -> TermCosts:
        """Costs [camera, sample] of cameras on the action that need no rays."""
        return TermCosts().add(action_terms.coverage(views), action_terms.legibility(views))

    def score_action_rays(self, views: ActionViews, setup: Setup, quick: bool = False) -> TermCosts:
        """Those that do. If `quick`, with few rays, and on samples that need not be consecutive."""
        positions, frames = views.poses.positions, views.action.frames
        hidden = views.hidden_shares(QUICK_ACTION_RAYS if quick else ACTION_RAYS)
        behind = views.hidden_context(QUICK_CONTEXT_RAYS if quick else CONTEXT_RAYS)
        costs = TermCosts([cost("action_hidden", hidden), cost("context_hidden", behind)])
        costs.add([cost("action_lost", hidden + views.mean(1 - views.inside))])
        costs.add(action_terms.key_moments(views, self.situations.tree))
        if quick:
            clearance_m = self.settings.clearance_m
            room = self.occlusion.clearance(
                np.tile(frames, len(positions)), positions.reshape(-1, 3), clearance_m
            )
            collides = cost("in_geometry", room.reshape(hidden.shape) < clearance_m)
            costs.add([collides])
        else:
            costs.add(terms.clearance(positions, frames, self.occlusion, self.settings.clearance_m))
        rows = spread_rows(len(frames), len(frames) // SURROUNDINGS_STEP + 2)
        some, step = views.at_samples(rows), QUICK_GRID_STEP if quick else 1
        return costs.add(
            _interpolated(action_terms.backdrop(some, self.look.surfaces, step), rows),
            _interpolated(self._score_action_look(some, setup.silhouette), rows),
        )

    def score_rail_motion(
        self, rails: Rails, poses: CameraPoses, action: ActionPoints
    ) -> TermCosts:
        frames, fps = action.frames, self.occlusion.world.rate
        return TermCosts([cost("restless", np.zeros(rails.angles.shape[:2]))]).add(
            terms.camera_motion(poses, rails.angles, rails.centres, frames, fps),
            action_terms.restlessness(poses, rails.centres, frames / fps, action.climbs),
        )

    def rail_preferences(
        self, choices: RailChoices, setup: Setup, usual_mm: float, side: tuple[float, float] | None
    ) -> Costs:
        """Costs [camera, 1] of lenses, angles and moves that the user likes less, and of straying
        from the yaw and pitch `side`."""
        lenses, moves = choices.lenses_mm[:, None], choices.moves[:, None]
        yield cost("odd_lens", np.abs(np.log(lenses / usual_mm)))
        yield cost("wide_lens", lenses / self.settings.sensor_mm)
        yield cost("moving_camera", moves != "hold")
        yield cost("movement", ~np.isin(moves, STILL_MOVES), 0.5 - self.settings.movement)
        if setup.angle != "eye":
            down, (least, most) = -np.degrees(choices.pitches[:, None]), ANGLES[setup.angle]
            yield cost("wrong_angle", np.maximum(least - down, down - most))
        if side is not None:
            off = np.hypot(wrap_angle(choices.yaws - side[0]), choices.pitches - side[1])
            yield cost("off_side", np.degrees(off)[:, None])

    def score_rails(
        self, views: ActionViews, rails: Rails, setup: Setup, cuts: Array, jitter: Array
    ) -> TermCosts:
        """Costs [camera, sample] of cameras on the action, on the consecutive cut points `cuts`."""
        assert self.brief
        unasked = 1 - self.brief.asked[cuts]
        rays = self.score_action_rays(views, setup)
        moments = action_terms.moments_by_sample(self.situations.tree, views.action.frames)
        # Among people, to lose them is the same fault as it is in any other shot.
        return self.score_action_picture(views).add(
            rays.items(),
            [cost("hidden", (rays["action_lost"] > 0) & (unasked > MOSTLY))],
            self.score_rail_motion(rails, views.poses, views.action).items(),
            [
                cost("moment_unclear", near * unasked, LOOSE_MOMENT * each.score)
                for each, near in moments
            ],
            [cost("not_asked", unasked), cost("jitter", jitter[:, None])],
        )

    def score_finished(self, views: CameraViews, samples: int, footage: Footage) -> TermCosts:
        """One cost per term for a baked camera: its first `samples`, and its faults."""
        rows = spread_rows(samples, FINISHED_SAMPLES)
        picture = TermCosts({name: each[:, rows] for name, each in terms.composition(views)})
        picture.add(
            terms.surroundings(views, self.occlusion, rows), self.score_picture(views, rows).items()
        )
        cap = MAX_PICTURE_COST / np.maximum(picture.total(), MAX_PICTURE_COST)
        costs = TermCosts({name: cap * each for name, each in picture.items()})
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


def spread_rows(count: int, wanted: int) -> Array:
    """Up to `wanted` of `count` rows, evenly spread, with both ends."""
    result: Array = np.unique(np.linspace(0, count - 1, wanted).astype(int))
    return result


def _interpolated(costs: Costs, rows: Array) -> Costs:
    """Costs [camera, row] on some rows, linearly interpolated to all."""
    at = np.interp(np.arange(rows[-1] + 1), rows, np.arange(len(rows)))
    before, after, share = np.floor(at).astype(int), np.ceil(at).astype(int), at % 1
    for name, each in costs:
        yield name, each[:, before] + share * (each[:, after] - each[:, before])
