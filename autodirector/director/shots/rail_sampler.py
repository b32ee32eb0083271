"""Draws random cameras for a stretch of the action, varies good ones, and fits them to it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...maths.arrays import UP, Array, bearing, flat, length, unit
from ...maths.filters import trend_matrix
from ...maths.projection import half_view, yaw_and_pitch
from ...model.settings import Settings
from ...model.shots import ANGLES, STILL_MOVES, Setup
from ..action.action_map import ActionPoints
from ..camera.placement import FULL_FRAME_MM, nearest_lenses
from ..camera.poses import CameraPoses
from ..camera.rails import RailChoices, Rails, fit_rails
from ..events.event_tree import EventTree

LENS_MM, LENS_SPREAD = 40, 0.25  # the second is a natural logarithm
DOWN_DEG, DOWN_SPREAD_DEG, CLIMB_DEG, PITCH_LIMITS = 16, 14, 35, np.radians((-89.5, 60))
FILLS, DWELLS, CENTRINGS = (0.55, 0.92), (1, 1, 1, 0.9, 0.75, 0.6), (0, 0, 0.5, 1)
LAGS_S, PURSUITS = (0.3, 0.45, 0.8, 1.4), (1, 1, 1, 0.8, 0.55)
# The spread of a varied camera about its parent: radians, radians, ln of lens, fill and lift.
NUDGES, NUDGED_FILLS, REDRAWN_SHARE = (0.25, 0.12, 0.18, 0.1, 0.08), (0.35, 1.1), 0.2
SIDE_SHARE, SIDE_SPREADS = 0.6, (0.35, 0.12)  # of cameras, put on the film's side; radians
SQUARE_SHARE, SQUARE_SPREAD = 0.3, 0.15  # likewise, square to the plane that the action lies in
# Some cameras look from one lead to the other, on a longer lens, so that both are large.
LINE_SIZES, LINE_SHARE, LINE_SPREAD, LINE_LENS = 3, 0.35, 0.15, 1.3
READING_SHARE, READING_LEAN = 0.5, 0.02  # of cameras, put square to lettering; toward its foot
MIN_STEER_RADIANS, STEER_S, STEER_SIZES_PER_S, STEERING_SHARE = 0.4, 0.8, 0.3, 0.5
WITH_COURSE, WITH_LINE = 1, 2  # a track turns as the lead does, or as the line between two does
# Sets of points to hold, by their importance: all with the context, the main action, the heart.
WIDE, MAIN, HEART, CONTEXT_MASS, SOLO_SUBJECTS = 0.05, 0.25, 0.65, (0.1, 0.5), 3
OPENING_SHARE, PUSHED_TO = 0.15, (2, 3)  # a camera may open on the first set, and go in on these
ROOM_SHARE = 0.85  # of the way to a wall, where a camera goes that would have been behind it
RAIL_MOVES = {"tilt": "pan", "crane": "dolly", "orbit": "dolly"}  # the nearest that a rail does


@dataclass(frozen=True)
class Bearings:
    """Radians. A plan may fix the `yaw` and `pitch`; `side` has those of the film's master."""

    yaw: float | None = None
    pitch: float | None = None
    side: tuple[float, float] | None = None


