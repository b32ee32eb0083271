"""Reynolds' flocks and schools: keep apart, match the neighbours, close up, and miss the set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...maths.arrays import UP, Array, bearing, dot, flat, length, ramp, transform, unit
from ...maths.filters import derivative, smooth
from ...maths.random_streams import random_stream
from ...maths.raster import to_complex
from ...maths.spatial_hash import pairs_within
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import BodySpec, Tracks
from ...navigation.airspace import Airspace
from ..cues import Cueing
from ..spawn.variation import about_one
from .herds import local_means
from .state import TICK_S
from .track_smoothing import REACH, on_frames

WARM_UP = 48  # ticks before the first frame, in which a flock forms
ROOM = 5.0  # the usual spacing, in body radii
SIGHT = 5.0  # spacings
# Each rule's weight. They sum to a turn of up to `AGILITY` radians a second.
SEPARATION, ALIGNMENT, COHESION, MIGRATION, AVOIDANCE = 2.2, 1.3, 0.5, 0.7, 4.0
AGILITY = 2.2
LOOK_S = 1.2
MAX_CLIMB = 0.55  # of its speed
MAX_BANK = np.radians(55)


def flock(site: Site, group: AgentGroup, builds: Sequence[BodySpec], banks: bool) -> Work[Tracks]:
    count, frames, fps = group.count, len(site.frames), float(site.fps)
    random = random_stream(group.seed, group.name, "flock")
    yield Progress("Measuring the room to fly in", 0)
    birds = _Flock(site, group, builds, random)
    table = np.empty((int((frames - 1) / fps / TICK_S) + REACH + 2, count, 3), np.float32)
    for tick in range(-WARM_UP, len(table) if count else -WARM_UP):
        yield Progress("Steering the flock", (tick + WARM_UP) / (len(table) + WARM_UP))
        table[max(tick, 0)] = birds.places
        birds.step(tick * TICK_S)
    places = on_frames(table.reshape(len(table), -1), frames, fps).reshape(frames, count, 3)
    velocity = derivative(places, fps) if frames > 1 else birds.velocity[None]
    headings = np.unwrap(bearing(velocity), axis=0)
    tilts = np.zeros((frames, count, 2), np.float32)
    if count:
        headings, speeds = smooth(headings, 0.08 * fps), length(flat(velocity))
        tilts[..., 0] = smooth(-np.arctan2(velocity[..., 2], speeds), 0.1 * fps)
        bank = np.arctan(speeds * derivative(headings, fps) / 9.81).clip(-MAX_BANK, MAX_BANK)
        tilts[..., 1] = smooth(bank, 0.15 * fps) * banks
    traits = (
        random.permutation(count) % len(builds),
        about_one(random, count, group.size_variation),
        *random.random((2, count), np.float32),
    )
    actions = np.zeros((frames, count), np.uint8)
    return replace(
        Tracks(group.name, places, headings.astype(np.float32), actions, *traits), tilts=tilts
    )


class _Flock:
    def __init__(
        self, site: Site, group: AgentGroup, builds: Sequence[BodySpec], random: np.random.Generator
    ) -> None:
        self.site, self.random, self.fps = site, random, float(site.fps)
        self.goal, self.path, self.threat = (
            site.places.get(n) for n in (group.goal, group.path, group.threat)
        )
        self.spacing = group.spacing or ROOM * max(build.radius for build in builds)
        self.speed = group.speed or max(build.walk_speed for build in builds)
        self.cruise = self.speed * about_one(random, group.count, group.pace_variation / 2)
        self.size = self.spacing * max(group.count, 8) ** (1 / 3)  # across the whole flock
        self.low, self.high = self._home(group)
        self.gone = 0.0  # along the path
        self.sways = random.uniform(0, 2 * np.pi, 3)
        led = [
            each
            for each in (self.goal and self.goal.centres, self.path and self.path.line)
            if each is not None
        ]
        points, margin = np.concatenate([[self.low, self.high], *led]), self.size + 3 * self.speed
        solids = (transform(o.matrix, o.mesh.vertices)[o.mesh.triangles] for o in site.obstacles)
        self.air = Airspace(
            points.min(axis=0) - margin, points.max(axis=0) + margin, self.spacing / 3, solids
        )
        self.places = self._start(group)
        self.velocity = unit(
            flat(self._aim(0) - self.places.mean(axis=0) if group.count else UP) + 1e-3
        )
        self.velocity = self.cruise[:, None] * unit(
            self.velocity + random.normal(0, 0.3, self.places.shape)
        )
        self.turn = np.zeros(self.places.shape)
        self.cueing = Cueing(site, group, group.count)

    def _home(self, group: AgentGroup) -> tuple[Array, Array]:
        """The area's box. A flat area, or the ground, stands for a layer of air above it."""
        area = self.site.places.get(group.area)
        if area is None and (self.path or not group.ground):
            start = self.path.line[0] if self.path else self.site.places[group.goal].centres[0]
            return start - self.size, start + self.size
        if area and not len(area.triangles):
            reach = np.array([1, 1, 0.4]) * (self.size + 2 * self.speed)
            return area.centres[0] - reach, area.centres[0] + reach
        triangles = area.triangles if area else self.site.ground(group)
        low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
        if area is None or high[2] - low[2] < self.spacing:
            low[2] = high[2] + self.speed / 2
            high[2] = low[2] + self.size + self.speed / 2
        return low, high

    def _start(self, group: AgentGroup) -> Array:
        """Together, and in a part of the area that is free."""
        middle, found = (self.low + self.high) / 2, np.empty((0, 3))
        for growth in (0.8, 1.2, 2, 4, 8, 100, 100, 100):
            low = np.maximum(middle - growth * self.size, self.low)
            high = np.minimum(middle + growth * self.size, self.high)
            darts = self.random.uniform(low, high, (2 * group.count, 3))
            found = np.r_[found, darts[self.air.room(darts) >= 2]][: group.count]
        if len(found) < group.count:
            raise UserError(
                f"Group '{group.name}': the set leaves no room to move in. Give it a larger 'area'."
            )
        return found

    def _aim(self, seconds: float) -> Array:
        """What they all make for: a point along the path, the goal, or one that roams the area."""
        if self.path:
            line = np.r_[self.path.line, self.path.line[:1]] if self.path.closed else self.path.line
            marks = np.r_[0, np.cumsum(length(np.diff(line, axis=0)))]
            # A little ahead of how far they have come, which never runs back.
            tries = self.gone + np.linspace(0, self.speed, 12)
            points = np.stack(
                [
                    np.interp(tries % marks[-1] if self.path.closed else tries, marks, x)
                    for x in line.T
                ],
                axis=1,
            )
            if seconds > -1.5 and len(self.places):
                self.gone = tries[length(points - self.places.mean(axis=0)).argmin()]
            gone = self.gone + 1.2 * self.speed
            if self.path.closed or gone < marks[-1] or not self.goal:
                gone = gone % marks[-1] if self.path.closed else gone
                return np.array([np.interp(gone, marks, column) for column in line.T])
        if self.goal and seconds >= 0:
            return self.goal.centre(int(seconds * self.fps))
        halves = (self.high - self.low) / 2
        angles = self.sways + seconds * self.speed / halves[:2].max() * np.array([0.8, 0.57, 0.9])
        result: Array = self.low + halves * (1 + 0.6 * np.sin(angles))
        return result

    def _separation(self) -> Array:
        places = self.places
        i, j = pairs_within(to_complex(places), to_complex(places), self.spacing)
        level = np.flatnonzero((i != j) & (np.abs(places[i, 2] - places[j, 2]) < self.spacing))
        i, offsets = i[level], places[i[level]] - places[j[level]]
        gaps = length(offsets) + 1e-6
        pushes = offsets * (np.maximum(1 - gaps / self.spacing, 0) / gaps)[:, None]
        return np.stack([np.bincount(i, push, len(places)) for push in pushes.T], axis=1)

    def _fright(self, seconds: float) -> Array:
        """Away from the threat, and from whatever a cue has them scatter from."""
        push, frame = np.zeros(self.places.shape), max(int(seconds * self.fps), 0)
        if self.threat:
            offsets = self.places - self.threat.centre(frame)
            push += unit(offsets) * ramp(length(offsets), 3 * self.spacing + self.speed, 0)[:, None]
        if self.cueing.calls and seconds >= 0:
            calls = self.cueing.orders(seconds, to_complex(self.places), self.places[:, 2]).calls
            for number, call in enumerate(self.cueing.calls):
                if call.origin:
                    offsets = self.places - call.origin.centre(frame)
                    near = ramp(length(offsets), call.radius, call.radius / 2) * (calls == number)
                    push += unit(offsets) * near[:, None]
        return push

    def _avoidance(self, ways: Array) -> Array:
        strides = self.velocity * LOOK_S
        shares = self.air.clear_share(self.places, strides, 2)
        away = self.air.away(self.places + strides * shares[:, None])
        # Head on, it has to choose a side: the one that it leans to already, or else upward.
        aside = unit(ways - away * dot(ways, away)[:, None] + 0.2 * UP)
        push = (away + aside) * ((1 - shares) * (dot(ways, away) < 0.1))[:, None]
        push += self.air.away(self.places) * ramp(self.air.room(self.places), 3, 1)[:, None]
        if not (self.goal or self.path):
            ahead = self.places + strides
            push += (np.clip(ahead, self.low, self.high) - ahead) / (self.speed * LOOK_S)
        result: Array = push
        return result

    def step(self, seconds: float) -> None:
        ways, sight = unit(self.velocity), SIGHT * self.spacing
        means = local_means(self.places, np.c_[self.places, ways], sight, self.random)
        to_aim, fright = self._aim(seconds) - self.places, self._fright(seconds)
        # The pull is nearly the same for all, or it would squeeze the flock to a point.
        lead = unit(to_aim.mean(axis=0) + 0.35 * (to_aim - to_aim.mean(axis=0)))
        wish = SEPARATION * self._separation() + ALIGNMENT * (means[:, 3:] - ways)
        wish += COHESION * (means[:, :3] - self.places) / sight + MIGRATION * lead * (
            1.6 if self.path else 1
        )
        wish += AVOIDANCE * (self._avoidance(ways) + fright) + self.random.normal(
            0, 0.25, ways.shape
        )
        self.turn += 0.5 * (wish / np.maximum(length(wish) / AGILITY, 1)[:, None] - self.turn)
        velocity = self.velocity + self.turn * self.speed * TICK_S
        speeds = length(velocity)
        speeds += 0.2 * (self.cruise * (1 + 0.6 * length(fright).clip(0, 1)) - speeds)
        ways = unit(velocity)
        climb = ways[:, 2].clip(-MAX_CLIMB, MAX_CLIMB)[:, None]
        ways = unit(flat(ways)) * np.sqrt(1 - climb**2) + climb * UP
        velocity = ways * np.maximum(speeds, 0.6 * self.cruise)[:, None]
        # Whatever the rules say, nobody goes into the set: it slides along it, or turns back.
        for keep in (0.0, -0.5):
            hit = np.flatnonzero(self.air.clear_share(self.places, velocity * TICK_S, 1) < 1)
            away = self.air.away(self.places[hit])
            along = velocity[hit] - away * dot(velocity[hit], away)[:, None]
            velocity[hit] = keep * velocity[hit] if keep else along + 0.1 * self.speed * away
        free = self.air.clear_share(self.places, velocity * TICK_S, 1) == 1
        self.places, self.velocity = self.places + velocity * TICK_S * free[:, None], velocity
