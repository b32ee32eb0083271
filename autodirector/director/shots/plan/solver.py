"""Moves sampled cameras by least squares until they meet a plan's constraints."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ....maths.arrays import Array, bearing, flat, from_bearing, length
from ....maths.projection import half_view
from ....model.settings import Settings
from ...camera.directed_moves import DirectedMounts, DirectedMove
from ...camera.framing import Framing, clamp_aim
from ...camera.moves import CameraMounts
from ...camera.placement import nearest_lenses, sample_mounts
from ...camera.subject_tracks import SmoothedTrack
from .constraints import (
    MIN_HEIGHT_M,
    TOLERANCES,
    ShotConstraints,
    bearings_of,
    side_angle,
    side_line,
)

ROUNDS, DIFFERENCE_STEP, MAX_STEP, MIN_STEP = 18, 1e-4, 0.5, 1e-3
DAMPING_FACTORS = (0.3, 12)  # after a better step, and after a worse one
BOUNDS = (-3, -np.inf, -1.5, np.log(6)), (9, np.inf, 1.5, np.log(600))  # of the four parameters
INITIAL_PULL = 0.25  # keeps what the plan leaves unsaid; a constraint pulls with 20 to 30
SOLVED_COST, SAME_LENS_BONUS, PRIME_LENS_BONUS = 0.2, 0.4, 0.3  # in squared tolerances
FIT_MARGIN, ON_FLOOR_M = 0.04, 0.01  # the first is in half frames
# The most that each constraint is relaxed, in its own units, in case the set forbids it.
MAX_SLACK = {"size": 0.45, "direction": 1.3, "angle": 0.4, "heading": 1.0, "anchor": 1.2}
MAX_SLACK |= {"height": 0.8}
MIN_RELAXATION, RELAXED_SHARE, RELAXED_LENS_SHARE, ONLY_SIZE_EVERY = 0.1, 0.6, 0.3, 4
MIN_MOVE_SHARE = 0.12  # of a move that is cut short, in case the set has no room for it


@dataclass(frozen=True, eq=False)
class SolvedMounts:
    mounts: CameraMounts
    errors: Mapping[str, Array]  # [camera], for each constraint as it was written
    floored: Array  # [camera]: it would have gone lower but for the floor


@dataclass(eq=False)
class PlacementSolver:
    """A camera is four parameters: ln distance, bearing, elevation and ln focal length."""

    constraints: ShotConstraints
    framing: Framing
    track: SmoothedTrack
    settings: Settings
    scripted: bool  # the plan will move the camera, so its mount must hold still
    move: DirectedMove | None = None

    def __post_init__(self) -> None:
        self.row = int(np.abs(self.framing.frames - self.constraints.key).argmin())
        self.pivot, self.aspect = self.framing.anchor[self.row], self.framing.subject.world.aspect

    def sample_and_solve(
        self, count: int, random: np.random.Generator, relaxed: bool
    ) -> SolvedMounts:
        """Sample `count` cameras and solve them, with random slack if `relaxed`."""
        fragment = self.constraints.fragment
        mounts = sample_mounts(self.framing, self.row, self.settings, count, random, relaxed)
        if fragment.move or self.scripted:
            mounts = replace(mounts, moves=np.full(count, fragment.move_kind or "hold"))
        origins, lenses = mounts.origins.copy(), mounts.lenses_mm
        relaxation = np.linspace(MIN_RELAXATION, 1, count) * relaxed
        # A size is a range, so some cameras only move in or out, and may still meet the plan.
        only_size = np.arange(count) % ONLY_SIZE_EVERY == 0
        if fragment.lens_mm:
            any_lens = (random.random(count) < RELAXED_LENS_SHARE * relaxation) & ~only_size
            lenses = np.where(any_lens, lenses, fragment.lens_mm)
        if fragment.side:  # those on the other side are mirrored
            line = fragment, self.constraints.targets, self.framing.subject
            point, along = side_line(*line, self.constraints.key)
            wrong = side_angle(*line, origins, self.constraints.key) < 0
            left = from_bearing(np.array(along + np.pi / 2))
            origins[wrong] -= 2 * ((origins[wrong] - point) @ left)[:, None] * left
        if fragment.direction is not None:
            actor = self.constraints.actor_or_subject(fragment.direction_of).actor
            key, sides = self.constraints.key, np.resize(bearings_of(fragment), count)
            way, core = from_bearing(actor.facing[key] + sides), actor.core[key]
            reach = length(flat(origins - self.pivot)) + length(flat(self.pivot - core))
            origins[:, :2] = (core + way * reach[:, None])[:, :2]
        for axis, value in self.constraints.pinned().items():
            origins[:, axis] = value
        mounts = replace(mounts, origins=origins, lenses_mm=lenses)
        if self.move:
            shortened = relaxed & (random.random(count) < RELAXED_SHARE) & (not self.move.turns)
            shares = np.where(shortened, MIN_MOVE_SHARE ** random.random(count), 1)
            mounts = DirectedMounts.of(mounts, self.move, shares)
        slack = {}
        for name in self._measure(mounts)[0]:
            drawn = MAX_SLACK.get(name.split()[0], 0) * relaxation * random.uniform(-1, 1, count)
            gives = random.random(count) < RELAXED_SHARE
            slack[name] = drawn * np.where(only_size, name.split()[0] == "size", gives)
        mounts = self.solve(mounts, slack)
        errors, _, sunk = self._measure(mounts)
        return SolvedMounts(mounts, errors, sunk > -ON_FLOOR_M)

    def solve(self, mounts: CameraMounts, slack: Mapping[str, Array]) -> CameraMounts:
        """Solve for position. Change the lens only if that fails, and to a prime if one will do."""
        mounts, costs = self._minimise(mounts, slack, zooms=False)
        if self.constraints.fragment.lens_mm or costs.max() < SOLVED_COST:
            return mounts
        zoomed, zoomed_costs = self._minimise(mounts, slack, zooms=True)
        nearest = nearest_lenses(zoomed.lenses_mm, self.settings)
        with_primes = replace(zoomed, lenses_mm=nearest)
        primed, primed_costs = self._minimise(with_primes, slack, zooms=False)
        adjusted = [costs - SAME_LENS_BONUS, primed_costs - PRIME_LENS_BONUS, zoomed_costs]
        best = (np.argmin(adjusted, axis=0), np.arange(len(costs)))
        origins = np.array([each.origins for each in (mounts, primed, zoomed)])[best]
        lenses = np.array([mounts.lenses_mm, nearest, zoomed.lenses_mm.round(1)])[best]
        return replace(mounts, origins=origins, lenses_mm=lenses)

    def _measure(self, mounts: CameraMounts) -> tuple[dict[str, Array], Array, Array]:
        """Each [camera]: the constraints' errors, the subjects' overflow of the frame, and the
        depth below the lowest allowed height."""
        positions = mounts.positions(self.track, self.framing.frames)
        views = half_view(mounts.lenses_mm, self.settings.sensor_mm, self.aspect)[:, None]
        aim = self.framing.aim(positions, views)
        angles = clamp_aim(aim.ideal, aim.least, aim.most)
        overflow = np.maximum(aim.least - aim.most + FIT_MARGIN * views, 0).sum(axis=2).mean(axis=1)
        sunk = self.constraints.floor + MIN_HEIGHT_M - mounts.origins[:, 2]
        overflow *= not self.constraints.fragment.is_locked_off
        if 2 in self.constraints.pinned():
            sunk = sunk * 0 - 1
        errors = self.constraints.errors(self.framing, positions, angles, views)
        if isinstance(mounts, DirectedMounts):
            errors["amount"] = np.log(mounts.shares())
        return errors, overflow, sunk

    def _as_mounts(self, mounts: CameraMounts, parameters: Array) -> CameraMounts:
        reach, turn, rise, lens = parameters.T
        offsets = from_bearing(turn) * np.cos(rise)[:, None]
        offsets[:, 2] = np.sin(rise)
        origins = self.pivot + offsets * np.exp(reach)[:, None]
        return replace(mounts, origins=origins, lenses_mm=np.exp(lens))

    def _minimise(
        self, mounts: CameraMounts, slack: Mapping[str, Array], zooms: bool
    ) -> tuple[CameraMounts, Array]:
        """Levenberg-Marquardt for all the cameras at once. Also returns their costs."""
        offsets, count = mounts.origins - self.pivot, len(mounts)
        rise = np.arctan2(offsets[:, 2], length(flat(offsets)))
        log_reach = np.log(length(offsets) + 1e-3)
        initial = np.c_[log_reach, bearing(offsets), rise, np.log(mounts.lenses_mm)]
        free = np.eye(4)[: 3 + zooms]
        probes = np.r_[np.zeros((1, 4)), DIFFERENCE_STEP * free]
        rows = np.tile(np.arange(count), len(probes))
        many = mounts[rows]

        def residuals(parameters: Array) -> Array:
            """[probe, camera, residual], with the pull to the initial values last."""
            tried = (parameters + probes[:, None]).reshape(-1, 4)
            errors, overflow, sunk = self._measure(self._as_mounts(many, tried))
            columns = [
                (error - (slack[name][rows] if name in slack else 0)) / TOLERANCES[name.split()[0]]
                for name, error in errors.items()
            ]
            columns += [overflow / TOLERANCES["fit"], np.maximum(sunk, 0) / TOLERANCES["floor"]]
            table: Array = np.c_[np.stack(columns, axis=1), INITIAL_PULL * (tried - initial[rows])]
            return table.reshape(len(probes), count, -1)

        parameters, table, damping = initial.copy(), residuals(initial), np.full(count, 1.0)
        for _ in range(ROUNDS):
            differences = (table[1:] - table[0]) / DIFFERENCE_STEP
            jacobian = np.moveaxis(differences, 0, 1)  # [camera, number, error]
            system = jacobian @ jacobian.swapaxes(1, 2) + damping[:, None, None] * np.eye(len(free))
            step = -np.linalg.solve(system, jacobian @ table[0][..., None])[..., 0] @ free
            step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / MAX_STEP, 1)
            if np.abs(step).max() < MIN_STEP:
                break
            moved = np.clip(parameters + step, *BOUNDS)
            moved[:, 3] = moved[:, 3] if zooms else initial[:, 3]
            fresh = residuals(moved)
            better = (fresh[0] ** 2).sum(axis=1) < (table[0] ** 2).sum(axis=1)
            parameters[better], table[:, better] = moved[better], fresh[:, better]
            damping *= np.where(better, *DAMPING_FACTORS)
        settled = self._as_mounts(mounts, parameters)
        lenses = settled.lenses_mm if zooms else mounts.lenses_mm
        return replace(settled, lenses_mm=lenses), (table[0, :, :-4] ** 2).sum(axis=1)