class RailSampler:
    def __init__(
        self,
        tree: EventTree,
        action: ActionPoints,
        setup: Setup,
        settings: Settings,
        bearings: Bearings,
    ) -> None:
        self.action, self.setup, self.settings, self.bearings = action, setup, settings, bearings
        self.world, frames = tree.world, action.frames
        self._seconds, self._targets = frames / self.world.rate, _targets(action)
        lead = tree.motions[int(np.bincount(action.owners, action.masses.sum(axis=0)).argmax())]
        # In a lift or on a deck, a camera that holds still does so there.
        carrier = lead.actor.carrier
        self._ride = np.zeros((len(frames), 3)) if carrier is None else carrier[frames, :, 3]
        self._points = np.hstack([action.points, action.context]) - self._ride[:, None]
        velocity = flat(lead.velocity[frames])
        course = trend_matrix(self._seconds, STEER_S) @ np.unwrap(bearing(velocity))
        keeps_going = length(velocity).min() > STEER_SIZES_PER_S * lead.actor.size
        self._line = _line_between_leads(action)
        line = (
            course
            if self._line is None
            else trend_matrix(self._seconds, STEER_S) @ np.unwrap(bearing(self._line))
        )
        turns = np.array([0 * course, course, line])
        self._turns = turns - turns[:, len(course) // 2, None]
        self._steers = keeps_going and np.ptp(course) > MIN_STEER_RADIANS
        tallness = np.sqrt(min(1, 1 / self.world.aspect) * 16 / 9)
        self.usual_lens = setup.lens_mm or LENS_MM * tallness * settings.sensor_mm / FULL_FRAME_MM

    def draw(self, count: int, random: np.random.Generator) -> RailChoices:
        yaws = 2 * np.pi * (np.arange(count) + random.random()) / count
        usual = DOWN_DEG if self.setup.angle == "eye" else np.mean(ANGLES[self.setup.angle])
        down = random.normal(usual - CLIMB_DEG * self.action.climbs.mean(), DOWN_SPREAD_DEG, count)
        pitches = -np.radians(down)
        middle = len(self._seconds) // 2
        square = random.random(count) < SQUARE_SHARE * self.action.staging.squares[middle]
        front = yaw_and_pitch(self.action.staging.fronts[middle])[0]
        yaws = np.where(square, random.normal(front, SQUARE_SPREAD, count), yaws)
        if (side := self.bearings.side) is not None:
            near = random.normal(side, SIDE_SPREADS, (count, 2)).T
            yaws, pitches = np.where(random.random(count) < SIDE_SHARE, near, (yaws, pitches))
        lenses = self.usual_lens * np.exp(random.normal(0, LENS_SPREAD, count))
        steers = np.where(self._steers & (random.random(count) < STEERING_SHARE), WITH_COURSE, 0)
        if self._line is not None:
            along = random.random(count) < LINE_SHARE
            steers[along] = WITH_LINE
            ways = self._line[len(self._line) // 2] * random.choice(
                (-1, 1), (count, 1)
            ) + random.normal(0, LINE_SPREAD, (count, 3))
            yaw, pitch = yaw_and_pitch(ways - UP * LINE_SPREAD)
            yaws, pitches = np.where(along, yaw, yaws), np.where(along, pitch, pitches)
            lenses *= np.where(along, LINE_LENS, 1)
        if len(faces := self._reading_angles()):
            reads, angles = random.random(count) < READING_SHARE, random.choice(faces, count)
            yaws, pitches = (
                np.where(reads, angles[:, 0], yaws),
                np.where(reads, angles[:, 1], pitches),
            )
        moves = [RAIL_MOVES.get(move, move) for move in self.setup.moves]
        still = [move for move in moves if move in STILL_MOVES]
        drawn = random.choice(moves if self.settings.movement else still or moves, count)
        return RailChoices(
            *self._aims(yaws, pitches),
            self._lenses(lenses),
            drawn,
            steers * (drawn == "track"),
            random.integers(len(self._targets), size=count),
            random.uniform(*FILLS, count),
            np.zeros(count),
            random.choice(DWELLS, count),
            random.choice(CENTRINGS, count),
            random.choice(PURSUITS, count),
            random.choice(LAGS_S, count),
        )

    def _reading_angles(self) -> Array:
        """[view, 2]: yaws and pitches that are square to a flat actor on some sample."""
        normals, tops = self.action.faces.reshape(-1, 2, 3).swapaxes(0, 1)
        return np.stack(yaw_and_pitch((READING_LEAN * tops - normals)[normals.any(axis=1)]), axis=1)

    def _aims(self, yaws: Array, pitches: Array) -> tuple[Array, Array]:
        yaw, pitch = self.bearings.yaw, self.bearings.pitch
        pitches = pitches.clip(*PITCH_LIMITS) if pitch is None else np.full(len(yaws), pitch)
        return yaws if yaw is None else np.full(len(yaws), yaw), pitches

    def _lenses(self, wanted: Array) -> Array:
        if self.setup.lens_mm:
            return np.full(len(wanted), self.setup.lens_mm)
        return nearest_lenses(wanted, self.settings)

    def vary(self, parents: RailChoices, step: float, random: np.random.Generator) -> RailChoices:
        """Each nudged by about `step` times `NUDGES`, and some with another move, target, dwell
        or centring. Now and then one keeps its direction, which may be exact."""
        count, fresh = len(parents), self.draw(len(parents), random)
        yaws, pitches, lenses, fills, lifts = (
            random.normal(0, step, (len(NUDGES), count)) * np.array(NUDGES)[:, None]
        )
        move, target, dwell, centring = random.random((4, count)) < REDRAWN_SHARE
        turns = random.random(count) > REDRAWN_SHARE
        return RailChoices(
            *self._aims(parents.yaws + yaws * turns, parents.pitches + pitches * turns),
            self._lenses(parents.lenses_mm * np.exp(lenses)),
            np.where(move, fresh.moves, parents.moves),
            np.where(move, fresh.steers, parents.steers),
            np.where(target, fresh.targets, parents.targets),
            np.clip(parents.fills + fills, *NUDGED_FILLS),
            parents.lifts + lifts,
            np.where(dwell, fresh.dwells, parents.dwells),
            np.where(centring, fresh.centrings, parents.centrings),
            np.where(dwell | move, fresh.pursuits, parents.pursuits),
            np.where(centring | move, fresh.lags_s, parents.lags_s),
        )

    def fit(self, choices: RailChoices) -> tuple[Rails, CameraPoses]:
        half_views = half_view(choices.lenses_mm, self.settings.sensor_mm, self.world.aspect)
        rails = fit_rails(
            choices, half_views, self._seconds, self._points, self._targets, self._turns
        )
        rails = Rails(rails.positions + self._ride, rails.angles, rails.centres + self._ride)
        return rails, CameraPoses.aimed(rails.positions, rails.angles, half_views[:, None])

    def with_room(self, choices: RailChoices) -> RailChoices:
        """Every other camera that would be behind a wall comes in front of it, on a wider lens."""
        rails, middle = self.fit(choices)[0], len(self._seconds) // 2
        centres, positions = rails.centres[:, middle], rails.positions[:, middle]
        room = self.world.solid.cast(centres, positions).distances / length(positions - centres)
        wider = self._lenses(choices.lenses_mm * np.clip(ROOM_SHARE * room, 0.05, 1))
        return replace(
            choices, lenses_mm=np.where(np.arange(len(wider)) % 2, wider, choices.lenses_mm)
        )


def _line_between_leads(action: ActionPoints) -> Array | None:
    """[sample, 3]: the direction from one lead to the other, if they are far apart."""
    leads = [action.subjects == subject for subject in action.ranked_subjects[:2]]
    one, other = (action.points[:, own].mean(axis=1) for own in (leads[0], leads[-1]))
    far = length(other - one) > LINE_SIZES * action.scales[:, leads[0]].max(axis=1)
    return unit(other - one) if far.mean() > 0.5 else None


def _targets(action: ActionPoints) -> Array:
    """[target, sample, point and then mark]: the sets of points that a camera may try to hold."""
    importance, context = action.importance, action.context_masses
    context = context / max(context.max(initial=0), 1e-9)
    none = np.zeros(context.shape, bool)
    sets = [
        (importance > WIDE, context > CONTEXT_MASS[0]),
        (importance > WIDE, none),
        (importance > MAIN, context > CONTEXT_MASS[1]),
        (importance > MAIN, none),
        (importance > HEART, none),
    ]
    for subject in action.ranked_subjects[:SOLO_SUBJECTS]:
        own = importance * (action.subjects == subject)
        sets.append((own > MAIN * own.max(axis=1, keepdims=True), none))
    flags = [np.c_[points, marks] for points, marks in sets]
    opening = np.arange(len(importance))[:, None] < OPENING_SHARE * len(importance)
    flags += [np.where(opening, flags[0], flags[closer]) for closer in PUSHED_TO]
    return np.array(list({each.tobytes(): each for each in flags}.values()))
