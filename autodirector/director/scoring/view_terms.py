"""The cost terms of what a camera sees of its actors and round them, and of how it moves."""

from __future__ import annotations

from itertools import product

import numpy as np

from ...maths.arrays import UP, Array, length, ramp, unit
from ...model.settings import Settings
from ...model.shots import ANGLES, DIRECTIONS, STILL_MOVES
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.framing import Framing
from ..camera.moves import CameraMounts
from ..camera.placement import LYING_STATURE, usual_lens
from ..camera.poses import CameraPoses
from ..hiding.exposure import exposure, missed_reveals
from .camera_views import CameraViews
from .terms import Costs, cost
from .visibility import MIN_PROBE_SHARE

TRIPOD_LEEWAY = 0.45  # ln of size: someone who passes a tripod is expected to grow and shrink
LOOSE_ANGLE = 0.5  # how much the angle matters in a shot of the whole body
HEADLESS_BACK = 0.3  # how much it matters that a thing with no face is seen from behind
SHOULDER_SCREEN_X, MAX_SHOULDER_DEPTH = 0.72, 0.85  # the second is of the subject's depth
CLOSENESS_EXTENTS = (0.25, 4)  # frames spanned, beyond which the slider has no more effect
TRAVEL_JERK, MIN_DISTANCE_M = 0.7, 0.1  # the first is against the same jerk in a pan
ROOMY_M, ROOMY_CLEARANCES = 0.45, 1.5  # the room that a camera would like: the larger of these
# Slanted, so that no two rays share a column and a pole cannot slip between them all.
GRID = np.array(
    [(0.28 * x + 0.14 * y, y) for x, y in product(range(-3, 4), (-0.75, -0.25, 0.25, 0.75))]
)
# Rays at the left and the right, where a thing in front frames a wide shot more than it blocks it.
SIDES, FRAMING_SHARE = np.array([GRID[:, 0] < -0.72, GRID[:, 0] > 0.72]), 0.3
RAY_DISTANCES, RAY_SIZES = 8, 20  # a ray's length, in subject distances plus subject sizes
SCENERY_SIZES = 0.12  # a hit this far above the feet is not the ground
FOREGROUND, NEAR_FOREGROUND, IN_FRONT = (0.85, 0.35), (0.3, 0.1), 0.95  # of the subject's distance
WALL_BEHIND_SIZES = (1.3, 0.3)
HEAD_SIZES, STACKED_HEADS, LIKE_DEPTH_LN = 0.15, (1.6, 0.6), 0.45
EDGE_HEAD, EDGE_HEAD_HALF_FRAMES = 0.75, (0.05, 0.2)  # the first is against a stacked head
NEAREST_AGENTS, ENOUGH_AGENTS, AGENT_HEAD_HEIGHT = 80, 10, 0.8
REVEAL_S = (0.05, 1.0)  # after its span. The first sample is also the end of the shot before


def composition(views: CameraViews) -> Costs:
    """The subjects' size, direction and place in the frame. Casts no rays."""
    framing, aim = views.framing, views.aim
    setup, actor, frames = framing.setup, framing.subject.actor, framing.frames
    oversize = np.log(np.maximum(aim.fill, 1e-3))
    on_tripod = (views.positions[:, :1] == views.positions[:, -1:]).all(axis=2)
    leeway = TRIPOD_LEEWAY * (on_tripod & framing.subject.moving[frames])
    yield cost("too_small", -oversize - leeway)
    yield cost("too_large", oversize)
    yield cost("does_not_fit", (aim.least > aim.most).any(axis=2))
    if not actor.is_prop:
        off = framing.degrees_off_facing(views.positions, framing.subject)
        if not framing.over:
            ranges = np.array([DIRECTIONS[name] for name in setup.directions])
            outside = np.maximum(ranges[:, 0] - off[..., None], off[..., None] - ranges[:, 1])
            yield cost("wrong_direction", outside.min(axis=2))
        name = "close_from_behind" if framing.tight else "from_behind"
        yield cost(name, off, 1 if actor.head else HEADLESS_BACK)
    if actor.traits.upright:
        low, high = ANGLES[setup.angle]
        rise = np.degrees(np.arcsin(unit(views.positions - actor.eye[frames])[..., 2]))
        stands = framing.subject.stature[frames] > LYING_STATURE[0]
        off = np.maximum(rise - high, (low - rise) * framing.tight)
        yield cost("off_angle", off, stands * (1 if framing.tight else LOOSE_ANGLE))
    yield cost("too_near", length(actor.eye[frames] - views.positions) / actor.size)
    yield cost("steep", np.abs(views.angles[..., 1]))
    extent = views.subject_extent / min(1, actor.size)
    yield cost("towering", np.minimum(extent, 1) * views.half_views[..., 1])
    yield cost("speck_in_vista" if setup.size == "extreme_long" else "speck", extent)
    if len(people := [each.actor for each in framing.framed if each.actor.head]) > 2:
        screen, depths = views.screen(np.stack([each.eye[frames] for each in people], axis=1))
        gaps = np.diff(np.sort(screen[..., 0], axis=-1), axis=-1).min(axis=-1)
        yield cost("stacked", gaps * views.half_views[..., 0] * depths.min(axis=-1) / actor.size)
    if framing.over:
        eyes = np.stack([framing.over.actor.eye[frames], actor.eye[frames]], 1)
        screen, depths = views.screen(eyes)
        yield cost("shoulder_misplaced", np.abs(np.abs(screen[..., 0, 0]) - SHOULDER_SCREEN_X))
        yield cost("shoulder_not_in_front", depths[..., 0] > MAX_SHOULDER_DEPTH * depths[..., 1])
        yield cost("shoulder_looms", depths[..., 0] / np.maximum(depths[..., 1], 1e-3))


