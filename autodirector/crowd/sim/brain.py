"""Runs a group's behaviour tree, and turns its acts into each agent's direction, pace and look.

A task is an act that leads somewhere. A spot is the place in its goal that an agent reserves.
"""

from __future__ import annotations

import numpy as np

from ...core.behaviour_tree import TreeRunner
from ...maths.arrays import Array, ramp
from ...maths.random_streams import random_stream
from ...maths.raster import to_complex
from ...maths.spatial_hash import unit_2d
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import ACTIONS
from ...navigation.flow_field import UNREACHABLE
from ...navigation.path_following import HALF_WIDTH_M
from ..cues import CueScheduler
from ..spawn.goals import GoalRegion
from ..spawn.groups import SpawnedGroup
from ..spawn.scatter import Discs
from .flocks import Herd
from .state import Bodies, init_agents

TASKS = ("", "go_to_goal", "wander", "flee", "follow_path", "herd")
NONE, GOAL, WANDER, FLEE, FOLLOW, ROAM = range(len(TASKS))
BRAKING_M_PER_S2 = 0.9  # towards a spot
ARRIVED_M = 0.3
GIVE_UP_S = 2.0
MAX_DEPTH_M = 14.0  # the furthest into a region that a spot is looked for
MEANDER_RAD = 0.12
FIRST_MOOD_S, MOOD_S = 5, (2, 7)  # how long a mood lasts
FACING_ERROR_RAD = 0.2
IN_REGION_M = 1.0  # within this of its goal region, an agent looks for a spot
FLEE_DEPTH_SHARE, CUE_DEPTH_SHARE = 0.6, 0.3  # those who flee or obey a cue stop sooner
FINAL_TURNS_RAD = (-1.4, 1.4)  # how it may turn at its spot
SLOW_SEARCH_S, SEARCH_PACE_SHARE = 0.6, 0.6  # one who finds no spot slows down
STOP_SHORT_M, LOOK_EARLY_M = 0.22, 0.7  # from its spot
TURNING_M_PER_S, CUED_TURNS_RAD = 0.6, (1.1, 0.4)  # a cued agent's speed until it has turned
NEAR_WALL_M, OPEN_GROUND_M = 0.6, 1.4
JOIN_PATH_WIDTHS, PASS_POINT_M = 2.5, 0.9  # how near it comes to join a path, and to pass a point
# Choosing a spot.
SAMPLES = 28
ROOMY_M = 0.8  # a gap between two people that is as good as any wider one
ROOM_WEIGHT, DISTANCE_WEIGHT, TURN_WEIGHT = 2.5, 2, 0.6
REACH_RANGE, TURN_SPREADS_RAD = (0.01, 1.6), (0.3, 1.6)  # of the samples' distances and turns
MIN_GAP_M = 0.3  # between spots chosen together


class Personalities:
    """Each agent's random traits, from 0 to 1, and its changing mood. Fields are [agent]."""

    def __init__(self, group: AgentGroup, count: int) -> None:
        traits = random_stream(group.seed, group.name, "traits").random((count, 6)).T
        self.temper, self.mood, self._mood_ends = traits[0], traits[1], FIRST_MOOD_S * traits[2]
        self.bias, self.sway = 2 * traits[3] - 1, traits[4]  # the bias is to a side, from -1 to 1
        self.heading = 2 * np.pi * traits[5]
        self._random = random_stream(group.seed, group.name, "moods")

    def update_moods(self, seconds: float) -> None:
        changed = self._mood_ends < seconds
        self.mood[changed] = self._random.random(changed.sum())
        self._mood_ends[changed] = seconds + self._random.uniform(*MOOD_S, changed.sum())


