"""Runs a group's behaviour tree, and turns its acts into each agent's direction, pace and look.

A task is an act that leads somewhere.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...core.behaviour_tree import TreeRunner
from ...maths.arrays import Array, ramp
from ...maths.random_streams import random_stream
from ...maths.raster import to_complex
from ...maths.spatial_hash import heading_2d, unit_2d
from ...model.site import Site, SitePlace
from ...model.tracks import ACTIONS, AWAY
from ...navigation.flow_field import UNREACHABLE
from ..cues import CueScheduler
from ..spawn.groups import SpawnedGroup
from ..spawn.scatter import Discs
from ..spawn.streams import leaves
from .errands import Errand
from .flocks import Herd
from .parties import Parties
from .personalities import FACING_ERROR_RAD, Personalities
from .queues import Order, Queue
from .seating import Claims, Seating
from .spots import NONE, Spots
from .state import Bodies, braking_speed, init_agents
from .streams import Stream
from .wayfinding import Passers, PathWalkers

TASKS = (
    *("", "go_to_goal", "wander", "flee", "follow_path", "herd"),
    *("move_on", "pass_through", "queue", "rest"),
)
GOAL, WANDER, FLEE, FOLLOW, ROAM, MOVE_ON, PASS, QUEUE, REST = range(1, len(TASKS))
CUED = len(TASKS)  # the task of the first cue
SIT = ACTIONS.index("sit")
ARRIVED_M = 0.3
MEANDER_RAD = 0.12
IN_REGION_M = 1.0  # within this of its goal region, an agent looks for a spot
DEPTH_SHARES = {WANDER: None, FLEE: 0.6}  # those who flee stop sooner
CUE_DEPTH_SHARE = 0.3
SLOW_SEARCH_S, SEARCH_PACE_SHARE = 0.6, 0.6  # one who finds no spot slows down
STOP_SHORT_M, LOOK_EARLY_M, OWN_WAY_M = 0.22, 0.7, 1.5  # from its spot
TURNING_M_PER_S, CUED_TURNS_RAD = 0.6, (1.1, 0.4)  # a cued agent's speed until it has turned
NEAR_WALL_M, OPEN_GROUND_M = 0.6, 1.4
THRESHOLD_M, DOORWAY_M = 0.15, 4.0  # from a way out: where one is gone; and where none stops
SLOPE_SPAN_M, SLOPES, SLOPE_PACES = 0.6, (0.2, 0.5), (1.0, 0.5)  # stairs halve the pace


@dataclass(frozen=True)
class SharedPlaces:
    """Who is in each goal's queue, and which seats are taken, over all groups."""

    queues: dict[str, Order] = field(default_factory=dict)
    seats: Claims = field(default_factory=set)


