"""For Check: finds the stretches in which an edit shows next to none of the action."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import Array, runs
from ..action.action_map import ActionMap
from ..scoring.action_views import ActionViews
from .checked_shot import ShotView

STEP_S, RAYS, MIN_MISSED_S = 0.125, 12, 0.5
MAX_SEEN_SHARE = 0.1  # of the action, for it to count as missed
BUSY_SHARE = 0.5  # of the most that things ever do: a shot may look away in a lull
BUSY_ACTIVITY, THINGS_SHARE = 0.3, 0.7  # among people, a close-up rightly leaves out the rest
MOMENT_S, OTHER_MOMENT_S, MIN_MOMENT_SCORE = 0.2, 1.0, 2.3


def missed_runs(view: ShotView, action: ActionMap) -> Iterator[tuple[range, str]]:
    """The rows of a shot on which something that matters is not seen, and what that is."""
    moments = list(_missed_moments(view, action))
    yield from moments
    step, actors = view.world.count(STEP_S), view.world.actors
    frames, things = view.frames[::step], [not actor.head for actor in actors]
    doing = action.weights[:, things] * action.tree.salience.activity[:, things]
    busy = doing.sum(axis=1)[frames] > BUSY_SHARE * doing.sum(axis=1).max(initial=0)
    busy &= doing[frames].sum(axis=1) > BUSY_ACTIVITY * action.weights[frames].sum(axis=1)
    busy &= action.shares[frames][:, things].sum(axis=1) > THINGS_SHARE
    if not busy.any():
        return
    points = action.on(frames, with_context=False)
    views = ActionViews.of_one(
        view.poses[np.arange(0, len(view.frames), step)], points, view.occlusion
    )
    seen = views.mean(views.inside)[0] - views.hidden_shares(RAYS)[0]
    for run in runs(busy & (seen < MAX_SEEN_SHARE), 1, round(MIN_MISSED_S / STEP_S)):
        rows = range(run.start * step, min(run.stop * step, len(view.frames)))
        if not any(told.start < rows.stop and rows.start < told.stop for told, _ in moments):
            lead = actors[int(action.shares[frames[run]].sum(axis=0).argmax())]
            yield rows, f"what '{lead.name}' does"


def _missed_moments(view: ShotView, action: ActionMap) -> Iterator[tuple[range, str]]:
    """The key moments of which nobody is in the frame, while no other is being shown."""
    tree, count = action.tree, view.world.count
    inside = [m for m in tree.moments if view.frames[0] <= m.event.peak <= view.frames[-1]]

    def rows_of(peak: int) -> Array:
        return np.flatnonzero(np.abs(view.frames - peak) <= count(MOMENT_S))

    def is_framed(actors: tuple[int, ...], peak: int) -> bool:
        return any(view.sight_lines(actor)[rows_of(peak)].in_frame.any() for actor in actors)

    nearby = [m.event for m in tree.moments if len(rows_of(m.event.peak))]
    shown = [event.peak for event in nearby if is_framed(event.actors, event.peak)]
    for event in (moment.event for moment in inside if moment.score >= MIN_MOMENT_SCORE):
        if not any(abs(event.peak - peak) <= count(OTHER_MOMENT_S) for peak in shown):
            rows = rows_of(event.peak)
            shown.append(event.peak)  # one report stands for those that follow at once
            yield range(rows[0], rows[-1] + 1), f"the moment when {event.describe(tree.names)}"
