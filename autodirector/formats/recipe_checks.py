"""Keys of a crowd's recipe that are each in order, but do not go together."""

from __future__ import annotations

from ..model.brain import Brain
from ..model.recipe import Group


def clashes(group: Group, brain: Brain) -> list[str]:
    rules = (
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
