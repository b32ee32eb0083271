"""Improves a route by local search: it is bent in windows of time, each of which keeps its best."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...maths.filters import dilate, smooth
from ..scoring.term_costs import TermCosts
from ..scoring.terms import cost
from .route import LEVEL, PROGRESS_LABEL
from .scorer import TakeScorer

SAMPLE_S, BENDS = 0.2, 5  # each bend is tried both ways
ROUNDS, WINDOWS_S = 36, (5.0, 2.4, 3.6, 1.5)
FIRST_REACHES, LAST_REACHES = 0.07, 0.025  # the size of a bend, for each second of its window
AIM_HALF_FRAMES, AIM_EVERY = 0.05, 3  # likewise; and one round in so many turns the camera
THROUGH_FACTOR = 10  # to go through the set, against being too near it
BLURS_S = (0.15, 0.4)
MEND_ROUNDS, MEND_WINDOWS_S, MEND_REACHES = 30, (1.6, 0.9, 2.8), (0.02, 0.25)


class Polisher:
    """A path is [row, 5]: a position, and then a yaw and pitch that add to the attention's aim."""

    def __init__(self, scorer: TakeScorer, route: Array, random: np.random.Generator) -> None:
        self._scorer, self._route, self._random = scorer, route, random
        self._attention, self._fps = scorer.attention, scorer.world.rate
        self.rows, self.path = np.arange(len(route)), np.pad(route, ((0, 0), (0, 2)))
        self.samples = self.rows[:: scorer.world.count(SAMPLE_S)]

    def angles(self, paths: Array, rows: Array) -> Array:
        """[..., row, 2], of `paths` on these consecutive rows."""
        aim = self._attention.aim(paths[..., :3], rows)
        aim[..., 0] = np.unwrap(aim[..., 0], axis=-1)
        result: Array = aim + paths[..., 3:]
        return result

    def polish(self) -> Work[None]:
        for number, size in enumerate(np.geomspace(FIRST_REACHES, LAST_REACHES, ROUNDS).tolist()):
            yield Progress(PROGRESS_LABEL, number / ROUNDS)
            window_s = WINDOWS_S[number % len(WINDOWS_S)]
            self._bend(self.rows, self.samples, window_s, size, number % AIM_EVERY == 1)

    def mend(self, faults: Callable[[], Array]) -> Work[None]:
        """Bend it again, looking at every frame, round the rows on which it has `faults`."""
        for number in range(MEND_ROUNDS):
            yield Progress(PROGRESS_LABEL, number / MEND_ROUNDS)
            if not (faulty := faults()).any():
                return
            window_s = MEND_WINDOWS_S[number % len(MEND_WINDOWS_S)]
            size = float(np.exp(self._random.uniform(*np.log(MEND_REACHES))))
            near = np.flatnonzero(dilate(faulty, round(window_s * self._fps * 0.75)))
            for rows in np.split(near, np.flatnonzero(np.diff(near) > 1) + 1):
                self._bend(rows, rows, window_s, size, number % 4 == 3)

    def _bend(self, rows: Array, samples: Array, window_s: float, size: float, aim: bool) -> None:
        """Try some bends of the consecutive `rows`, and judge their pictures on `samples`."""
        path, random, span = self.path[rows], self._random, max(window_s * self._fps, 2)
        phases = (rows - rows[0]) / span + random.uniform()
        windows, shape = phases.astype(int), np.sin(np.pi * phases) ** 2
        if rows[0] > 0:  # a window that is cut short would leave a step
            shape[windows == 0] = 0
        if rows[-1] < self.rows[-1]:
            shape[windows == windows[-1]] = 0
        scale = np.zeros(path.shape)
        if aim:
            scale[:, 3:] = AIM_HALF_FRAMES * size / LAST_REACHES * np.arctan(self._attention.view)
        else:
            scale[:, :3] = size * LEVEL * self._attention.reaches[rows, None]
        bends = random.normal(size=(BENDS, windows[-1] + 1, 5)) * random.random(
            (BENDS, windows[-1] + 1, 1)
        )
        bends = window_s * scale * bends[:, windows]
        eased = [self._eased(path, rows, blur_s, aim) for blur_s in BLURS_S]
        paths = path + shape[:, None] * np.array([0 * path, *eased, *bends, *-bends])
        totals = np.add.reduceat(
            self._costs(paths, rows, samples), np.flatnonzero(np.diff(windows, prepend=-1)), axis=1
        )
        self.path[rows] = paths[totals.argmin(axis=0)[windows], np.arange(len(rows))]

    def _eased(self, path: Array, rows: Array, blur_s: float, aim: bool) -> Array:
        """The change that would smooth its position, or else its aim."""
        change, values = np.zeros(path.shape), self.angles(path, rows) if aim else path[:, :3]
        change[:, slice(3, 5) if aim else slice(3)] = (
            smooth(values, blur_s * self._fps, keep_slope=True) - values
        )
        return change

    def motion(self, paths: Array, angles: Array, rows: Array) -> TermCosts:
        """Costs [path, row]."""
        changes = []
        for values in (paths[..., :3], angles):
            for order in (1, 2):
                change = np.zeros(values.shape)
                change[:, order - 1 : -1] = np.diff(values, order, axis=1) * self._fps**order
                changes.append(change)
        strays = (paths[..., :3] - self._route[rows]) / self._attention.reaches[rows, None]
        turned = paths[..., 3:] / np.arctan(self._attention.view)
        return TermCosts(self._scorer.motion(changes, rows)).add(
            [cost("off_route", (strays**2).sum(axis=2)), cost("off_aim", (turned**2).sum(axis=2))]
        )

    def _costs(self, paths: Array, rows: Array, samples: Array) -> Array:
        """[path, row]. A sample's costs stand for the rows up to the next."""
        angles, own = self.angles(paths, rows), samples - rows[0]
        costs, positions = self.motion(paths, angles, rows).total(), paths[:, own, :3]
        pictures = self._scorer.totals(positions, angles[:, own], samples)
        starts, ends = positions[:, :-1].reshape(-1, 3), positions[:, 1:].reshape(-1, 3)
        through = self._scorer.world.solid.cast(starts, ends).blocked.reshape(len(paths), -1)
        pictures[:, 1:] += cost("in_geometry", through, THROUGH_FACTOR)[1]
        costs[:, own] += pictures * len(rows) / len(samples)
        return costs
