"""The cost terms that measure how well a camera shows the action as a whole."""

from __future__ import annotations

from itertools import product

import numpy as np

from ...maths.arrays import Array, bearing, degrees_between, flat, from_bearing, length, ramp, unit
from ...spatial.surfaces import SurfaceTable
from ..action.action_map import AFTERMATH_S, IMPACT_REACH_S, IMPACTS
from ..actors.subjects import MIN_HEAP
from ..camera.poses import CameraPoses
from ..events.event_tree import EventTree, ScoredEvent
from .action_views import ActionViews, in_picture
from .story_terms import MOMENT_REACH_S
from .terms import Costs, cost
from .view_terms import MIN_DISTANCE_M

# For a wide, a full and a close focus. Extents are shares of the frame's height.
STAYING_EXTENTS, TRAVELLING_EXTENTS = (0.6, 0.7, 0.78), (0.3, 0.44, 0.55)
CONTEXT_FACTORS, CONTEXT_EXPONENT = (1.9, 1.4, 0.9), 1.15  # a corner of it may be cropped
MISSED_FACTORS, HEAD_ON_FACTORS, LANDMARK_FACTORS = (1.4, 1, 1), (1, 1, 0.7), (1.3, 1, 0.35)
CUT_OFF_SHARES = (0.01, 0.15)  # of a subject: still in the frame; of a heap, also out of it
CUT_OFF_REACH = (0.9, 1.15)  # half frames, of the outermost point of anything but a heap
TRAVELLER_SHORTFALLS = (0.7, 0.9, 1.5)  # how much its size matters, against seeing where it goes
LEAD_IMPORTANCE, TINIEST_EXTENT = 0.4, 0.01
CHASE_LEEWAY, CHASE_SIZES_PER_S = 0.75, (1.5, 4)  # a camera may lead or follow what is so fast
VEHICLE_FRONT = 0.5  # how much it matters to see it, against a face
SHAPED_SUBJECTS, CONTEXT_END_ON = 3, 0.9
TRAVELLER_SHAPE, HEAP_FORESHORTENING = 0.5, 2  # less for a traveller; pieces also hide each other
# Degrees down that cost nothing, and how many fewer if it travels; degrees up allowed if it climbs.
EASY_DOWN_DEG, TRAVEL_LOWERS_DEG, CLIMB_LOWERS_DEG, OVERHEAD_EXPONENT = 15, 6, 35, 1.3
LAYOUT_RAISES_DEG = 28  # further down, for what is spread over the ground
SQUARE_FACTORS = (1, 1, 0.5)
BEHIND_DEPTHS = (0.6, 0.9)  # of the distance to the action: any nearer, a landmark is in the way
SHORT_JOURNEY_SIZES = (0.6, 1.5, 3.5, 6), (0, 1, 1, 0)  # one picture can hold it
LONG_RATIOS = (1.1, 1.5)  # of its length to its next side
MOVING_SIZES_PER_S = (0.03, 0.3)
OWN_VIEW_DEG, OWN_VIEW_SHARE = 40, 0.3  # the user's camera counts if it looks this near, this often

# Rays over the frame, with its corners among every third. The inner rows are out of line.
GRID_ROWS = (0, 0.99), (0.1, 0.4), (-0.1, -0.35), (0, -0.99)
GRID = np.array(
    [((0.99 - abs(a)) * x / 3 + a, y) for x, (a, y) in product(range(-3, 4), GRID_ROWS)]
)
BACKDROP_DISTANCES, IN_FRONT = 30, (0.8, 0.45)  # in distances to the action
SCENERY_SCALES = 0.1  # a hit this far above the action's lowest point is not the ground
WALL_RAYS, LETTERED = 3, (0.4, 1)  # with less than the first not text, only the text counts
STUDIO_VOID = 2.5  # with no ground, what is not backed is no sky but a gap
# A backdrop is upright, and fills so much of the frame.
WALL_NORMAL, BACKDROP_SHARES = 0.3, (0.1, 0.3)
VOID_EXPONENT = 0.6  # the first corner of nothing does the most harm

MOMENT_FADE = (0.2, MOMENT_REACH_S), (1, 0.2)  # seconds from its peak, and the share that counts
IMPACT_STEP_S = 0.08
MOMENT_CLEAR = (0.5, 0.95)  # the share of an actor that is in sight
MOMENT_EXTENTS, MOMENT_SHARE = (0.03, 0.13), 0.5  # the rest of its cost is in the other terms


