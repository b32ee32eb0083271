"""Keys of a crowd's recipe that are each in order, but do not go together."""

from __future__ import annotations

from collections.abc import Collection

from ..model.brain import Brain
from ..model.notes import Edit
from ..model.recipe import Group


def clashes(group: Group, brain: Brain) -> list[str]:
    agents = [edit.agent for edit in group.edits]
    rules = (
        (len(set(agents)) < len(agents), "'edits' has two rows for one agent. Join them."),
        (
            group.seats and any(edit.goal for edit in group.edits),
            "an edit gives a 'goal' to one who is in a seat and cannot leave it. Use 'move'.",
        ),
        (
            group.seats and brain.travels,
            f"those in 'seats' stay there, but '{brain.name}' travels. Choose sit, stand or cheer.",
        ),
        (group.fill and not group.seats, "'fill' is a share of the 'seats', and there are none."),
        (group.seats and group.layout != "scatter", "give 'seats' or a 'layout', and not both."),
        (
            group.layout == "curve" and not (group.area or group.path),
            "the layout 'curve' needs a curve as its 'area'.",
        ),
        (
            group.density and group.layout != "scatter",
            f"'density' has no effect on the layout '{group.layout}'. Remove one of them.",
        ),
    )
    return [fault for broken, fault in rules if broken]


def row_keys(row: object) -> tuple[str, ...]:
    """The keys that a row must state, even at their defaults."""
    return ("agent",) if isinstance(row, Edit) else ()


def row_faults(row: object, given: Collection[str]) -> list[str]:
    return [f"'{key}' is missing." for key in row_keys(row) if key not in given]