class GroupBrain:
    """One group's behaviour tree, with each agent's task and its progress in it."""

    def __init__(
        self, site: Site, spawned: SpawnedGroup, bodies: Bodies, shared: SharedPlaces
    ) -> None:
        assert spawned.goals
        group, goals, facing = spawned.group, spawned.goals, spawned.layout.facing
        self.goals, self.bodies, self._walk = goals, bodies, init_agents(bodies, spawned)
        self._fps, self._has_goal = float(site.fps), bool(group.goal)
        self._leaves = leaves(group, spawned.brain)
        self._has_exit = self._leaves or bool(group.exit)
        self._threat = site.places.get(group.threat)
        self._face = site.places.get(group.face) or self._threat
        count, self._companies = len(bodies), spawned.companies
        self._runner, self._traits = TreeRunner(spawned.brain.tree, count), Personalities(spawned)
        self.nodes = goals.grid.nodes(bodies.place, bodies.z)
        self._actions = np.zeros(count, np.uint8)
        self._tasks, self._speeds = np.zeros(count, int), np.zeros(count, np.float32)
        self._spots, self._entered_s = Spots(spawned, bodies, self.nodes), np.zeros(count)
        self._walkers = self._passers = None
        if goals.path and goals.to_path:
            self._walkers = PathWalkers(goals.path, goals.to_path, bodies, self.nodes)
        self._cues = CueScheduler(site, group, count)
        self._cued, self._cued_look = np.zeros(count, bool), np.zeros(count, np.complex64)
        names = [*TASKS, *(f"cue {n}" for n in range(len(self._cues.firings)))]
        self._targets = {names.index(name): region for name, region in goals.targets.items()}
        herd_random = random_stream(group.seed, group.name, "herd")
        self._herd = Herd(
            goals.grid.centres[goals.start], count, herd_random, bool(bodies.length.any())
        )
        self._herding = np.zeros(count, bool)
        self._hilly = np.ptp(goals.grid.z[:-1]) > SLOPES[0] * SLOPE_SPAN_M
        bodies.heading[:] = np.where(facing == 0, self._traits.heading, np.angle(facing))
        self.stream = Stream(spawned, bodies) if spawned.stream else None
        if goals.gates and self.stream:
            self._passers = Passers(goals.grid, goals.gates, self.stream, bodies, self.nodes)
        self._parties = (
            Parties(group, spawned.companies, bodies) if group.parties and count else None
        )
        if self._parties:
            self._walk = self._parties.shared_pace(self._walk)
        self.seating = Seating(spawned, bodies, self.nodes, shared.seats) if goals.seats else None
        self._errands: dict[int, Errand] = {REST: self.seating} if self.seating else {}
        if goals.line:
            order = shared.queues.setdefault(group.goal, [])
            self._errands[QUEUE] = Queue(spawned, bodies, self.nodes, order)
        self._task_of = {name: TASKS.index(name) for name in goals.targets if name in TASKS}
        self._task_of |= {TASKS[task]: task for task in self._errands}
        self._task_of |= {"follow_path": FOLLOW} if goals.path else {}
        self._task_of["pass_through"] = PASS if goals.gates else WANDER

    def actions(self) -> Array:
        """[agent]: what each is seen to do."""
        actions = self._actions * (self.bodies.stood_s > 0)
        if self.seating:
            actions[self.seating.sitting] = SIT
        return np.where(self.bodies.away > 0, AWAY, actions)

    def admit(self, seconds: float, present: Discs) -> Array:
        """Let in those of a stream who are due, each with a fresh mind. Returns who they are."""
        assert self.stream
        bodies, agents = self.bodies, self.stream.admit(seconds, present)
        self.nodes[agents] = self.goals.grid.nodes(bodies.place[agents], bodies.z[agents])
        self._runner.halt(np.bincount(agents, minlength=len(bodies)) > 0)
        self._spots.forget(agents)
        self._entered_s[agents] = seconds
        if self._walkers:
            self._walkers.joined[agents] = False
        for errand in self._errands.values():
            errand.done_s[agents] = np.inf
        if self._parties:
            self._parties.enter(agents, seconds)
        return agents

    def _metres_to_way_out(self) -> Array:
        """[agent]: along its route, if its task leads out of the scene."""
        left = np.full(len(self.bodies), UNREACHABLE)
        if not self._leaves:
            return left
        for task in {GOAL, MOVE_ON} & set(self._targets):
            agents = np.flatnonzero(self._tasks == task)
            left[agents] = self._targets[task].route.distances[self.nodes[agents]]
        for route, agents in self._passers.routes(self._tasks == PASS) if self._passers else ():
            left[agents] = route.distances[self.nodes[agents]]
        return left

    def reserved_spots(self) -> Discs:
        return self._spots.reserved(self._tasks == NONE)

    def think(self, seconds: float, lapse: float) -> None:
        """Tick the tree, `lapse` seconds on, and set each agent's task, speed and action."""
        self._traits.update_moods(seconds)
        tasks, slowing = np.zeros_like(self._tasks), self._slope_paces()
        speeds: Array = self._walk * slowing
        if self._parties:
            may_stop = (slowing == 1) & (self._metres_to_way_out() > DOORWAY_M)
            self._parties.think(seconds, may_stop & ~self._cued)
        weights = np.ones(len(speeds))
        self._actions[:], self._herding[:] = 0, False
        for act in self._runner.step(self._facts(seconds), lapse):
            if act.name in ACTIONS:
                self._actions[act.agents] = ACTIONS.index(act.name)
                continue
            if act.name == "run":
                speeds[act.agents] = (self.bodies.top_speed * slowing)[act.agents]
            elif act.name == "herd":
                self._herding[act.agents] = True
            elif act.name in self._task_of:
                tasks[act.agents] = self._task_of[act.name]
            weights[act.agents] *= act.weight
        tasks[self._herding & (tasks == NONE)] = ROAM
        tasks[weights == 0] = NONE
        speeds *= weights
        uncued, away = tasks.copy(), self.bodies.away > 0
        if self._cues.firings and seconds >= 0:
            self._apply_cues(seconds, tasks, speeds)
        tasks[away], self._herding[away] = NONE, False
        for task, errand in self._errands.items():  # one keeps one's place while one stops to look
            errand.think((uncued == task) & (tasks < CUED) & ~away, seconds)
        another = (tasks != NONE) & (tasks != self._spots.task)
        self._spots.forget(another | (self._spots.arrived & (tasks == WANDER)))
        self._tasks, self._speeds = tasks, speeds
        if self._passers:
            self._passers.look_for_short_cuts(tasks == PASS)

    def _slope_paces(self) -> Array:
        """[agent]: the share of its pace that the stairs or the slope under it leave."""
        bodies, grid = self.bodies, self.goals.grid
        if not self._hilly:
            return np.ones(1, np.float32)
        stride = SLOPE_SPAN_M * np.exp(1j * bodies.heading)
        ends = [grid.nodes(bodies.place + way * stride, bodies.z) for way in (1, -1)]
        rise = np.subtract(*(np.where(end == grid.nowhere, bodies.z, grid.z[end]) for end in ends))
        return np.interp(np.abs(rise) / (2 * SLOPE_SPAN_M), SLOPES, SLOPE_PACES).astype(np.float32)

    def _apply_cues(self, seconds: float, tasks: Array, speeds: Array) -> None:
        bodies, cue_tasks = self.bodies, (task for task in self._targets if task >= CUED)
        to_go = {t - CUED: self._targets[t].route.distances[self.nodes] for t in cue_tasks}
        orders = self._cues.orders(seconds, bodies.place, bodies.z, to_go, self._walk)
        cued = self._cued = orders.firings >= 0
        tasks[cued] = np.where(orders.speeds > 0, CUED + orders.firings, NONE)[cued]
        speeds[cued] = (np.minimum(orders.speeds, bodies.top_speed) * self._slope_paces())[cued]
        self._actions[cued], self._herding[cued] = orders.actions[cued], False
        self._cued_look = orders.looks

    def _facts(self, seconds: float) -> dict[str, Array]:
        bodies, spots = self.bodies, self._spots
        goal = self.goals.targets.get("go_to_goal")
        ones = np.ones(len(bodies))
        to_threat = UNREACHABLE * ones
        if self._threat:
            to_threat = np.abs(self._where(self._threat, seconds) - bodies.place)
        since = dict.fromkeys((QUEUE, REST), UNREACHABLE * ones)
        for task, errand in self._errands.items():
            since[task] = np.where(np.isfinite(errand.done_s), seconds - errand.done_s, UNREACHABLE)
        return {
            "time": seconds - self._entered_s,
            "temper": self._traits.temper,
            "mood": self._traits.mood,
            "moving": bodies.stood_s == 0,
            "waiting": bodies.waiting_s,
            "crowding": bodies.crowding,
            "has_goal": self._has_goal * ones,
            "goal_distance": goal.route.distances[self.nodes] if goal else UNREACHABLE * ones,
            "arrived": spots.arrived & (spots.task == GOAL),
            "strolled": spots.arrived & (spots.task == WANDER),
            "safe": spots.arrived & (spots.task == FLEE),
            "path_done": self._walkers.done() if self._walkers else 0 * ones,
            "threat_distance": to_threat,
            "chatting": self._parties.chatting if self._parties else 0 * ones,
            "served": since[QUEUE] < UNREACHABLE,
            "rested": since[REST] < UNREACHABLE,
            "since_errand": np.minimum(*since.values()),
            "has_exit": self._has_exit * ones,
        }

    def _where(self, place: SitePlace, seconds: float) -> Array:
        return to_complex(place.centre(max(int(seconds * self._fps), 0)))

    def seekers(self) -> list[tuple[int, Array]]:
        """(task, agents) for those who have reached a region, to stay, and have no spot yet."""
        self._spots.check(self._tasks, self._targets)
        found = []
        for task, target in self._targets.items():
            seeking = (self._tasks == task) & (self._spots.task == NONE)
            seeking &= target.route.distances[self.nodes] < IN_REGION_M
            if seeking.any() and not (self._leaves and task in (GOAL, MOVE_ON)):
                found.append((task, np.flatnonzero(seeking)))
        return found

    def find_spots(self, seekers: list[tuple[int, Array]], taken: Discs, lapse: float) -> None:
        for task, agents in seekers:
            share = CUE_DEPTH_SHARE if task >= CUED else DEPTH_SHARES.get(task, 1)
            self._spots.find(task, self._targets[task], agents, taken, lapse, share)

    def set_intent(self, seconds: float) -> None:
        """Set each body's wanted direction, pace and look, and take out those who have left."""
        bodies, tasks, spots = self.bodies, self._tasks, self._spots
        if self._leaves:
            gone = self._metres_to_way_out() < THRESHOLD_M
            tasks[gone], bodies.away[gone], bodies.velocity[gone] = NONE, 1, 0
        directions, paces = heading_2d(bodies.heading), self._speeds * (tasks != NONE)
        for task, target in self._targets.items():
            agents = np.flatnonzero((tasks == task) & (spots.task == NONE))
            onward = target.route.directions[self.nodes[agents]] * self._meander(seconds, agents)
            directions[agents] = np.where(onward == 0, directions[agents], onward)
            paces[agents[spots.searched_s[agents] > SLOW_SEARCH_S]] *= SEARCH_PACE_SHARE
        if self._passers:
            self._passers.steer(tasks == PASS, directions)
        if self._walkers:
            self._walkers.steer(np.flatnonzero(tasks == FOLLOW), self._traits.bias, directions)
        self._steer_herd(seconds, directions, paces)
        near_spot = self._steer_to_spots(directions, paces)
        if self._parties:
            free = (spots.task != tasks) | (np.abs(spots.discs.places - bodies.place) > OWN_WAY_M)
            self._parties.keep_together(free & ~np.isin(tasks, (QUEUE, REST)), directions, paces)
        if len(cued := np.flatnonzero(tasks >= CUED)):  # it turns round before it runs
            turns = np.abs(np.angle(directions[cued] * np.exp(-1j * bodies.heading[cued])))
            limits = TURNING_M_PER_S + paces[cued] * ramp(turns, *CUED_TURNS_RAD)
            paces[cued] = np.minimum(paces[cued], limits)
        looks = spots.final_look.copy()
        if self._face:
            towards = unit_2d(self._where(self._face, seconds) - bodies.place)
            looks = towards * np.exp(1j * FACING_ERROR_RAD * self._traits.bias)
        if self._parties:
            idle = (paces == 0) & (bodies.away == 0) & ~self._cued & ~np.isin(tasks, (QUEUE, REST))
            idle &= np.isin(self._actions, (0, ACTIONS.index("talk")))
            idle &= self._parties.chatting | (not self._face)
            self._parties.converse(seconds, idle, looks, self._actions)
        looks = np.where(self._cued_look != 0, self._cued_look, looks) * ((paces == 0) | near_spot)
        bodies.settling[:] = 0
        for task, errand in self._errands.items():
            errand.steer(tasks == task, directions, paces, looks)
        bodies.direction[:], bodies.pace[:], bodies.look[:] = directions, paces, looks

    def _steer_to_spots(self, directions: Array, paces: Array) -> Array:
        """Lead those who have a spot to it, and stop them. Returns who is about to stop."""
        spots, tasks = self._spots, self._tasks
        offsets = spots.discs.places - self.bodies.place
        gaps, bound = np.abs(offsets), (spots.task == tasks) & (tasks != NONE)
        spots.arrived |= bound & (gaps < ARRIVED_M + self.bodies.length / 2)  # or it circles
        bound &= ~spots.arrived
        directions[bound] = unit_2d(offsets[bound])
        # A stroller keeps its pace, and its brain says whether to pause or go on.
        strolling = tasks == WANDER
        spots.arrived |= bound & strolling & (gaps < 1)
        if self._parties:
            spots.arrived |= strolling & (self._companies.mean(spots.arrived, strolling) > 0)
        stopping = bound & ~strolling
        slowing = braking_speed(gaps[stopping] - STOP_SHORT_M)
        paces[stopping] = np.minimum(paces[stopping], slowing)
        paces[spots.arrived & ~strolling] = 0
        return np.asarray(stopping & (gaps < LOOK_EARLY_M))

    def _steer_herd(self, seconds: float, directions: Array, paces: Array) -> None:
        bodies = self.bodies
        if not len(agents := np.flatnonzero(self._herding & (self._spots.task == NONE))):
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
        phases = (seconds * (0.25 + 0.3 * sway) + 40 * sway).astype(np.float32)
        drift = np.sin(phases) + 0.5 * self._traits.bias[agents]
        openness = ramp(self.bodies.wall_gap[agents], NEAR_WALL_M, OPEN_GROUND_M)
        return heading_2d(MEANDER_RAD * drift * openness)