def coverage(views: ActionViews) -> Costs:
    """How much of the action and its context is in the frame, and how large. Casts no rays."""
    inside, action, (screen, depths) = views.inside, views.action, views.projected
    yield cost("action_missed", views.mean(1 - inside), views.by_focus(MISSED_FACTORS))
    staying, going = (views.by_focus(e)[:, None] for e in (STAYING_EXTENTS, TRAVELLING_EXTENTS))
    wanted = staying + action.travels * (going - staying)
    # A heap at rest is taken in whole, but a formation on the move is read by its members.
    sizes = action.scales * (action.grains / action.scales) ** (2 * action.travels)
    shortfall = np.log(wanted / (sizes * views.magnification))
    for name, costs in (
        cost(
            "action_small",
            shortfall,
            1 + (views.by_focus(TRAVELLER_SHORTFALLS)[:, None] - 1) * action.travels,
        ),
        cost("action_specks", np.log(action.grains * views.magnification)),
        cost("action_tight", -shortfall),
        cost("action_looms", action.scales / (2 * depths)),
    ):
        yield name, views.mean(inside * costs)
    largest = (inside * (action.importance > LEAD_IMPORTANCE) * np.exp(-shortfall)).max(axis=2)
    yield cost("nothing_close", -np.log(largest + 1e-9), np.maximum(views.focus, 0))
    spans = inside * (action.importance > LEAD_IMPORTANCE) * action.grains * views.magnification
    yield cost("nothing_legible", -np.log(np.maximum(spans.max(axis=2), TINIEST_EXTENT)))
    middle = [views.mean(inside * screen[..., axis]) for axis in range(2)]
    yield cost("off_centre", np.hypot(*middle) / np.maximum(views.mean(inside), 1e-3))
    if action.context_masses.any():
        lost = action.context_masses * (1 - in_picture(views.poses.screen(action.context)[0]))
        total = action.context_masses.sum(axis=1)
        share = (lost.sum(axis=2) / np.maximum(total, 1e-9)) ** CONTEXT_EXPONENT
        yield cost("context_missed", share * total, views.by_focus(CONTEXT_FACTORS))
    if action.landmark_masses.any():
        places, away = views.poses.screen(action.landmarks)
        behind = ramp(away / views.mean(depths)[..., None], *BEHIND_DEPTHS)
        lost = action.landmark_masses * (1 - in_picture(places) * behind)
        yield cost("landmarks_missed", lost.sum(axis=2), views.by_focus(LANDMARK_FACTORS))
    for subject in action.ranked_subjects[:SHAPED_SUBJECTS]:
        yield from _cut_off(views, subject)


def _cut_off(views: ActionViews, subject: int) -> Costs:
    """The frame's edge touches a subject, or goes through it. A cloud has no outline to cut."""
    action = views.action
    parts, own = action.members[subject], action.subjects == subject
    if views.world.actors[parts[0]].grain:
        return
    masses = action.masses[:, own]
    held = (views.inside[..., own] * masses).sum(axis=2) / masses.sum(axis=1)
    if len(parts) >= MIN_HEAP:
        cut = ramp(1 - held, *CUT_OFF_SHARES) / np.sqrt(MIN_HEAP)
    else:
        cut = ramp(np.abs(views.projected[0][:, :, own]).max(axis=(2, 3)), *CUT_OFF_REACH)
    yield cost("cut_off", cut * ramp(held, *CUT_OFF_SHARES), np.sqrt(views.mean(own)))


