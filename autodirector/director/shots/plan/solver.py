"""Moves candidate cameras until each meets a fragment's demands, or comes as near as it can."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ....maths.arrays import Array, bearing, flat, from_bearing, length
from ....maths.projection import half_view
from ....model.plan import BEARINGS_DEG
from ....model.settings import Settings
from ...camera.framing import Framing, clamp_aim
from ...camera.moves import CameraMounts, SmoothedTrack
from ...camera.placement import sample_mounts
from .constraints import LOWEST_M, UNITS, ShotConstraints

ROUNDS, NUDGE = 18, 1e-4
HABIT = 0.25  # how firmly a camera keeps what the plan leaves unsaid, against 20 to 30 for a demand
# How far the last of the candidates give way on each demand, in case the set forbids it.
GIVE = {"size": 0.45, "direction": 1.3, "angle": 0.4, "heading": 1.0, "anchor": 1.2, "height": 0.8}


@dataclass(frozen=True, eq=False)
class SolvedMounts:
    mounts: CameraMounts
    misses: Mapping[str, Array]  # [camera], of what was written
    floored: Array  # [camera]: it would have gone lower but for the floor
    strict: Array  # [camera]: it gave way on nothing


class PlacementSolver:
    """A camera is four numbers: the log of its distance, its bearing, its rise and its log lens."""

    def __init__(
        self,
        demands: ShotConstraints,
        framing: Framing,
        route: SmoothedTrack,
        settings: Settings,
        stands: bool,
    ) -> None:
        """It `stands` if the plan will move it, and so the director must not."""
        self.stands = stands
        self.demands, self.framing, self.route, self.settings = demands, framing, route, settings
        self.row = int(np.abs(framing.frames - demands.key).argmin())
        self.pivot, self.aspect = framing.anchor[self.row], framing.subject.take.aspect

    def candidates(self, count: int, random: np.random.Generator, giving: bool) -> SolvedMounts:
        fragment = self.demands.fragment
        mounts = sample_mounts(self.framing, self.row, self.settings, count, random, giving)
        if fragment.move or self.stands:
            mounts = replace(mounts, moves=np.full(count, fragment.move or "hold"))
        origins, lenses = mounts.origins.copy(), mounts.lenses_mm
        give = np.linspace(0.1, 1, count) * giving
        if fragment.lens_mm:
            lenses = np.where(random.random(count) < 0.3 * give, lenses, fragment.lens_mm)
        if (direction := fragment.direction) is not None:
            actor = self.demands.about(fragment.direction_of).actor
            sides = np.radians(
                BEARINGS_DEG[direction] if isinstance(direction, str) else [direction]
            )
            way = from_bearing(actor.facing[self.demands.key] + np.resize(sides, count))
            reach = length(flat(origins - self.pivot)) + length(
                flat(self.pivot - actor.core[self.demands.key])
            )
            origins[:, :2] = (actor.core[self.demands.key] + way * reach[:, None])[:, :2]
        for axis, value in self.demands.pinned().items():
            origins[:, axis] = value
        mounts = replace(mounts, origins=origins, lenses_mm=lenses)
        names = self._measure(mounts)[0]
        slack = {
            name: GIVE.get(name.split()[0], 0)
            * give
            * random.uniform(-1, 1, count)
            * (random.random(count) < 0.6)
            for name in names
        }
        mounts = self.settle(mounts, slack)
        misses, _, sunk = self._measure(mounts)
        return SolvedMounts(mounts, misses, sunk > -0.01, give == 0)

    def settle(
        self, mounts: CameraMounts, slack: Mapping[str, Array] | None = None
    ) -> CameraMounts:
        """Change the lens only where no place will do, and then to one of the set if that will."""
        slack = slack or {}
        mounts, costs = self._descend(mounts, slack, zooms=False)
        if self.demands.fragment.lens_mm or costs.max() < 0.2:
            return mounts
        zoomed, zoomed_costs = self._descend(mounts, slack, zooms=True)
        primes = np.array(self.settings.lenses_mm, float)
        nearest = primes[np.abs(np.log(primes / zoomed.lenses_mm[:, None])).argmin(axis=1)]
        primed, primed_costs = self._descend(replace(zoomed, lenses_mm=nearest), slack, zooms=False)
        best = (
            np.argmin([costs - 0.4, primed_costs - 0.3, zoomed_costs], axis=0),
            np.arange(len(costs)),
        )
        origins = np.array([each.origins for each in (mounts, primed, zoomed)])[best]
        lenses = np.array([mounts.lenses_mm, nearest, zoomed.lenses_mm.round(1)])[best]
        return replace(mounts, origins=origins, lenses_mm=lenses)

    def _measure(self, mounts: CameraMounts) -> tuple[dict[str, Array], Array, Array]:
        positions = mounts.positions(self.route, self.framing.frames)
        views = half_view(mounts.lenses_mm, self.settings.sensor_mm, self.aspect)[:, None]
        aim = self.framing.aim(positions, views)
        angles = clamp_aim(aim.ideal, aim.least, aim.most)
        overflow = np.maximum(aim.least - aim.most + 0.04 * views, 0).sum(axis=2).mean(axis=1)
        sunk = self.demands.floor + LOWEST_M - mounts.origins[:, 2]
        overflow *= not self.demands.fragment.is_locked_off
        if 2 in self.demands.pinned():
            sunk = sunk * 0 - 1
        return self.demands.misses(self.framing, positions, angles, views), overflow, sunk

    def _as_mounts(self, mounts: CameraMounts, numbers: Array) -> CameraMounts:
        reach, turn, rise, lens = numbers.T
        arms = from_bearing(turn) * np.cos(rise)[:, None]
        arms[:, 2] = np.sin(rise)
        origins = self.pivot + arms * np.exp(reach)[:, None]
        return replace(mounts, origins=origins, lenses_mm=np.exp(lens))

    def _descend(
        self, mounts: CameraMounts, slack: Mapping[str, Array], zooms: bool
    ) -> tuple[CameraMounts, Array]:
        """Levenberg and Marquardt's method, for all the cameras at once."""
        arms, count = mounts.origins - self.pivot, len(mounts)
        rise = np.arctan2(arms[:, 2], length(flat(arms)))
        habit = np.c_[np.log(length(arms) + 1e-3), bearing(arms), rise, np.log(mounts.lenses_mm)]
        free = np.eye(4)[: 3 + zooms]
        probes = np.r_[np.zeros((1, 4)), NUDGE * free]
        rows = np.tile(np.arange(count), len(probes))
        many = mounts[rows]

        def errors(numbers: Array) -> Array:
            """[probe, camera, error], the habits last."""
            tried = (numbers + probes[:, None]).reshape(-1, 4)
            misses, overflow, sunk = self._measure(self._as_mounts(many, tried))
            columns = [
                (miss - (slack[name][rows] if name in slack else 0)) / UNITS[name.split()[0]]
                for name, miss in misses.items()
            ]
            columns += [overflow / UNITS["fit"], np.maximum(sunk, 0) / UNITS["floor"]]
            table: Array = np.c_[np.stack(columns, axis=1), HABIT * (tried - habit[rows])]
            return table.reshape(len(probes), count, -1)

        numbers, table, damping = habit.copy(), errors(habit), np.full(count, 1.0)
        for _ in range(ROUNDS):
            slopes = np.moveaxis((table[1:] - table[0]) / NUDGE, 0, 1)  # [camera, number, error]
            system = slopes @ slopes.swapaxes(1, 2) + damping[:, None, None] * np.eye(len(free))
            step = -np.linalg.solve(system, slopes @ table[0][..., None])[..., 0] @ free
            step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / 0.5, 1)
            if np.abs(step).max() < 1e-3:
                break
            moved = np.clip(
                numbers + step, (-3, -np.inf, -1.5, np.log(6)), (9, np.inf, 1.5, np.log(600))
            )
            moved[:, 3] = moved[:, 3] if zooms else habit[:, 3]
            fresh = errors(moved)
            better = (fresh[0] ** 2).sum(axis=1) < (table[0] ** 2).sum(axis=1)
            numbers[better], table[:, better] = moved[better], fresh[:, better]
            damping *= np.where(better, 0.3, 12)
        settled = self._as_mounts(mounts, numbers)
        lenses = settled.lenses_mm if zooms else mounts.lenses_mm
        return replace(settled, lenses_mm=lenses), (table[0, :, :-4] ** 2).sum(axis=1)
