"""Parses the tables of a preset or brain into a behaviour tree, and collects every fault."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.behaviour_tree import BehaviourNode, Condition
from ..core.errors import suggestion
from ..core.limits import MAX_TREE_LEVELS, MAX_TREE_NODES
from ..core.schema import read_number

COMPOSITES = ("selector", "sequence", "parallel")
CONDITION = re.compile(r"(not\s+)?(\w++(?:\.\w++)?)(?:\s*(==|!=|<=|>=|<|>)\s*(-?(?:\d*+\.)?\d++))?")
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
WAIT = BehaviourNode("wait")


@dataclass
class TreeReader:
    """`action_key` and `tree_key` are the domain's words for a leaf and for a named tree."""

    action_key: str
    tree_key: str
    actions: Collection[str]
    facts: Collection[str]
    trees: Mapping[str, Any]
    faults: list[str] = field(default_factory=list)
    nodes: int = 0

    def named(
        self, name: str, place: str, inside: tuple[str, ...] = (), depth: int = 0
    ) -> BehaviourNode:
        if name not in self.trees:
            hint = suggestion(name, self.trees)
            return self._fault(place, f"unknown {self.tree_key} '{name}'. {hint}")
        if name in inside:
            return self._fault(place, f"{self.tree_key} '{name}' contains itself.")
        place = f"{self.tree_key}.{name}"
        child = self._node(self.trees[name], place, (*inside, name), depth + 1)
        return BehaviourNode("named", (child,), name=name)

    def _fault(self, place: str, cause: str) -> BehaviourNode:
        if (fault := f"{place}: {cause}") not in self.faults:
            self.faults.append(fault)
        return WAIT

    def _node(self, table: Any, place: str, inside: tuple[str, ...], depth: int) -> BehaviourNode:
        self.nodes += 1
        if depth > MAX_TREE_LEVELS or self.nodes > MAX_TREE_NODES:
            limits = f"{MAX_TREE_LEVELS} levels and {MAX_TREE_NODES} nodes"
            return self._fault(f"{self.tree_key}.{inside[0]}", f"a tree may have {limits}.")
        if not isinstance(table, Mapping):
            return self._fault(place, f"a node is a table such as {{ wait = true }}: {table!r}.")
        extras = {"timer": "do", "counter": "do", self.action_key: "weight"}
        known = (*COMPOSITES, "loop", "condition", "assert", "wait", self.tree_key, *extras)
        kinds = [key for key in table if key in known]
        for key in table:
            if key not in known and key not in [extras.get(kind) for kind in kinds]:
                hint = suggestion(key, (*known, *extras.values()))
                return self._fault(place, f"unexpected key '{key}'. {hint}")
        if len(kinds) != 1:
            return self._fault(place, f"a node needs exactly one of: {', '.join(known)}.")
        kind, value = kinds[0], table[kinds[0]]
        place = f"{place}.{kind}"

        def child(table: Any, suffix: str = "") -> BehaviourNode:
            return self._node(table, place + suffix, inside, depth + 1)

        try:
            if kind in COMPOSITES:
                if not isinstance(value, list) or not value:
                    raise ValueError("must be a list of one or more nodes.")
                children = (child(each, f"[{number}]") for number, each in enumerate(value, 1))
                return BehaviourNode(kind, tuple(children))
            if kind == "loop":
                return BehaviourNode(kind, (child(value),))
            if kind in ("timer", "counter"):
                if "do" not in table:
                    raise ValueError("needs a node under 'do'.")
                return BehaviourNode(kind, (child(table["do"]),), amount=read_number(value, 0, 1e6))
            if kind in ("condition", "assert"):
                texts = value if isinstance(value, list) else [value]
                checks = tuple(parse_condition(str(text), self.facts) for text in texts)
                return BehaviourNode(kind, checks=checks)
            if kind == self.tree_key:
                return self.named(str(value), place, inside, depth)
            if kind == self.action_key:
                if str(value) not in self.actions:
                    hint = suggestion(str(value), self.actions)
                    raise ValueError(f"unknown {kind} '{value}'. {hint}")
                weight = read_number(table.get("weight", 1), 0, 2)
                return BehaviourNode("action", name=value, amount=weight)
        except ValueError as fault:
            return self._fault(place, str(fault))
        return WAIT


def parse_condition(text: str, facts: Collection[str], noun: str = "fact") -> Condition:
    if not (parts := CONDITION.fullmatch(text.strip().lower())):
        raise ValueError(f"cannot read '{text}'. Write 'moving', 'not moving' or 'speed >= 3'.")
    negated, fact, comparison, number = parts.groups()
    if fact not in facts:
        raise ValueError(f"unknown {noun} '{fact}'. {suggestion(fact, facts)}")
    comparison = comparison or "!="
    return Condition(fact, OPPOSITES[comparison] if negated else comparison, float(number or 0))