def legibility(views: ActionViews) -> Costs:
    """Whether shapes, travel, faces and lettering are seen from where they read."""
    action, poses = views.action, views.poses
    rights, forwards = poses.axes[..., 0, :], poses.axes[..., 2, :]
    upright = np.ones(len(action.frames))  # the share that has no side of its own to be read from
    for owner in np.unique(action.owners).tolist():
        actor, frames = views.world.actors[owner], action.frames
        if face := actor.flat_face:
            own = action.owners == owner
            normal, top = action.faces[:, own.argmax()].swapaxes(0, 1)
            share, off = views.mean(own), degrees_between(-forwards, normal)
            if face.two_sided:  # a drawing or a card need only not be edge on
                yield cost("edge_on", np.minimum(off, 180 - off), share)
                continue
            yield cost("unreadable", off, share)
            up = np.einsum("csix,sx->csi", poses.axes[..., :2, :], top)
            yield cost("askew", np.degrees(np.abs(np.arctan2(up[..., 0], up[..., 1]))), share)
            upright = upright - share
        elif actor.head or actor.traits.drives:
            toward = flat(poses.positions - actor.core[frames])
            off = degrees_between(toward, from_bearing(actor.facing[frames]))
            own = (action.owners == owner) * (1 if actor.head else VEHICLE_FRONT)
            yield cost("face_lost", off, views.mean(own))
            yield cost("turned_away", off, views.mean(own * (1 - action.travels)))
    upright = ramp(upright, *LETTERED)
    along = np.einsum("csx,spx->csp", forwards, unit(action.velocities)) ** 2
    name, costs = cost("head_on", along, ramp(length(action.velocities), *MOVING_SIZES_PER_S))
    fast = ramp(length(action.velocities), *CHASE_SIZES_PER_S) * action.travels
    costs = costs * (1 - CHASE_LEEWAY * views.tracking * fast)
    yield name, views.mean(views.inside * costs) * upright * views.by_focus(HEAD_ON_FACTORS)
    for subject in action.ranked_subjects[:SHAPED_SUBJECTS]:
        own = action.subjects == subject
        spread = _covariance(action.points[:, own], views.masses[:, own])
        share = views.mean(views.inside * own * (1 - TRAVELLER_SHAPE * action.travels)) * upright
        many = HEAP_FORESHORTENING if len(action.members[subject]) > 2 else 1
        yield cost("foreshortened", _area_lost(spread, forwards), many * share)
        yield cost("end_on", _width_lost(spread, rights), share)
        toward = action.points[:, own].mean(axis=1) - poses.positions
        off, long = _off_its_length(spread, toward)
        yield cost("only_its_end", off, long * upright * views.mean(views.inside * own))
    if action.context_masses.any():  # the action and what it uses lie across the screen
        stage = (
            np.hstack([action.points, action.context]),
            np.c_[views.masses, action.context_masses],
        )
        lost = _width_lost(_covariance(*stage), rights)
        yield cost("end_on", lost, CONTEXT_END_ON * action.context_masses.sum(axis=1))
    down = -np.degrees(np.arcsin(np.clip(forwards[..., 2], -1, 1)))
    down += CLIMB_LOWERS_DEG * action.climbs
    down -= LAYOUT_RAISES_DEG * _layout(views)
    yield cost("too_level", down, upright)
    excess = np.maximum(down + TRAVEL_LOWERS_DEG * views.mean(action.travels) - EASY_DOWN_DEG, 0)
    yield cost("overhead", np.radians(excess) ** OVERHEAD_EXPONENT, upright)
    yield from _built_side(views, upright)


def _covariance(points: Array, masses: Array) -> Array:
    """[sample, 3, 3], of points [sample, point, 3]."""
    masses = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-12)
    offsets = points - np.einsum("sp,spx->sx", masses, points)[:, None]
    result: Array = np.swapaxes(offsets * masses[..., None], 1, 2) @ offsets
    return result


def _layout(views: ActionViews) -> Array:
    """[sample], from 0 to 1: how far the action is laid out over the ground, as on a board."""
    action = views.action
    many = np.array([len(parts) > 2 for parts in action.members])[action.subjects]
    laid_out = np.maximum(many, action.context_masses.sum(axis=1, keepdims=True))
    result: Array = action.staging.layouts * views.mean(laid_out * (1 - action.travels))
    return result


def _area_lost(covariance: Array, forwards: Array) -> Array:
    """[camera, sample]: the share lost of the largest area that the points can spread over."""
    variances, axes = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 1e-2 * variances[:, 2:] + 1e-12)
    areas = variances[:, :1] / variances  # of the ellipsoid along each axis, squared, over the most
    cosines = np.einsum("csx,sxi->csi", forwards, axes)
    result: Array = 1 - np.sqrt((areas * cosines**2).sum(axis=2))
    return result


def _width_lost(covariance: Array, rights: Array) -> Array:
    """[camera, sample]: the share lost of the greatest width that the points have on the level."""
    widest = np.linalg.eigvalsh(covariance[:, :2, :2])[:, 1] + 1e-12
    across = np.einsum("csx,sxy,csy->cs", rights, covariance, rights) + 1e-12
    result: Array = 1 - np.sqrt(np.maximum(across / widest, 0))
    return result


