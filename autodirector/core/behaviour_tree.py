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


Agents = int  # a set, with a bit for each agent: on a few, far quicker than an array
Status = tuple[Agents, Agents]  # those that are running, and those that succeeded. The rest failed


def _bits(flags: Array) -> Agents:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _flags(agents: Agents, count: int) -> Array:
    packed = np.frombuffer(agents.to_bytes(-(-count // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(bool)


@dataclass
class _Tick:
    facts: Mapping[str, Array]
    seconds: Array | float
    actions: list[tuple[TreeRunner, Agents]] = field(default_factory=list)
    tested: dict[Condition, Agents] = field(default_factory=dict)


class TreeRunner:
    """The state of one node and its subtree, for each agent."""

    def __init__(self, node: BehaviourNode, agents: int, within: str = "") -> None:
        self.node, self._count = node, agents
        self.within = node.name if node.kind == "named" else within
        self._children = [TreeRunner(child, agents, self.within) for child in node.children]
        self._running, self._finished = 0, [0] * len(self._children)
        self._memory = np.zeros(agents)  # a timer's seconds or a counter's runs
        self._rule: Callable[[_Tick, Agents], Status] = getattr(self, f"_{node.kind}")

    def step(self, facts: Mapping[str, Array], seconds: Array | float) -> list[RunningAction]:
        """Advance every agent, and return what they are doing. A finished tree starts again."""
        self._tick(tick := _Tick(facts, seconds), (1 << self._count) - 1)
        return [
            RunningAction(leaf.node.name, leaf.node.amount, leaf.within, _flags(who, self._count))
            for leaf, who in tick.actions
            if who
        ]

    def halt(self, agents: Array) -> None:
        """Start the tree afresh for the agents that are flagged."""
        self._halt(_bits(agents))

    def _tick(self, tick: _Tick, agents: Agents) -> Status:
        if not agents:
            return 0, 0
        first = len(tick.actions)
        running, succeeded = self._rule(tick, agents)
        self._running |= agents
        if ended := agents & ~running:
            self._halt(ended)
            tick.actions[first:] = [(leaf, who & ~ended) for leaf, who in tick.actions[first:]]
        return running, succeeded

    def _halt(self, agents: Agents) -> None:
        if agents := agents & self._running:
            self._running &= ~agents
            if self.node.kind == "timer":  # a counter counts over the whole film
                self._memory[_flags(agents, self._count)] = 0
            for index, child in enumerate(self._children):
                self._finished[index] &= ~agents
                child._halt(agents)

    def _passing_checks(self, tick: _Tick, agents: Agents) -> Agents:
        for check in self.node.checks:
            if (holds := tick.tested.get(check)) is None:
                found = COMPARISONS[check.comparison](tick.facts[check.fact], check.value)
                # A fact may be one value for all.
                holds = _bits(found) if np.size(found) == self._count else -bool(found)
                tick.tested[check] = holds
            if not (agents := agents & holds):
                break
        return agents

    def _condition(self, tick: _Tick, agents: Agents) -> Status:
        return 0, self._passing_checks(tick, agents)

    def _assert(self, tick: _Tick, agents: Agents) -> Status:
        return self._passing_checks(tick, agents), 0

    def _wait(self, tick: _Tick, agents: Agents) -> Status:
        return agents, 0

    def _action(self, tick: _Tick, agents: Agents) -> Status:
        tick.actions.append((self, agents))
        return agents, 0

    def _named(self, tick: _Tick, agents: Agents) -> Status:
        return self._children[0]._tick(tick, agents)

    def _selector(self, tick: _Tick, agents: Agents) -> Status:
        """A reactive selector: each tick starts from the first child, which may interrupt."""
        running = succeeded = 0
        for child in self._children:
            child._halt(decided := running | succeeded)
            runs, succeeds = child._tick(tick, agents & ~decided)
            running, succeeded = running | runs, succeeded | succeeds
        return running, succeeded

    def _sequence(self, tick: _Tick, agents: Agents) -> Status:
        running = 0
        for index, child in enumerate(self._children):
            runs, succeeds = child._tick(tick, agents & ~self._finished[index])
            self._finished[index] |= succeeds
            running, agents = running | runs, agents & self._finished[index]
        return running, agents

    def _parallel(self, tick: _Tick, agents: Agents) -> Status:
        """Fails with any child, and succeeds when all but the asserts have."""
        done = None
        for index, child in enumerate(self._children):
            runs, succeeds = child._tick(tick, agents & ~self._finished[index])
            self._finished[index] |= succeeds
            if not (agents := agents & (runs | self._finished[index])):
                break
            if child.node.kind != "assert":
                done = self._finished[index] & (agents if done is None else done)
        succeeded = agents & (done or 0)
        return agents & ~succeeded, succeeded

    def _loop(self, tick: _Tick, agents: Agents) -> Status:
        running, again = self._children[0]._tick(tick, agents)
        # At once, so that no tick goes without an action.
        runs, succeeds = self._children[0]._tick(tick, again)
        return running | runs | succeeds, 0

    def _timer(self, tick: _Tick, agents: Agents) -> Status:
        in_time = agents & _bits(self._memory < self.node.amount - 1e-9)
        self._memory += _flags(in_time, self._count) * tick.seconds
        running, succeeded = self._children[0]._tick(tick, in_time)
        return running, succeeded | (agents & ~in_time)

    def _counter(self, tick: _Tick, agents: Agents) -> Status:
        allowed = agents & (self._running | _bits(self._memory < self.node.amount))
        self._memory += _flags(allowed & ~self._running, self._count)
        return self._children[0]._tick(tick, allowed)