def lens_and_move(framing: Framing, mounts: CameraMounts, settings: Settings) -> Costs:
    """How far each camera's lens and move are from what the user likes."""
    lenses, moves = mounts.lenses_mm[:, None], mounts.moves[:, None]
    unusual = np.abs(np.log(lenses / usual_lens(framing, settings, mounts.moves)[:, None]))
    if framing.setup.lens_mm:
        yield cost("wrong_lens", unusual)
    else:
        yield cost("odd_lens", unusual)
        yield cost("wide_lens", lenses / settings.sensor_mm)
    yield cost("movement", ~np.isin(moves, STILL_MOVES), 0.5 - settings.movement)


def closeness(views: CameraViews, settings: Settings) -> Costs:
    size = np.log(np.clip(views.subject_extent, *CLOSENESS_EXTENTS))
    yield cost("closeness", size, 0.5 - settings.closeness)


def camera_motion(
    views: CameraPoses, angles: Array, anchor: Array, frames: Array, fps: float
) -> Costs:
    """The speed and acceleration of the picture at `anchor`, by finite differences."""
    if len(frames) < 3:
        return
    step = float(np.median(np.diff(frames))) / fps or 1.0
    widths = 1 / (2 * views.half_views.max(axis=2))
    yield cost("fast_pan", length(np.gradient(angles, axis=1)) / step * widths)
    turning, travel = (
        np.pad(length(np.diff(each, 2, axis=1)), ((0, 0), (1, 1)), "edge") / step**2 * widths
        for each in (angles, views.positions)
    )
    distance = np.maximum(length(anchor - views.positions), MIN_DISTANCE_M)
    even = np.pad(np.diff(frames, 2), 1, "edge") == 0  # a short step would pass for a jerk
    yield cost("jerky", np.maximum(turning, TRAVEL_JERK * travel / distance), even)


def clearance(
    positions: Array,
    frames: Array,
    occlusion: OcclusionQuery,
    clearance_m: float,
    consecutive: bool = True,
) -> Costs:
    """Cameras that touch the set or an actor, or cross the set between `consecutive` samples."""
    reach, frames = max(ROOMY_M, ROOMY_CLEARANCES * clearance_m), np.tile(frames, len(positions))
    room = occlusion.clearance(frames, positions.reshape(-1, 3), reach).reshape(positions.shape[:2])
    collides, moved = room < clearance_m, (positions[:, 1:] != positions[:, :-1]).any(axis=2)
    moved &= consecutive
    hits = occlusion.world.solid.cast(positions[:, :-1][moved], positions[:, 1:][moved]).distances
    collides[:, 1:][moved] |= np.isfinite(hits)
    yield cost("in_geometry", collides)
    yield cost("cramped", ramp(room, reach, clearance_m))


def visibility(framing: Framing, motion: ActorMotion, clear_share: Array) -> Costs:
    """One framed actor's occlusion, from `probe_visibility`."""
    if motion is framing.subject:
        yield cost("hidden", clear_share < MIN_PROBE_SHARE)
        yield cost("partly_hidden", 1 - clear_share)
    else:
        yield cost("others_hidden", (1 - clear_share) / min(len(framing.framed) - 1, 2))


def hiding(
    poses: CameraPoses, frames: Array, occlusion: OcclusionQuery, reveal: bool = True
) -> Costs:
    """Showing an actor while a note hides it, and not showing it just after."""
    if occlusion.world.hiding:
        yield cost("shown_too_soon", exposure(occlusion, poses, frames) > 0)
        if reveal:
            yield cost("not_revealed", missed_reveals(occlusion, poses, frames, REVEAL_S))


