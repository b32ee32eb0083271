"""Behaviour trees as data. `autodirector.behaviour` reads and runs them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """A fact compared with a number. A bare fact is `fact != 0`."""

    fact: str
    comparison: str = "!="
    value: float = 0.0


@dataclass(frozen=True)
class Node:
    kind: str  # a composite, a decorator, "condition", "assert", "wait", "named" or "action"
    children: tuple[Node, ...] = ()
    checks: tuple[Check, ...] = ()  # all must hold
    amount: float = 0.0  # a timer's seconds, a counter's runs, or an action's weight
    name: str = ""  # of an action or a named tree
