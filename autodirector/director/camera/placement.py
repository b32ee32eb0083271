"""Samples random cameras for a setup: a lens, a side, a height, and the distance that fits."""

from __future__ import annotations

from copy import deepcopy

import numpy as np

from ...maths.arrays import UP, Array, bearing, flat, from_bearing, length, ramp
from ...maths.projection import half_view
from ...model.settings import Settings
from ...model.shots import ANGLES, DIRECTIONS, STILL_MOVES
from .framing import THIRD, Framing
from .moves import CameraMounts
from .shot_sizes import LENS_MM

FULL_FRAME_MM, TRACKING_LENS = 36, 0.8  # the second is a factor on the usual lens
LENS_SPREAD, STRAY_WIDENING = 0.2, 1.1  # natural logarithms of the focal length
# Some cameras stray from the setup, in case the set forbids it: in direction, or in tilt.
STRAY_SHARE, STRAY_DIRECTION_SHARE, STRAY_TILT_SHARE = 0.25, 0.6, 0.3
STRAY_TILT_RADIANS = (-0.1, 0.5)
ON_TRACK_SHARE, ON_TRACK_SPREAD_RADIANS = 0.6, 0.04  # of tracking shots, on the subject's own track
INWARD_SHARE = 0.75  # of dollies and cranes, which go in or down
BEHIND_SHOULDER_SIZES, SHOULDER_SCREEN_X, MAX_TORIC_SINE = (0.6, 1.4), (0.55, 0.88), 0.95
FACING_COSINE, TRAVELLING_SHARE = 0.5, 0.3  # the second is of the frames within a second
LOW_MOVEMENT, HIGH_MOVEMENT = 0.3, 0.7  # beyond these, the slider overrides half of the moves
WIDE_EYE_LEVEL, OBJECT_EYE_LEVEL = 0.8, 0.65  # of the height of the eyes, or of the top
MIRRORED_TILT_SPREAD = 0.3  # reverse shots are from nearly one height
MIN_HEIGHT_M = 0.35
LYING_STATURE, LYING_TILT_RADIANS = (0.45, 0.25), 0.6


def nearest_lenses(wanted_mm: Array, settings: Settings) -> Array:
    """[camera]: the closest of the user's prime lenses, by ratio."""
    primes = np.array(settings.lenses_mm, float)
    result: Array = primes[np.abs(np.log(primes / wanted_mm[:, None])).argmin(axis=1)]
    return result


def usual_lens(framing: Framing, settings: Settings, moves: Array) -> Array:
    """[camera]: the focal length in mm that suits the shot size, the move and the aspect."""
    if framing.setup.lens_mm:
        return np.full(len(moves), framing.setup.lens_mm)
    tallness = np.sqrt(min(1, 1 / framing.subject.world.aspect) * 16 / 9)
    lens = LENS_MM[framing.setup.size] * tallness * settings.sensor_mm / FULL_FRAME_MM
    result: Array = lens * np.where(moves == "track", TRACKING_LENS, 1)
    return result