def _off_its_length(covariance: Array, toward: Array) -> tuple[Array, Array]:
    """Degrees [camera, sample] between the lines of sight and the points' longest axis, and
    how far that stands out [sample], from 0 to 1."""
    variances, axes = np.linalg.eigh(covariance)
    off = degrees_between(toward, axes[..., 2])
    ratios = np.sqrt(variances[:, 2].clip(0) / variances[:, 1].clip(1e-12))
    return np.minimum(off, 180 - off), ramp(ratios, *LONG_RATIOS)


def _built_side(views: ActionViews, upright: Array) -> Costs:
    """The user's camera, if it looks at the action, or else the set, gives a side."""
    action, forwards = views.action, flat(views.poses.axes[..., 2, :])
    if view := views.world.own_view:
        toward = action.centres - view.positions[action.frames]
        looks = degrees_between(toward, view.forwards[action.frames]) < OWN_VIEW_DEG
        if looks.mean() > OWN_VIEW_SHARE:
            level = length(flat(unit(toward)))  # from overhead, it shows no side
            yield cost("unbuilt_side", degrees_between(forwards, flat(toward)), level * upright)
            return
    off = degrees_between(forwards, action.staging.fronts)
    yield cost("from_the_back", off, upright * (1 - action.staging.indoors))  # a room has no back
    actors = (views.world.actors[owner] for owner in action.owners)
    solid = np.array([not (actor.head or actor.grain) for actor in actors])
    stays = views.mean(solid * (1 - action.travels)) * (1 - action.staging.squares)
    axial = np.degrees(bearing(forwards)) % 90  # things are modelled square to the axes
    yield cost("face_on", np.minimum(axial, 90 - axial), upright * stays)
    square = action.staging.squares * views.by_focus(SQUARE_FACTORS)
    yield cost("off_square", np.minimum(off, 180 - off), upright * square)


def backdrop(views: ActionViews, surfaces: SurfaceTable, step: int = 1) -> Costs:
    """What else is in the frame, from every `step`th ray of the grid."""
    poses, action, world, grid = views.poses, views.action, views.world, GRID[::step]
    half_views = np.broadcast_to(poses.half_views, (*poses.positions.shape[:2], 2))[:, :, None]
    local = np.pad(grid * half_views, ((0, 0), (0, 0), (0, 0), (0, 1)), constant_values=1)
    rays, distances = unit(local @ poses.axes), views.distances[..., None]
    starts = np.broadcast_to(poses.positions[:, :, None], rays.shape)
    far = np.maximum(BACKDROP_DISTANCES * distances, world.reach)
    hits = world.opaque.cast(starts.reshape(-1, 3), (starts + rays * far[..., None]).reshape(-1, 3))
    depths, meshes = hits.distances.reshape(rays.shape[:3]), hits.meshes.reshape(rays.shape[:3])
    hit, depths = np.isfinite(depths), np.minimum(depths, far)
    floor = action.points[..., 2].min(axis=1) + SCENERY_SCALES * views.mean(action.scales)
    above = starts[..., 2] + rays[..., 2] * depths > floor[:, None]
    yield cost("foreground", (hit * above * ramp(depths / distances, *IN_FRONT)).mean(axis=2))
    yield cost("over_a_wall", views.walled_shares(WALL_RAYS))
    yield cost("under_the_ground", views.under_the_ground())
    grounded = views.grounded
    void = 1 + (STUDIO_VOID - 1) * views.mean(1 - action.travels) * (not grounded)
    yield cost("unbacked", (~hit).mean(axis=2) ** VOID_EXPONENT, void * (1 - action.climbs))
    same = meshes[..., None] == meshes[..., None, :]
    normals = surfaces.at(hits).normals.reshape(rays.shape)
    wall = above * (np.abs(normals[..., 2]) < WALL_NORMAL) * hit * (depths > distances)
    walled = ramp((same * wall[..., None]).mean(axis=2).max(axis=2), *BACKDROP_SHARES)
    yield cost("left_the_room", (~hit).mean(axis=2), action.staging.indoors)
    yield cost("backdrop_ends", (~hit).mean(axis=2) ** VOID_EXPONENT, walled)
    lowest = (grid[:, 1] == GRID[:, 1].min()) & (rays[..., 2] < 0)
    yield cost("stage_front", (lowest & ~hit).sum(axis=2) / lowest.sum(axis=2).clip(1), grounded)
    alike = same.mean(axis=(2, 3))
    yield cost("placeless", alike, views.mean(action.travels) * grounded)


