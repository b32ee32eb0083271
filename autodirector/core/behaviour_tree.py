"""Behaviour trees: their nodes, and a runner that ticks one tree for many agents at once.

Crowd brains and camera idioms are written in them. `formats.behaviour_trees` parses them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..maths.arrays import Array


@dataclass(frozen=True)
class Condition:
    """A fact compared with a number. A bare fact is `fact != 0`."""

    fact: str
    comparison: str = "!="
    value: float = 0.0


@dataclass(frozen=True)
class BehaviourNode:
    kind: str  # a composite, a decorator, "condition", "assert", "wait", "named" or "action"
    children: tuple[BehaviourNode, ...] = ()
    checks: tuple[Condition, ...] = ()  # all must hold
    amount: float = 0.0  # a timer's seconds, a counter's runs, or an action's weight
    name: str = ""  # of an action or a named tree


FAILURE, RUNNING, SUCCESS = 0, 1, 2
COMPARISONS: dict[str, Callable[[Array, float], Array]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


@dataclass(frozen=True, eq=False)
class RunningAction:
    """An action leaf that is running, and the agents that run it."""

    name: str
    weight: float
    within: str  # the nearest named tree above it
    agents: Array  # [agent], bool


@dataclass
class _Tick:
    facts: Mapping[str, Array]
    seconds: Array | float
    actions: list[RunningAction] = field(default_factory=list)


class TreeRunner:
    """The state of one node and its subtree, with a slot for each agent."""

    def __init__(self, node: BehaviourNode, agents: int, within: str = "") -> None:
        self.node = node
        self.within = node.name if node.kind == "named" else within
        self.children = [TreeRunner(child, agents, self.within) for child in node.children]
        # A sequence's step, a timer's seconds or a counter's runs.
        self.memory = np.zeros(agents)
        self.running = np.zeros(agents, bool)
        self.finished = np.zeros((len(self.children), agents), bool)
        self._failed, self._waiting = np.full(agents, FAILURE), np.full(agents, RUNNING)  # shared
        self.rule: Callable[[_Tick, Array], Array] = getattr(self, f"_{node.kind}")

    def step(self, facts: Mapping[str, Array], seconds: Array | float) -> list[RunningAction]:
        """Advance every agent, and return what they are doing. A finished tree starts again."""
        tick = _Tick(facts, seconds)
        self.tick(tick, np.ones(len(self.running), bool))
        return [action for action in tick.actions if np.count_nonzero(action.agents)]

    def tick(self, tick: _Tick, agents: Array) -> Array:
        """[agent]: the node's status. It is valid only where the mask `agents` is set."""
        if not np.count_nonzero(agents):  # on few agents, much quicker than `any`
            return self._failed
        first_action = len(tick.actions)
        status = self.rule(tick, agents)
        self.running |= agents
        ended = agents & (status != RUNNING)
        if np.count_nonzero(ended):
            self.halt(ended)
            for action in tick.actions[first_action:]:
                action.agents[ended] = False
        return status

    def halt(self, agents: Array) -> None:
        agents = agents & self.running
        if not np.count_nonzero(agents):
            return
        self.running &= ~agents
        self.finished[:, agents] = False
        if self.node.kind != "counter":  # a counter counts over the whole film
            self.memory[agents] = 0
        for child in self.children:
            child.halt(agents)

    def _conditions_hold(self, tick: _Tick) -> Array:
        holds = np.ones(len(self.running), bool)
        for check in self.node.checks:
            holds &= COMPARISONS[check.comparison](tick.facts[check.fact], check.value)
        return holds

    def _condition(self, tick: _Tick, agents: Array) -> Array:
        return np.where(self._conditions_hold(tick), SUCCESS, FAILURE)

    def _assert(self, tick: _Tick, agents: Array) -> Array:
        return np.where(self._conditions_hold(tick), RUNNING, FAILURE)

    def _wait(self, tick: _Tick, agents: Array) -> Array:
        return self._waiting

    def _action(self, tick: _Tick, agents: Array) -> Array:
        action = RunningAction(self.node.name, self.node.amount, self.within, agents.copy())
        tick.actions.append(action)
        return self._wait(tick, agents)

    def _named(self, tick: _Tick, agents: Array) -> Array:
        return self.children[0].tick(tick, agents)

    def _selector(self, tick: _Tick, agents: Array) -> Array:
        """A reactive selector: each tick starts from the first child, which may interrupt."""
        status, undecided = self._failed, agents
        for child in self.children:
            child.halt(agents & ~undecided)
            if np.count_nonzero(undecided):
                status = np.where(undecided, child.tick(tick, undecided), status)
                undecided = agents & (status == FAILURE)
        return status

    def _sequence(self, tick: _Tick, agents: Array) -> Array:
        status = np.full(len(agents), SUCCESS)
        for index, child in enumerate(self.children):
            if np.count_nonzero(here := agents & (self.memory == index)):
                status = np.where(here, child.tick(tick, here), status)
                self.memory[here & (status == SUCCESS)] += 1
        return status

    def _parallel(self, tick: _Tick, agents: Array) -> Array:
        """Fails with any child, and succeeds when all but the asserts have."""
        alive = agents.copy()
        for child, finished in zip(self.children, self.finished, strict=True):
            if np.count_nonzero(here := alive & ~finished):
                status = child.tick(tick, here)
                finished |= here & (status == SUCCESS)
                alive &= ~(here & (status == FAILURE))
            if not np.count_nonzero(alive):
                return self._failed
        tasks = [child.node.kind != "assert" for child in self.children]
        done = self.finished[tasks].all(axis=0) & any(tasks)
        return np.where(alive, np.where(done, SUCCESS, RUNNING), FAILURE)

    def _loop(self, tick: _Tick, agents: Array) -> Array:
        status = self.children[0].tick(tick, agents)
        again = agents & (status == SUCCESS)  # at once, so that no tick goes without an action
        status = np.where(again, self.children[0].tick(tick, again), status)
        return np.where(status == FAILURE, FAILURE, RUNNING)

    def _timer(self, tick: _Tick, agents: Array) -> Array:
        in_time = agents & (self.memory < self.node.amount - 1e-9)
        self.memory += in_time * tick.seconds
        return np.where(in_time, self.children[0].tick(tick, in_time), SUCCESS)

    def _counter(self, tick: _Tick, agents: Array) -> Array:
        allowed = agents & (self.running | (self.memory < self.node.amount))
        self.memory[allowed & ~self.running] += 1
        return np.where(allowed, self.children[0].tick(tick, allowed), FAILURE)