class GroupBrain:
    """One group's behaviour tree, with each agent's task, spot and progress along a path."""

    def __init__(self, site: Site, spawned: SpawnedGroup, bodies: Bodies) -> None:
        assert spawned.goals
        group, goals, facing = spawned.group, spawned.goals, spawned.layout.facing
        self.goals, self.bodies, self._walk = goals, bodies, init_agents(bodies, spawned)
        self._fps, self._has_goal = float(site.fps), bool(group.goal)
        self._threat = site.places.get(group.threat)
        self._face = site.places.get(group.face) or self._threat
        count = len(bodies)
        self._runner = TreeRunner(spawned.brain.tree, count)
        self._traits = Personalities(group, count)
        self._choices = random_stream(group.seed, group.name, "spots")
        self.nodes = goals.grid.nodes(bodies.place, bodies.z)
        self.actions = np.zeros(count, np.uint8)
        self._tasks, self._speeds = np.zeros(count, int), np.zeros(count, np.float32)
        # Each agent's spot, the task that it is for, and whether it has got there.
        self._spots = Discs(bodies.place.copy(), bodies.z.copy(), bodies.comfort)
        self._spot_for, self._arrived = np.zeros(count, int), np.zeros(count, bool)
        self._final_look = np.zeros(count, np.complex64)
        self._searched_s = np.zeros(count)  # in its region with no spot
        self._rows = goals.path.nearest(bodies.place) if goals.path else np.zeros(count, int)
        self._joined = np.zeros(count, bool)
        self._cues = CueScheduler(site, group, count)
        self._cued_look = np.zeros(count, np.complex64)
        names = [*TASKS, *(f"cue {n}" for n in range(len(self._cues.firings)))]
        self._targets = {names.index(name): region for name, region in goals.targets.items()}
        herd_random = random_stream(group.seed, group.name, "herd")
        self._herd = Herd(goals.grid.centres[goals.start], count, herd_random)
        self._herding = np.zeros(count, bool)
        bodies.heading[:] = np.where(facing == 0, self._traits.heading, np.angle(facing))

    def reserved_spots(self) -> Discs:
        """The spots that its agents stand on or have reserved."""
        standing = (self._tasks == NONE) | self._arrived
        places = np.where(standing, self.bodies.place, self._spots.places)
        discs = Discs(places, np.where(standing, self.bodies.z, self._spots.z), self._spots.radii)
        return discs[standing | (self._spot_for != NONE)]

    def think(self, seconds: float, lapse: float) -> None:
        """Tick the tree, `lapse` seconds on, and set each agent's task, speed and action."""
        self._traits.update_moods(seconds)
        tasks, speeds = np.zeros_like(self._tasks), self._walk.copy()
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
            elif act.name in self.goals.targets or (act.name == "follow_path" and self.goals.path):
                tasks[act.agents] = TASKS.index(act.name)
            weights[act.agents] *= act.weight
        tasks[self._herding & (tasks == NONE)] = ROAM
        tasks[weights == 0] = NONE
        speeds *= weights
        if self._cues.firings:
            self._apply_cues(seconds, tasks, speeds)
        another = (tasks != NONE) & (tasks != self._spot_for)
        restart = another | (self._arrived & (tasks == WANDER))
        self._spot_for[restart], self._arrived[restart] = NONE, False
        self._tasks, self._speeds = tasks, speeds

    def _apply_cues(self, seconds: float, tasks: Array, speeds: Array) -> None:
        bodies, cue_tasks = self.bodies, (task for task in self._targets if task >= len(TASKS))
        to_go = {t - len(TASKS): self._targets[t].route.distances[self.nodes] for t in cue_tasks}
        orders = self._cues.orders(seconds, bodies.place, bodies.z, to_go, self._walk)
        cued = orders.firings >= 0
        tasks[cued] = np.where(orders.speeds > 0, len(TASKS) + orders.firings, NONE)[cued]
        speeds[cued] = np.minimum(orders.speeds, bodies.top_speed)[cued]
        self.actions[cued], self._herding[cued] = orders.actions[cued], False
        self._cued_look = orders.looks

    def _facts(self, seconds: float) -> dict[str, Array]:
        bodies, path = self.bodies, self.goals.path
        goal = self.goals.targets.get("go_to_goal")
        ones = np.ones(len(bodies))
        to_threat = UNREACHABLE * ones
        if self._threat:
            threat = self._threat.centre(int(seconds * self._fps))
            to_threat = np.abs(to_complex(threat) - bodies.place)
        return {
            "time": seconds * ones,
            "temper": self._traits.temper,
            "mood": self._traits.mood,
            "moving": bodies.stood_s == 0,
            "waiting": bodies.waiting_s,
            "crowding": bodies.crowding,
            "has_goal": self._has_goal * ones,
            "goal_distance": goal.route.distances[self.nodes] if goal else UNREACHABLE * ones,
            "arrived": self._arrived & (self._spot_for == GOAL),
            "strolled": self._arrived & (self._spot_for == WANDER),
            "safe": self._arrived & (self._spot_for == FLEE),
            "path_done": path.done(self._rows) & self._joined if path else 0 * ones,
            "threat_distance": to_threat,
        }

    def seekers(self) -> list[tuple[int, GoalRegion, Array]]:
        """(task, region, agents) for agents who have reached a region and have no spot yet."""
        found = []
        for task, target in self._targets.items():
            seeking = (self._tasks == task) & (self._spot_for == NONE)
            seeking &= target.route.distances[self.nodes] < IN_REGION_M
            if seeking.any():
                found.append((task, target, np.flatnonzero(seeking)))
        return found

    def find_spots(self, taken: Discs, lapse: float) -> None:
        bodies, random = self.bodies, self._choices
        for task, target, agents in self.seekers():
            depth = min(target.depth, MAX_DEPTH_M)
            if task == WANDER:
                wanted = depth * random.uniform(0.3, 1, len(agents))
            else:  # the first go far in, and leave the near side free
                to_come = np.mean(self._spot_for != task)
                wanted = depth * (0.25 + 0.7 * to_come**0.5) * random.uniform(0.7, 1, len(agents))
                wanted *= CUE_DEPTH_SHARE if task > ROAM else 1
                wanted *= FLEE_DEPTH_SHARE if task == FLEE else 1
            found, spots = self._choose_spots(target, agents, wanted, taken)
            self._spots.places[found], self._spots.z[found] = spots.places, spots.z
            turns = np.exp(1j * random.uniform(*FINAL_TURNS_RAD, len(found)) * (task != WANDER))
            self._final_look[found] = unit_2d(spots.places - bodies.place[found]) * turns
            self._searched_s[agents] += lapse
            self._spot_for[found], self._searched_s[found] = task, 0
            full = agents[self._searched_s[agents] > GIVE_UP_S]
            self._spot_for[full], self._arrived[full], self._searched_s[full] = task, True, 0
            self._final_look[full] = 0

    def _choose_spots(
        self, target: GoalRegion, agents: Array, wanted: Array, taken: Discs
    ) -> tuple[Array, Discs]:
        """Score random spots in sight, about `wanted` m ahead. Returns who found one, and where."""
        grid, bodies, random = self.goals.grid, self.bodies, self._choices
        shape = (len(agents), SAMPLES)
        reach = (wanted[:, None] + 1) * random.uniform(*REACH_RANGE, shape) ** 0.6
        turns = random.normal(0, 1, shape) * np.linspace(*TURN_SPREADS_RAD, SAMPLES)
        starts = np.repeat(bodies.place[agents], SAMPLES)
        points = starts + (reach * np.exp(1j * (bodies.heading[agents, None] + turns))).ravel()
        radii = np.repeat(bodies.comfort[agents], SAMPLES)
        nodes = grid.walk(starts, bodies.z[agents].repeat(SAMPLES), points, float(radii.mean()))
        spots = Discs(points, grid.z[nodes], radii)
        room = np.minimum(2 * (grid.clearance[nodes] - radii), ROOMY_M)
        room[~target.inside[nodes]] = -1
        valid = np.flatnonzero(room > 0)
        near, _, gaps = spots[valid].gaps(taken, ROOMY_M)
        np.minimum.at(room, valid[near], gaps.astype(room.dtype))
        room = room.reshape(shape)
        errors = np.abs(reach / (wanted[:, None] + 1) - 1)
        scores = ROOM_WEIGHT * np.sqrt(room.clip(0)) - DISTANCE_WEIGHT * errors
        scores = np.where(room > 0, scores - TURN_WEIGHT * np.abs(turns), -np.inf)
        found = np.isfinite(scores.max(axis=1))
        spots = spots[(np.arange(len(agents)) * SAMPLES + scores.argmax(axis=1))[found]]
        first = spots.apart(MIN_GAP_M)
        return agents[found][first], spots[first]

    def check_spots(self) -> None:
        """Stop short if held up inside the region; give up a spot that a wall now hides."""
        bodies, grid = self.bodies, self.goals.grid
        going = (self._spot_for == self._tasks) & (self._tasks != NONE) & ~self._arrived
        for task, target in self._targets.items():
            stuck = (self._tasks == task) & (bodies.waiting_s > GIVE_UP_S)
            settled = stuck & going & target.inside[self.nodes]
            self._arrived[settled], self._final_look[settled] = True, 0
        agents = np.flatnonzero(going & ~self._arrived & (bodies.wall_gap < 2 * bodies.comfort))
        offsets = self._spots.places[agents] - bodies.place[agents]
        ends = bodies.place[agents] + unit_2d(offsets) * np.minimum(np.abs(offsets), 1)
        lost = grid.walk(bodies.place[agents], bodies.z[agents], ends) == grid.nowhere
        self._spot_for[agents[lost]] = NONE

    def set_intent(self, seconds: float) -> None:
        """Set each body's wanted direction, pace and look."""
        bodies, tasks = self.bodies, self._tasks
        directions, paces = np.exp(1j * bodies.heading), self._speeds * (tasks != NONE)
        for task, target in self._targets.items():
            agents = np.flatnonzero((tasks == task) & (self._spot_for == NONE))
            onward = target.route.directions[self.nodes[agents]] * self._meander(seconds, agents)
            directions[agents] = np.where(onward == 0, directions[agents], onward)
            paces[agents[self._searched_s[agents] > SLOW_SEARCH_S]] *= SEARCH_PACE_SHARE
        self._follow_path(directions)
        self._steer_herd(seconds, directions, paces)
        offsets = self._spots.places - bodies.place
        gaps, bound = np.abs(offsets), (self._spot_for == tasks) & (tasks != NONE)
        self._arrived |= bound & (gaps < ARRIVED_M)
        bound &= ~self._arrived
        directions[bound] = unit_2d(offsets[bound])
        # A stroller keeps its pace, and its brain says whether to pause or go on.
        strolling = tasks == WANDER
        self._arrived |= bound & strolling & (gaps < 1)
        stopping = bound & ~strolling
        slowing = np.sqrt(2 * BRAKING_M_PER_S2 * (gaps[stopping] - STOP_SHORT_M).clip(0.05))
        paces[stopping] = np.minimum(paces[stopping], slowing)
        paces[self._arrived & ~strolling] = 0
        if len(cued := np.flatnonzero(tasks > ROAM)):  # it turns round before it runs
            turns = np.abs(np.angle(directions[cued] * np.exp(-1j * bodies.heading[cued])))
            limits = TURNING_M_PER_S + paces[cued] * ramp(turns, *CUED_TURNS_RAD)
            paces[cued] = np.minimum(paces[cued], limits)
        looks = self._final_look
        if self._face:
            towards = to_complex(self._face.centre(int(seconds * self._fps))) - bodies.place
            looks = unit_2d(towards) * np.exp(1j * FACING_ERROR_RAD * self._traits.bias)
        looks = np.where(self._cued_look != 0, self._cued_look, looks)
        bodies.direction[:], bodies.pace[:] = directions, paces
        bodies.look[:] = np.where((paces == 0) | (stopping & (gaps < LOOK_EARLY_M)), looks, 0)

    def _steer_herd(self, seconds: float, directions: Array, paces: Array) -> None:
        bodies = self.bodies
        if not len(agents := np.flatnonzero(self._herding & (self._spot_for == NONE))):
            return
        places, roaming = bodies.place[agents], self._tasks[agents] == ROAM
        own = np.where(roaming, self._herd.roam(seconds, places), directions[agents])
        comfort = float(bodies.comfort.mean())
        joint, hurry = self._herd.steer(agents, places, bodies.velocity[agents], own, comfort)
        # By a wall, the route knows better than the herd; with no route, the wall turns it.
        tight = ramp(bodies.wall_gap[agents], OPEN_GROUND_M, NEAR_WALL_M)
        guide = np.where(roaming, bodies.from_wall[agents] * 0.6, own)
        directions[agents] = unit_2d(joint + 2 * tight * guide)
        paces[agents] *= hurry

    def _meander(self, seconds: float, agents: Array) -> Array:
        """[agent]: a slow sinusoidal turn, as a unit complex factor, fading out near walls."""
        sway = self._traits.sway[agents]
        drift = np.sin(seconds * (0.25 + 0.3 * sway) + 40 * sway) + 0.5 * self._traits.bias[agents]
        openness = ramp(self.bodies.wall_gap[agents], NEAR_WALL_M, OPEN_GROUND_M)
        return np.asarray(np.exp(1j * MEANDER_RAD * drift * openness))

    def _follow_path(self, directions: Array) -> None:
        bodies, path, to_path = self.bodies, self.goals.path, self.goals.to_path
        if not (path and to_path and len(agents := np.flatnonzero(self._tasks == FOLLOW))):
            return
        near = to_path.distances[self.nodes[agents]] < JOIN_PATH_WIDTHS * HALF_WIDTH_M
        near &= ((bodies.waiting_s < GIVE_UP_S) | (bodies.wall_gap > bodies.comfort))[agents]
        near |= to_path.distances[self.nodes[agents]] < bodies.comfort[agents]
        if len(joining := agents[near & ~self._joined[agents]]):
            self._rows[joining] = path.nearest(bodies.place[joining])
        self._joined[agents] = near
        directions[agents[~near]] = to_path.directions[self.nodes[agents[~near]]]
        agents = agents[near]
        rows = self._rows[agents] = path.advance(self._rows[agents], bodies.place[agents])
        aims = path.lane_targets(rows, self._traits.bias[agents], bodies.comfort[agents])
        directions[agents] = unit_2d(aims - bodies.place[agents])
        # On the inside of a corner the nearest point of the curve stops moving on.
        self._rows[agents] += np.abs(aims - bodies.place[agents]) < PASS_POINT_M