def surroundings(views: CameraViews, occlusion: OcclusionQuery, rows: Array) -> Costs:
    """What else is in the frame, from a coarse depth map. Only the samples `rows` are measured."""
    framing, origins = views.framing, views.positions[:, rows, None]
    actor, frames = framing.subject.actor, framing.frames[rows]
    local = np.concatenate([GRID * views.half_views, np.ones((len(origins), len(GRID), 1))], axis=2)
    rays = unit(local[:, None] @ views.axes[:, rows])  # [camera, row, ray, 3]
    nearest = np.min([length(m.actor.eye[frames, None] - origins) for m in framing.framed], axis=0)
    far = RAY_DISTANCES * nearest + RAY_SIZES * actor.size
    starts = np.broadcast_to(origins, rays.shape).reshape(-1, 3)
    ends = (origins + rays * far[..., None]).reshape(-1, 3)
    depths = occlusion.world.opaque.cast(starts, ends).distances.reshape(rays.shape[:3])
    hit, depths = np.isfinite(depths), np.minimum(depths, far)
    above = origins[..., 2] + rays[..., 2] * depths - actor.low[frames, 2, None]
    scenery, behind = hit & (above > SCENERY_SIZES * actor.size), (depths - nearest) / actor.size
    in_front = scenery * ramp(depths / nearest, *FOREGROUND)
    frames_it = (
        (in_front > 0)
        & (depths / nearest > NEAR_FOREGROUND[0])
        & SIDES.any(axis=0)
        & (not framing.tight)
    )
    yield cost("foreground", (in_front * np.where(frames_it, FRAMING_SHARE, 1)).mean(axis=2))
    yield cost("near_foreground", (scenery * ramp(depths / nearest, *NEAR_FOREGROUND)).mean(axis=2))
    if not framing.tight:
        yield cost(
            "unframed", 1 - np.mean([frames_it[..., side].any(axis=2) for side in SIDES], axis=0)
        )
    yield cost("against_wall", (scenery * (behind > 0) * ramp(behind, *WALL_BEHIND_SIZES)).mean(2))
    yield cost("empty_background", scenery.mean(axis=2))
    some = scenery.any(axis=2)
    spread = np.std(np.log(np.maximum(depths, 1e-3)), axis=2, where=scenery | ~some[..., None])
    yield cost("flat_background", spread * some)
    ray_frames = np.broadcast_to(frames[:, None], depths.shape).ravel()
    ends = (origins + rays * IN_FRONT * nearest[..., None]).reshape(-1, 3)
    cast = [each.index for each in framing.framed]
    people = occlusion.blocked_by_bodies(ray_frames, starts, ends, cast)
    name = "shoulder_blocks" if framing.over else "people_in_front"
    yield cost(name, people.reshape(depths.shape).mean(axis=2))
    yield from _other_heads(views, rows)
    yield from _crowd_behind(views, rows)


def _other_heads(views: CameraViews, rows: Array) -> Costs:
    framing, poses = views.framing, views.at_samples(rows)
    own = [motion.actor for motion in (framing.subject, framing.over) if motion]
    others = [actor for actor in framing.subject.world.actors if actor.head and actor not in own]
    if not others:
        return
    frames, sizes = framing.frames[rows], np.array([actor.size for actor in others])
    screen, depths = poses.screen(np.stack([actor.eye[frames] for actor in others], axis=1))
    heads, head_depths = poses.screen(np.stack([m.actor.eye[frames] for m in framing.framed], 1))
    depths, head_depths = (np.maximum(each, MIN_DISTANCE_M) for each in (depths, head_depths))
    width = HEAD_SIZES * sizes / depths / views.half_views[..., :1]
    on_edge = (np.abs(np.abs(screen[..., 0]) - 1) < width) & (np.abs(screen[..., 1]) < 2)
    apart = np.abs(screen[..., None, 0] - heads[..., None, :, 0]) / width[..., None]
    like_depth = np.abs(np.log(depths[..., None] / head_depths[..., None, :])) < LIKE_DEPTH_LN
    stacked = (ramp(apart, *STACKED_HEADS) * like_depth * (apart > 1e-6)).max(axis=3)
    overlap = EDGE_HEAD * on_edge * ramp(width, *EDGE_HEAD_HALF_FRAMES) + stacked
    present = np.stack([actor.present[frames] for actor in others], axis=1)
    yield cost("other_heads", (overlap * present).max(axis=2))


def _crowd_behind(views: CameraViews, rows: Array) -> Costs:
    subject, frames = views.framing.subject, views.framing.frames[rows]
    if (extras := subject.world.extras) and (subject.actor.extra or not views.framing.tight):
        middle = frames[len(frames) // 2]
        near = extras.nearest(middle, subject.actor.core[middle])[:NEAREST_AGENTS]
        if not len(near):
            return
        heads = extras.places[frames[:, None], near]
        heads = heads + UP * AGENT_HEAD_HEIGHT * extras.tops(frames, near)[..., None]
        shown = (np.abs(views.at_samples(rows).screen(heads)[0]) < 1).all(axis=3).sum(axis=2)
        missing = ramp(shown, min(ENOUGH_AGENTS, len(near)), 0)
        yield cost("extra_alone" if subject.actor.extra else "crowd_unseen", missing)