def restlessness(poses: CameraPoses, centres: Array, seconds: Array, climbs: Array) -> Costs:
    """A camera that keeps up with travel, backs off from a burst or rises with a leap hides it."""
    if len(seconds) < 2:
        return
    distances, steps = (
        np.maximum(length(centres - poses.positions), MIN_DISTANCE_M),
        np.diff(centres, axis=1),
    )
    heights, times = (
        2 * poses.half_views[..., 1] * distances[:, 1:],
        np.maximum(np.diff(seconds), 1e-3),
    )
    across = length(flat(steps)) / heights + np.abs(np.diff(np.log(distances), axis=1))
    rates = np.pad(
        np.array([across, np.abs(steps[..., 2]) / heights]) / times,
        ((0, 0), (0, 0), (1, 0)),
        "edge",
    )
    yield cost("restless", rates[0])
    yield cost("rises_with_it", rates[1], 1 - climbs)


def on_the_spot(views: ActionViews) -> Costs:
    """A camera that keeps pace with a short journey makes it look like no journey."""
    action = views.action
    own = action.subjects == action.ranked_subjects[0]
    places, size = action.points[:, own].mean(axis=1), action.scales[:, own].mean()
    sizes = length(np.ptp(flat(places), axis=0)) / size
    screen, depths = views.poses.screen(places[:, None])
    crossed = np.ptp(screen[..., 0, 0], axis=1) * views.poses.half_views[:, 0, 0]
    shown = crossed * depths[..., 0].mean(axis=1) / max(sizes * size, 1e-9)
    yield cost("on_the_spot", shown[:, None], np.interp(sizes, *SHORT_JOURNEY_SIZES))


def key_moments(views: ActionViews, tree: EventTree) -> Costs:
    """Those in a key moment must be in the frame, large enough, and in sight."""
    lost, scores = np.zeros(views.inside.shape[:2]), np.zeros(len(views.action.frames))
    for moment, near in moments_by_sample(tree, views.action.frames):
        part, held = views.at_samples(np.flatnonzero(near)), []
        for actor in moment.event.actors[:2]:
            if (own := part.action.owners == actor).any():
                extents = views.world.actors[actor].size * part.magnification[..., own]
                shown = part.inside[..., own] * ramp(extents, *MOMENT_EXTENTS)
                held.append(shown.mean(axis=2) * ramp(part.clear_shares(actor), *MOMENT_CLEAR))
        if held:  # without the one who acts, there is no moment
            lost[:, near] = 1 - held[0] * np.mean(held, axis=0)
            away_s = np.abs(part.action.frames - moment.event.peak) / tree.world.rate
            scores[near] = moment.score * np.interp(away_s, *MOMENT_FADE)
    yield cost("moment_unclear", MOMENT_SHARE * lost, scores)


def impacts(views: ActionViews, tree: EventTree) -> Costs:
    """A lone thing stays in sight through a key impact, which is looked at between the samples."""
    action, world = views.action, views.world
    for event in (each.event for each in tree.moments if each.event.kind in IMPACTS):
        first = max(event.peak - world.count(IMPACT_REACH_S), action.frames[0])
        last = min(event.peak + world.count(AFTERMATH_S), action.frames[-1])
        near, index = (action.frames >= first) & (action.frames <= last), event.actors[0]
        if near.any() and (index,) in action.members:
            frames = np.arange(first, last + 1, world.count(IMPACT_STEP_S))
            yield cost("impact_unseen", views.unseen_shares(index, frames)[:, None], near)


def moments_by_sample(tree: EventTree, frames: Array) -> list[tuple[ScoredEvent, Array]]:
    """Key moments, each with flags [sample] for where it is the greatest that is happening."""
    free, found = np.ones(len(frames), bool), []
    for moment in sorted(tree.moments, key=lambda moment: -moment.score):
        near = free & (np.abs(frames - moment.event.peak) <= MOMENT_REACH_S * tree.world.rate)
        if near.any():
            found.append((moment, near))
            free = free & ~near
    return found
