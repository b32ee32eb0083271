"""Joins the plans of every conversation and cutaway into one."""

from __future__ import annotations

from ..conversations import find_conversations
from ..event_tree import EventTree
from .cutaways import CutawayPlanner
from .lines import LinePlanner
from .spans import Focus


def plan_focus(tree: EventTree, tempo: float, min_shot_s: float) -> list[Focus]:
    """In order of their start. Only those of different parties overlap."""
    lines, others = LinePlanner(tree, tempo, min_shot_s), CutawayPlanner(tree, tempo, min_shot_s)
    plan, reactions = list[Focus](), list(others.reactions())
    cutaways = [*reactions, *(focus for each in reactions for focus in others.exit_after(each))]
    for talk in find_conversations(tree.motions, tree.events):
        plan += (own := lines.plan(talk))
        cutaways += others.comings_and_goings(talk, own[0].start)
    for cutaway in cutaways:
        plan = others.laid_over(plan, cutaway)
    return sorted(plan, key=lambda focus: focus.start)
