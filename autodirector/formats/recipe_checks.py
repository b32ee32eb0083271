"""Checks for keys of a recipe that are each valid, but conflict or need one another."""

from __future__ import annotations

from collections.abc import Collection

from ..model.brain import Brain
from ..model.recipe import AgentEdit, AgentGroup, GroupCue


def group_conflicts(group: AgentGroup, brain: Brain) -> list[str]:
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
        (
            (group.seats or "march" in brain.acts) and any(cue.travels for cue in group.cues),
            "those in seats or on the march keep their places, so no cue can scatter or send them.",
        ),
        (
            "march" in brain.acts and not (group.path or group.goal),
            "a march needs a 'path' or a 'goal'.",
        ),
        (
            brain.aloft and any(cue.do != "scatter" for cue in group.cues),
            "the only cue for a flock or a school is 'scatter'. To lead one, animate its 'goal'.",
        ),
        (
            brain.aloft
            and (
                group.layout != "scatter"
                or group.density
                or group.exclude
                or any(edit.goal for edit in group.edits)
            ),
            "a flock or a school takes no 'layout', 'density', 'exclude' or edited 'goal'.",
        ),
        (
            not group.face and any(_has_no_target(cue) for cue in group.cues),
            "a cue to look or scatter needs an 'at', an 'event' or a 'zone'.",
        ),
        (
            bool(group.takes) != ("perform" in brain.acts),
            "'takes' and the behaviour 'vignette' go together.",
        ),
        (group.marks and not group.takes, "'marks' are for vignettes, and there are no 'takes'."),
        (
            group.takes and (group.cues or group.seats or any(edit.goal for edit in group.edits)),
            "a vignette keeps to its takes, so it can have no 'cues', 'seats' or edited 'goal'.",
        ),
        (
            (group.clear_lens or group.hero)
            and (brain.aloft or group.marks or "march" in brain.acts),
            "flocks, marches and marked vignettes cannot make way for 'clear_lens' or a 'hero'.",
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


def required_row_keys(row: object) -> tuple[str, ...]:
    """The keys that a cue or an edit must state, even at their defaults."""
    if isinstance(row, GroupCue):
        return ("do",) if row.event or row.zone else ("do", "frame")
    return ("agent",) if isinstance(row, AgentEdit) else ()


def row_faults(row: object, given: Collection[str]) -> list[str]:
    faults = [
        "needs a 'frame', an 'event' or a 'zone'." if key == "frame" else f"'{key}' is missing."
        for key in required_row_keys(row)
        if key not in given
    ]
    if isinstance(row, GroupCue) and row.do in ("go", "arrive") and not row.at:
        faults.append("'at' is missing. Name the place to go to.")
    if (
        isinstance(row, GroupCue)
        and row.do in ("arrive", "stadium_wave")
        and row.zone
        and not row.by
    ):
        faults.append(f"'{row.do}' is for all at once, so it cannot wait for each to enter a zone.")
    return faults


def _has_no_target(cue: GroupCue) -> bool:
    return cue.do in ("look", "scatter") and not (cue.at or cue.by or cue.event or cue.zone)