def sample_mounts(
    framing: Framing,
    row: int,
    settings: Settings,
    count: int,
    random: np.random.Generator,
    cramped: bool = False,
    first_side: int = -1,
    tilt_spread: float = 1,
) -> CameraMounts:
    """`count` cameras, placed for the framing's frame at `row`. If `cramped`, all may stray."""
    setup, subject, frame = framing.setup, framing.subject, int(framing.frames[row])
    actor, world = subject.actor, subject.world
    strays = random.random(count) < (1 if cramped else STRAY_SHARE)
    drawn = random.choice(setup.moves, count)
    moves = _adjust_moves(framing, row, settings, drawn, strays & cramped)
    wanted = usual_lens(framing, settings, moves)
    spread = random.normal(0, LENS_SPREAD, count) * (setup.lens_mm is None)
    wanted = wanted * np.exp(spread - strays * random.uniform(0, STRAY_WIDENING, count))
    sides = np.where(np.arange(count) % 2, -first_side, first_side)
    ranges = np.array([DIRECTIONS[name] for name in random.choice(setup.directions, count)])
    ranges[strays & (random.random(count) < STRAY_DIRECTION_SHARE)] = DIRECTIONS["any"]
    swing = np.radians(random.uniform(*ranges.T))
    on_track = random.random(count) < ON_TRACK_SHARE
    if cramped:  # the subject's own path is the one place known to be free
        on_path = on_track & (moves == "track")
        along = np.round(swing / np.pi) * np.pi + random.normal(0, ON_TRACK_SPREAD_RADIANS, count)
        swing = np.where(on_path, along, swing)
    bearings = actor.facing[frame] + sides * swing
    if len(framing.framed) == 2 and not subject.moving[frame]:
        # Two who stand together are seen from the line between them, wherever they look.
        toward = bearing(framing.framed[1].place[frame] - subject.place[frame])
        if np.cos(toward - actor.facing[frame]) > FACING_COSINE:
            bearings = toward + sides * swing
    level = np.mean(ANGLES[setup.angle])
    tilt = np.radians(level + tilt_spread * (random.uniform(*ANGLES[setup.angle], count) - level))
    if framing.tight:  # a face on the ground is seen from above
        tilt += LYING_TILT_RADIANS * ramp(subject.stature[frame], *LYING_STATURE)
    tilts_astray = strays & (random.random(count) < STRAY_TILT_SHARE)
    tilt = np.where(tilts_astray, random.uniform(*STRAY_TILT_RADIANS, count), tilt)
    pivot, eye = framing.anchor[row], _eye_level(framing, frame)

    def fitted_offsets(lenses: Array) -> Array:
        views = half_view(lenses, settings.sensor_mm, world.aspect)
        distance = framing.distance_for(row, from_bearing(bearings), views)
        for _ in range(2):
            rise = np.maximum(eye + distance * np.tan(tilt), actor.low[frame, 2] + MIN_HEIGHT_M)
            offsets = from_bearing(bearings) * distance[:, None] + UP * (rise - pivot[2])[:, None]
            offsets /= length(offsets)[:, None]
            offsets *= framing.distance_for(row, offsets, views)[:, None]
            distance = length(flat(offsets))
        return np.asarray(offsets)

    if framing.over:
        assert actor.head
        line = flat(framing.over.actor.eye[frame] - actor.eye[frame])
        behind = length(line) + actor.size * random.uniform(*BEHIND_SHOULDER_SIZES, count)
        bearings = np.full(count, bearing(line))
        wanted = wanted * behind / length(flat(fitted_offsets(wanted)))
    lenses = nearest_lenses(wanted, settings)
    if setup.lens_mm:
        lenses = np.where(strays, lenses, setup.lens_mm)
    if framing.over:
        # Toric placement: the two heads a chosen angle apart on the screen.
        across = half_view(lenses, settings.sensor_mm, world.aspect)[:, 0]
        shoulder_x = random.uniform(*SHOULDER_SCREEN_X, count)
        apart = np.arctan(THIRD * across) + np.arctan(shoulder_x * across)
        subject_m = length(flat(fitted_offsets(lenses)))
        ratio = subject_m * np.sin(apart) / max(float(length(line)), 1e-6)
        bearings = bearings + sides * (np.arcsin(np.minimum(ratio, MAX_TORIC_SINE)) - apart)
    speeds = (0.5 + settings.movement) * np.where(random.random(count) < INWARD_SHARE, 1, -1)
    speeds = np.where(moves == "orbit", speeds * random.choice((-1, 1), count), speeds)
    pivots = np.tile(pivot, (count, 1))
    origins = pivot + fitted_offsets(lenses)
    return CameraMounts(moves, origins, pivots, speeds, on_track, lenses, np.full(count, frame))


def sample_mirrored_mounts(
    framing: Framing,
    row: int,
    settings: Settings,
    count: int,
    random: np.random.Generator,
    cramped: bool = False,
) -> CameraMounts:
    """As `sample_mounts`, but the second half is the first from the subject's other side."""
    halves = [
        sample_mounts(
            framing, row, settings, count // 2, draws, cramped, side, MIRRORED_TILT_SPREAD
        )
        for draws, side in ((deepcopy(random), -1), (random, 1))
    ]
    return CameraMounts(*map(np.concatenate, zip(*(vars(h).values() for h in halves), strict=True)))


def _adjust_moves(
    framing: Framing, row: int, settings: Settings, moves: Array, forced: Array
) -> Array:
    """[camera]: the moves, adjusted to the movement slider and to whether the subject travels."""
    subject, frame = framing.subject, int(framing.frames[row])
    reach = subject.world.count(1)
    travels = subject.moving[max(frame - reach, 0) : frame + reach].mean() > TRAVELLING_SHARE
    moves = moves.astype("U8")
    some = np.arange(len(moves)) % 4 >= 2
    if settings.movement > HIGH_MOVEMENT:
        moves[some & np.isin(moves, STILL_MOVES)] = "track" if travels else "dolly"
    elif settings.movement < LOW_MOVEMENT:
        moves[(some | (settings.movement == 0)) & ~np.isin(moves, STILL_MOVES)] = "pan"
    if not travels:
        moves[moves == "track"] = "hold"
    elif settings.movement > 0:
        moves[forced & some] = "track"
    return moves


def _eye_level(framing: Framing, frame: int) -> float:
    """The camera's height in metres. Wide shots sit below the eyes, to keep verticals upright."""
    levels = []
    for actor in (motion.actor for motion in framing.framed):
        floor = actor.low[frame, 2]
        if actor.traits.upright:
            eye = actor.eye[frame, 2]
            lowered = floor + max(WIDE_EYE_LEVEL * (eye - floor), 0.5 * actor.size)
            levels.append(eye if framing.tight else lowered)
        else:
            levels.append(floor + OBJECT_EYE_LEVEL * (actor.high[frame, 2] - floor))
    return float(np.mean(levels))
