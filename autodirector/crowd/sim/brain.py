"""Ticks a group's brain, and turns its acts into a way, a pace and a look for each agent."""

from __future__ import annotations

import numpy as np

from ...core.behaviour_tree import TreeRunner
from ...maths.arrays import Array, ramp
from ...maths.random_streams import random_stream
from ...maths.raster import to_complex
from ...maths.spatial_hash import unit_2d
from ...model.brain import Brain
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import ACTIONS
from ...navigation.flow_field import UNREACHABLE
from ...navigation.path_following import HALF_WIDTH_M
from ..cues import Cueing
from ..spawn.goals import Bearings, Target
from ..spawn.scatter import Discs
from .herds import Herd
from .standing_spots import choose_spots
from .state import Bodies

ERRANDS = ("", "go_to_goal", "wander", "flee", "follow_path", "herd")
NONE, GOAL, WANDER, FLEE, FOLLOW, ROAM = range(len(ERRANDS))
BRAKING = 0.9  # m/s2, towards a place
THERE_M = 0.3
GIVE_UP_S = 2.0
MAX_DEPTH_M = 14.0
MEANDER = 0.12  # radians


class Minds:
    def __init__(
        self,
        site: Site,
        group: AgentGroup,
        brain: Brain,
        bearings: Bearings,
        bodies: Bodies,
        walk: Array,
    ) -> None:
        self.bearings, self.bodies, self._walk = bearings, bodies, walk
        self._fps, self._has_goal = float(site.fps), bool(group.goal)
        self._threat = site.places.get(group.threat)
        self._face = site.places.get(group.face) or self._threat
        count = len(bodies)
        self._runner = TreeRunner(brain.tree, count)
        self._moods = random_stream(group.seed, group.name, "moods")
        self._choices = random_stream(group.seed, group.name, "spots")
        traits = random_stream(group.seed, group.name, "traits").random((count, 6)).T
        self._temper, self._mood, self._mood_ends = traits[0], traits[1], 5 * traits[2]
        self._quirk, self._sway = 2 * traits[3] - 1, traits[4]
        self.nodes = bearings.grid.nodes(bodies.place, bodies.z)
        self.actions = np.zeros(count, np.uint8)
        self._errands, self._speeds = np.zeros(count, int), np.zeros(count, np.float32)
        # Its place to stand, the errand that it is for, and whether it has got there.
        self._spots = Discs(bodies.place.copy(), bodies.z.copy(), bodies.comfort)
        self._spot_for, self._there = np.zeros(count, int), np.zeros(count, bool)
        self._final_look = np.zeros(count, np.complex64)
        self._searched = np.zeros(count)  # seconds in its region with no place
        self._rows = bearings.path.nearest(bodies.place) if bearings.path else np.zeros(count, int)
        self._joined = np.zeros(count, bool)
        self._cueing, self._cued_look = Cueing(site, group, count), np.zeros(count, np.complex64)
        self._errand_names = [*ERRANDS, *(f"cue {n}" for n in range(len(self._cueing.calls)))]
        self._herd = Herd(
            bearings.grid.centres[bearings.start],
            count,
            random_stream(group.seed, group.name, "herd"),
        )
        self._herding = np.zeros(count, bool)
        bodies.heading[:] = 2 * np.pi * traits[5]

    def turn_to(self, facing: Array) -> None:
        """As the layout has them, where it says."""
        self.bodies.heading[facing != 0] = np.angle(facing[facing != 0])

    def claims(self) -> Discs:
        """Where its agents stand, or mean to."""
        standing = (self._errands == NONE) | self._there
        places = np.where(standing, self.bodies.place, self._spots.places)
        discs = Discs(places, np.where(standing, self.bodies.z, self._spots.z), self._spots.radii)
        return discs[standing | (self._spot_for != NONE)]

    def think(self, seconds: float, lapse: float) -> None:
        changed = self._mood_ends < seconds
        self._mood[changed] = self._moods.random(changed.sum())
        self._mood_ends[changed] = seconds + self._moods.uniform(2, 7, changed.sum())
        errands, speeds = np.zeros_like(self._errands), self._walk.copy()
        weights = np.ones(len(speeds))
        self.actions[:], self._herding[:] = 0, False
        for act in self._runner.step(self._facts(seconds), lapse):
            if act.name in ACTIONS:
                self.actions[act.agents] = ACTIONS.index(act.name)
                continue
            if act.name == "run":
                speeds[act.agents] = self.bodies.top_speed[act.agents]
            elif act.name == "herd":
                self._herding[act.agents] = True
            elif act.name in self.bearings.targets or (
                act.name == "follow_path" and self.bearings.path
            ):
                errands[act.agents] = ERRANDS.index(act.name)
            weights[act.agents] *= act.weight
        errands[self._herding & (errands == NONE)] = ROAM
        errands[weights == 0] = NONE
        speeds *= weights
        if self._cueing.calls:
            self._obey(seconds, errands, speeds)
        another = (errands != NONE) & (errands != self._spot_for)
        afresh = another | (self._there & (errands == WANDER))
        self._spot_for[afresh], self._there[afresh] = NONE, False
        self._errands, self._speeds = errands, speeds

    def _obey(self, seconds: float, errands: Array, speeds: Array) -> None:
        bodies, targets = self.bodies, self.bearings.targets
        to_go = {
            number: targets[name].route.distances[self.nodes]
            for number, name in enumerate(self._errand_names[len(ERRANDS) :])
            if name in targets
        }
        orders = self._cueing.orders(seconds, bodies.place, bodies.z, to_go, self._walk)
        cued = orders.calls >= 0
        errands[cued] = np.where(orders.speeds > 0, len(ERRANDS) + orders.calls, NONE)[cued]
        speeds[cued] = np.minimum(orders.speeds, bodies.top_speed)[cued]
        self.actions[cued], self._herding[cued] = orders.actions[cued], False
        self._cued_look = orders.looks

    def _facts(self, seconds: float) -> dict[str, Array]:
        bodies, path, goal = (
            self.bodies,
            self.bearings.path,
            self.bearings.targets.get("go_to_goal"),
        )
        ones = np.ones(len(bodies))
        to_threat = UNREACHABLE * ones
        if self._threat:
            to_threat = np.abs(
                to_complex(self._threat.centre(int(seconds * self._fps))) - bodies.place
            )
        return {
            "time": seconds * ones,
            "temper": self._temper,
            "mood": self._mood,
            "moving": bodies.stood == 0,
            "waiting": bodies.waiting,
            "crowding": bodies.crowding,
            "has_goal": self._has_goal * ones,
            "goal_distance": goal.route.distances[self.nodes] if goal else UNREACHABLE * ones,
            "arrived": self._there & (self._spot_for == GOAL),
            "strolled": self._there & (self._spot_for == WANDER),
            "safe": self._there & (self._spot_for == FLEE),
            "path_done": path.done(self._rows) & self._joined if path else 0 * ones,
            "threat_distance": to_threat,
        }

    def seekers(self) -> list[tuple[int, Target, Array]]:
        """For each errand, the agents that are in its region and have no place there yet."""
        found = []
        for name, target in self.bearings.targets.items():
            errand = self._errand_names.index(name)
            seeking = (self._errands == errand) & (self._spot_for == NONE)
            seeking &= target.route.distances[self.nodes] < 1.0
            if seeking.any():
                found.append((errand, target, np.flatnonzero(seeking)))
        return found

    def find_spots(self, taken: Discs, lapse: float) -> None:
        bodies, random = self.bodies, self._choices
        for errand, target, agents in self.seekers():
            depth = min(target.depth, MAX_DEPTH_M)
            if errand == WANDER:
                wanted = depth * random.uniform(0.3, 1, len(agents))
            else:  # the first go far in, and leave the near side free
                to_come = np.mean(self._spot_for != errand)
                wanted = depth * (0.25 + 0.7 * to_come**0.5) * random.uniform(0.7, 1, len(agents))
                wanted *= 0.6 if errand == FLEE else 0.3 if errand > ROAM else 1
            found, spots = choose_spots(
                self.bearings.grid, target.inside, bodies, agents, wanted, taken, random
            )
            self._spots.places[found], self._spots.z[found] = spots.places, spots.z
            turns = np.exp(1j * random.uniform(-1.4, 1.4, len(found)) * (errand != WANDER))
            self._final_look[found] = unit_2d(spots.places - bodies.place[found]) * turns
            self._searched[agents] += lapse
            self._spot_for[found], self._searched[found] = errand, 0
            full = agents[self._searched[agents] > GIVE_UP_S]
            self._spot_for[full], self._there[full], self._searched[full] = errand, True, 0
            self._final_look[full] = 0

    def check_spots(self) -> None:
        """Settle for less when held up, and think again when pushed out of sight of the place."""
        bodies, grid = self.bodies, self.bearings.grid
        going = (self._spot_for == self._errands) & (self._errands != NONE) & ~self._there
        for name, target in self.bearings.targets.items():
            stuck = (self._errands == self._errand_names.index(name)) & (bodies.waiting > GIVE_UP_S)
            settled = stuck & going & target.inside[self.nodes]
            self._there[settled], self._final_look[settled] = True, 0
        agents = np.flatnonzero(going & ~self._there & (bodies.room < 2 * bodies.comfort))
        offsets = self._spots.places[agents] - bodies.place[agents]
        ends = bodies.place[agents] + unit_2d(offsets) * np.minimum(np.abs(offsets), 1)
        lost = grid.walk(bodies.place[agents], bodies.z[agents], ends) == grid.nowhere
        self._spot_for[agents[lost]] = NONE

    def wish(self, seconds: float) -> None:
        bodies, errands = self.bodies, self._errands
        ways, paces = np.exp(1j * bodies.heading), self._speeds * (errands != NONE)
        for name, target in self.bearings.targets.items():
            agents = np.flatnonzero(
                (errands == self._errand_names.index(name)) & (self._spot_for == NONE)
            )
            onward = target.route.ways[self.nodes[agents]] * self._meander(seconds, agents)
            ways[agents] = np.where(onward == 0, ways[agents], onward)
            paces[agents[self._searched[agents] > 0.6]] *= 0.6
        self._follow(ways)
        self._keep_together(seconds, ways, paces)
        offsets = self._spots.places - bodies.place
        gaps, bound = np.abs(offsets), (self._spot_for == errands) & (errands != NONE)
        self._there |= bound & (gaps < THERE_M)
        bound &= ~self._there
        ways[bound] = unit_2d(offsets[bound])
        # A stroller keeps its pace, and its brain says whether to pause or go on.
        strolling = errands == WANDER
        self._there |= bound & strolling & (gaps < 1)
        stopping = bound & ~strolling
        slowing = np.sqrt(2 * BRAKING * (gaps[stopping] - 0.22).clip(0.05))
        paces[stopping] = np.minimum(paces[stopping], slowing)
        paces[self._there & ~strolling] = 0
        if len(cued := np.flatnonzero(errands > ROAM)):  # it turns on its heel before it bolts
            turns = np.abs(np.angle(ways[cued] * np.exp(-1j * bodies.heading[cued])))
            paces[cued] = np.minimum(paces[cued], 0.6 + paces[cued] * ramp(turns, 1.1, 0.4))
        looks = self._final_look
        if self._face:
            towards = to_complex(self._face.centre(int(seconds * self._fps))) - bodies.place
            looks = unit_2d(towards) * np.exp(0.2j * self._quirk)
        looks = np.where(self._cued_look != 0, self._cued_look, looks)
        bodies.way[:], bodies.pace[:] = ways, paces
        bodies.look[:] = np.where((paces == 0) | (stopping & (gaps < 0.7)), looks, 0)

    def _keep_together(self, seconds: float, ways: Array, paces: Array) -> None:
        bodies = self.bodies
        if not len(agents := np.flatnonzero(self._herding & (self._spot_for == NONE))):
            return
        places, roaming = bodies.place[agents], self._errands[agents] == ROAM
        own = np.where(roaming, self._herd.roam(seconds, places), ways[agents])
        comfort = float(bodies.comfort.mean())
        joint, hurry = self._herd.together(agents, places, bodies.velocity[agents], own, comfort)
        # By a wall, the route knows better than the herd; with no route, the wall turns it.
        tight = ramp(bodies.room[agents], 1.4, 0.6)
        ways[agents] = unit_2d(
            joint + 2 * tight * np.where(roaming, bodies.away[agents] * 0.6, own)
        )
        paces[agents] *= hurry

    def _meander(self, seconds: float, agents: Array) -> Array:
        """Nobody walks a ruled line, where there is room to stray."""
        sway = self._sway[agents]
        drift = np.sin(seconds * (0.25 + 0.3 * sway) + 40 * sway) + 0.5 * self._quirk[agents]
        result: Array = np.exp(1j * MEANDER * drift * ramp(self.bodies.room[agents], 0.6, 1.4))
        return result

    def _follow(self, ways: Array) -> None:
        bodies, path, to_path = self.bodies, self.bearings.path, self.bearings.to_path
        if not (path and to_path and len(agents := np.flatnonzero(self._errands == FOLLOW))):
            return
        near = to_path.distances[self.nodes[agents]] < 2.5 * HALF_WIDTH_M
        near &= (bodies.waiting[agents] < GIVE_UP_S) | (
            bodies.room[agents] > bodies.comfort[agents]
        )
        near |= to_path.distances[self.nodes[agents]] < bodies.comfort[agents]
        if len(joining := agents[near & ~self._joined[agents]]):
            self._rows[joining] = path.nearest(bodies.place[joining])
        self._joined[agents] = near
        ways[agents[~near]] = to_path.ways[self.nodes[agents[~near]]]
        agents = agents[near]
        rows = self._rows[agents] = path.advance(self._rows[agents], bodies.place[agents])
        aims = path.aims(rows, self._quirk[agents], bodies, agents)
        ways[agents] = unit_2d(aims - bodies.place[agents])
        # On the inside of a corner the nearest point of the curve stops moving on.
        self._rows[agents] += np.abs(aims - bodies.place[agents]) < 0.9
