"""Draws candidate cameras for a setup: a lens, a side, a height, and the distance that fits."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import UP, Array, bearing, flat, from_bearing, length
from ...maths.projection import half_view
from ...model.settings import Settings
from ...model.shots import ANGLES, DIRECTIONS, STILL_MOVES
from .framing import THIRD, Framing
from .moves import CameraMounts
from .shot_sizes import LENS_MM

ADVENTUROUS = 0.25  # the share of candidates that stray from the setup, in case the set forbids it
LOWEST_M = 0.35


def usual_lens(framing: Framing, settings: Settings, moves: Array) -> Array:
    """A moving camera goes wider. In a tall picture the same view takes a longer lens."""
    if framing.setup.lens_mm:
        return np.full(len(moves), framing.setup.lens_mm)
    take = framing.subject.take
    tallness = np.sqrt(min(1, 1 / take.aspect) * 16 / 9)
    lens = LENS_MM[framing.setup.size] * tallness * settings.sensor_mm / 36
    result: Array = lens * np.where(moves == "track", 0.8, 1)
    return result


def sample_mounts(
    framing: Framing,
    row: int,
    settings: Settings,
    count: int,
    random: np.random.Generator,
    cramped: bool = False,
) -> CameraMounts:
    """`row` is the framing's key frame. In a `cramped` place every candidate may stray."""
    setup, subject, frame = framing.setup, framing.subject, int(framing.frames[row])
    actor, take = subject.actor, subject.take
    strays = random.random(count) < (1 if cramped else ADVENTUROUS)
    moves = _moves(framing, row, settings, random.choice(setup.moves, count), strays & cramped)
    wanted = usual_lens(framing, settings, moves)
    spread = random.normal(0, 0.2, count) * (setup.lens_mm is None)
    wanted = wanted * np.exp(spread - strays * random.uniform(0, 1.1, count))
    sides = np.where(np.arange(count) % 2, 1, -1)
    ranges = np.array([DIRECTIONS[name] for name in random.choice(setup.directions, count)])
    ranges[strays & (random.random(count) < 0.6)] = DIRECTIONS["any"]
    swing = np.radians(random.uniform(*ranges.T))
    in_step = random.random(count) < 0.6
    if cramped:  # the subject's own path is the one place known to be free
        on_path = in_step & (moves == "track")
        swing = np.where(
            on_path, np.round(swing / np.pi) * np.pi + random.normal(0, 0.04, count), swing
        )
    bearings = actor.facing[frame] + sides * swing
    if len(framing.framed) == 2 and not subject.moving[frame]:
        # Two who stand together are seen from the line between them, wherever they look.
        toward = bearing(framing.framed[1].place[frame] - subject.place[frame])
        if np.cos(toward - actor.facing[frame]) > 0.5:
            bearings = toward + sides * swing
    tilt = np.radians(random.uniform(*ANGLES[setup.angle], count))
    tilt = np.where(strays & (random.random(count) < 0.3), random.uniform(-0.1, 0.5, count), tilt)
    pivot, eye = framing.anchor[row], _eye_level(framing, frame)

    def fitted(lenses: Array) -> Array:
        views = half_view(lenses, settings.sensor_mm, take.aspect)
        distance = framing.distance_for(row, from_bearing(bearings), views)
        for _ in range(2):
            rise = np.maximum(eye + distance * np.tan(tilt), actor.low[frame, 2] + LOWEST_M)
            arms = from_bearing(bearings) * distance[:, None] + UP * (rise - pivot[2])[:, None]
            arms /= length(arms)[:, None]
            arms *= framing.distance_for(row, arms, views)[:, None]
            distance = length(flat(arms))
        result: Array = arms
        return result

    if framing.over:
        assert actor.head
        line = flat(framing.over.actor.eye[frame] - actor.eye[frame])
        behind = length(line) + actor.size * random.uniform(0.6, 1.4, count)
        bearings = np.full(count, bearing(line))
        wanted = wanted * behind / length(flat(fitted(wanted)))
    primes = np.array(settings.lenses_mm, float)
    lenses = primes[np.abs(np.log(primes / wanted[:, None])).argmin(axis=1)]
    if setup.lens_mm:
        lenses = np.where(strays, lenses, setup.lens_mm)
    if framing.over:
        # Toric placement: the two heads a chosen angle apart on the screen.
        across = half_view(lenses, settings.sensor_mm, take.aspect)[:, 0]
        apart = np.arctan(THIRD * across) + np.arctan(random.uniform(0.55, 0.88, count) * across)
        ratio = length(flat(fitted(lenses))) * np.sin(apart) / max(float(length(line)), 1e-6)
        bearings = bearings + sides * (np.arcsin(np.minimum(ratio, 0.95)) - apart)
    speeds = (0.5 + settings.movement) * np.where(random.random(count) < 0.75, 1, -1)
    speeds = np.where(moves == "orbit", speeds * random.choice((-1, 1), count), speeds)
    pivots = np.tile(pivot, (count, 1))
    origins = pivot + fitted(lenses)
    return CameraMounts(moves, origins, pivots, speeds, in_step, lenses, np.full(count, frame))


def _moves(framing: Framing, row: int, settings: Settings, moves: Array, forced: Array) -> Array:
    """Track only with a subject that travels, and follow the ends of the movement slider."""
    subject, frame = framing.subject, int(framing.frames[row])
    reach = subject.take.count(1)
    travels = subject.moving[max(frame - reach, 0) : frame + reach].mean() > 0.3
    moves = moves.astype("U8")
    some = np.arange(len(moves)) % 4 >= 2
    if settings.movement > 0.7:
        moves[some & np.isin(moves, STILL_MOVES)] = "track" if travels else "dolly"
    elif settings.movement < 0.3:
        moves[(some | (settings.movement == 0)) & ~np.isin(moves, STILL_MOVES)] = "pan"
    if not travels:
        moves[moves == "track"] = "hold"
    elif settings.movement > 0:
        moves[forced & some] = "track"
    return moves


def _eye_level(framing: Framing, frame: int) -> float:
    """Wide shots sit a little under the eyes, which keeps verticals upright."""
    levels = []
    for motion in framing.framed:
        actor = motion.actor
        floor = actor.low[frame, 2]
        if actor.kind == "figure":
            eye = actor.eye[frame, 2]
            levels.append(
                eye if framing.tight else floor + max(0.8 * (eye - floor), 0.5 * actor.size)
            )
        else:
            levels.append(floor + 0.65 * (actor.high[frame, 2] - floor))
    return float(np.mean(levels))
